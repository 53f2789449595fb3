#include "tools/run/endings.hpp"

#include <poll.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <initializer_list>
#include <thread>

#include "host/base/signals_blocked.hpp"
#include "host/base/worker.hpp"

namespace cutictoc::run {
namespace {

using namespace std::chrono_literals;

constexpr time_limits at_exit{10s, 45s, 60s};
constexpr time_limits at_signal{1s, 3s, 5s};

std::atomic<const time_limits*> limits;
std::atomic<pid_t> watched_pid;
sem_t ending;
std::atomic<bool> finished;
[[gnu::tls_model("initial-exec")]] thread_local volatile std::sig_atomic_t busy = 0, deferred_signal = 0;

/// Wakes the thread that runs `finish`, and waits for it up to the limit. It is safe in a signal handler, and in the
/// child of a vfork.
void await_finish(const time_limits& limit) {
  if (watched_pid != getpid()) return;
  limits = &limit;
  sem_post(&ending);
  const auto deadline = std::chrono::steady_clock::now() + limit.in_all;
  while (!finished && std::chrono::steady_clock::now() < deadline) poll(nullptr, 0, 1);
  finished = true;  // No later handler waits again.
}

bool is_fault(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGABRT;
}

void end_by_signal(int number) {
  struct sigaction now{};
  sigaction(number, nullptr, &now);
  if (now.sa_handler != end_by_signal) return;  // The program's own handler is calling the one that it replaced.
  if (busy != 0 && !is_fault(number)) {
    deferred_signal = number;
    return;
  }
  await_finish(at_signal);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void finish_at_end(void (*finish)(const time_limits&)) {
  sem_init(&ending, 0, 0);
  limits = nullptr;
  finished = false;
  const detail::signals_blocked quiet;
  std::thread([finish] {
    detail::name_as_own();
    while (sem_wait(&ending) != 0) {
    }
    finish(*limits);
    finished = true;
  }).detach();
  watched_pid = getpid();
  finish_before_other_handlers();

  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGSEGV,
                           SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = end_by_signal;
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    sigfillset(&action.sa_mask);
    sigaction(number, &action, nullptr);
  }
}

bool is_finishing() noexcept { return limits != nullptr && !finished; }

void finish_before_other_handlers() {
  std::atexit([] { await_finish(at_exit); });
}

busy_scope::busy_scope() noexcept { busy = busy + 1; }

busy_scope::~busy_scope() {
  busy = busy - 1;
  if (busy != 0 || deferred_signal == 0) return;
  const int number = deferred_signal;
  deferred_signal = 0;
  std::raise(number);
}

}  // namespace cutictoc::run

// NOLINTBEGIN(bugprone-reserved-identifier): they stand in for the C library's.
extern "C" void _exit(int status) {
  cutictoc::run::await_finish(cutictoc::run::at_exit);
  for (;;) syscall(SYS_exit_group, status);
}

extern "C" void _Exit(int status) noexcept { _exit(status); }
// NOLINTEND(bugprone-reserved-identifier)
