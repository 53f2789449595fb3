// Gets a capture finished however its process ends: by exit, _exit, or a signal that the program does not handle.
#pragma once

#include <chrono>

namespace cutictoc::run {

/// Has `finish` run once, on a thread of its own, when this process ends. It is reported how long kernels may take.
/// The end waits for it, but not for ever, since a crash may have left a lock held. A forked child is not watched_pid
/// until it calls this itself.
void finish_at_end(void (*finish)(std::chrono::seconds for_kernels));

/// Moves `finish` ahead of every exit handler that was registered so far.
void finish_before_other_handlers();

/// While it lives, this thread holds locks that `finish` needs, so a signal that would end the process waits.
class busy_scope {
 public:
  busy_scope() noexcept;
  busy_scope(const busy_scope&) = delete;
  busy_scope& operator=(const busy_scope&) = delete;
  ~busy_scope();
};

}  // namespace cutictoc::run
