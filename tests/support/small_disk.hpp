// Stands in for a disk that fills.
#pragma once

#include <sys/resource.h>

#include <csignal>

namespace cutictoc::test {

/// While it lives, a file fills up at `bytes`, and a write past that meets `on_signal`.
class small_disk {
 public:
  explicit small_disk(rlim_t bytes = 4096, void (*on_signal)(int) = SIG_IGN)
      : handler_(std::signal(SIGXFSZ, on_signal)) {
    getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit small{bytes, earlier_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  small_disk(const small_disk&) = delete;
  small_disk& operator=(const small_disk&) = delete;
  ~small_disk() {
    setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit earlier_{};
};

}  // namespace cutictoc::test
