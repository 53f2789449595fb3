// Keeps the program's signals away from the profiler's threads.
#pragma once

#include <csignal>
#include <initializer_list>

namespace cutictoc::detail {

/// Blocks all signals but `allowed` in the calling thread, until the end of the scope. A thread that is started
/// meanwhile inherits the mask, so there is no moment at which that thread could take one of the program's signals.
class signals_blocked {
 public:
  explicit signals_blocked(std::initializer_list<int> allowed = {}) noexcept {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int number : allowed) sigdelset(&blocked, number);
    pthread_sigmask(SIG_BLOCK, &blocked, &earlier_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_{};
};

}  // namespace cutictoc::detail
