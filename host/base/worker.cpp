#include "host/base/worker.hpp"

#include <pthread.h>

#include "host/base/signals_blocked.hpp"

namespace cutictoc::detail {

void name_as_own() { pthread_setname_np(pthread_self(), own_thread_name); }

worker::worker(std::size_t max_bytes) : max_bytes_(max_bytes) {
  const signals_blocked blocked({SIGSEGV, SIGBUS, SIGFPE, SIGILL});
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
  name_as_own();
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
