#include "host/base/worker.hpp"

#include <csignal>

namespace cutictoc::detail {
namespace {

/// A new thread inherits the mask, so there is no moment at which it could take one of the program's signals.
class signals_blocked {
 public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &earlier_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_{};
};

}  // namespace

worker::worker(std::size_t max_bytes) : max_bytes_(max_bytes) {
  const signals_blocked blocked;
  thread_ = std::thread([this] { run(); });
}

worker::~worker() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void worker::post(std::size_t bytes, std::function<void()> job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty() || bytes_ + bytes <= max_bytes_; });
  jobs_.emplace_back(bytes, std::move(job));
  bytes_ += bytes;
  ++posted_;
  changed_.notify_all();
}

void worker::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&, wanted = posted_] { return done_ >= wanted; });
}

void worker::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return ending_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    auto [bytes, job] = std::move(jobs_.front());
    jobs_.pop_front();
    changed_.notify_all();
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
    bytes_ -= bytes;
    ++done_;
    changed_.notify_all();
  }
}

}  // namespace cutictoc::detail
