// A process whose main thread calls pthread_exit ends with its last thread, which the profiler's threads would put off
// for ever.
#pragma once

namespace cutictoc::run {

/// Call it on the main thread. If that ends by pthread_exit, the process exits once only `name_as_own` threads are
/// left.
void exit_with_last_program_thread();

}  // namespace cutictoc::run
