// Gets a capture finished however its process ends: by exit, _exit, or a signal that the program does not handle.
#pragma once

#include <chrono>

namespace cutictoc::run {

/// How long an ending process waits for its kernels, for samples to be decoded, and in all. Each counts from the start.
struct time_limits {
  std::chrono::seconds for_kernels, for_samples, in_all;
};

/// Arranges for `finish` to run once, on a thread of its own, when this process ends. The process waits for `finish`,
/// but only for a limited time, since a crash may have left a lock held. A forked child must call this function itself.
void finish_at_end(void (*finish)(const time_limits&));

/// Returns whether the process is waiting for `finish`.
bool is_finishing() noexcept;

/// Moves `finish` ahead of every exit handler that was registered so far.
void finish_before_other_handlers();

/// Marks a scope in which this thread may hold locks that `finish` needs. A signal that would end the process, other
/// than a fault, is deferred to the end of the scope.
class busy_scope {
 public:
  busy_scope() noexcept;
  busy_scope(const busy_scope&) = delete;
  busy_scope& operator=(const busy_scope&) = delete;
  ~busy_scope();
};

}  // namespace cutictoc::run
