// Describes this process: its rank in a job, its CPU, and the file that it may write.
#pragma once

#include <filesystem>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

/// Returns an info with the host, the pid, the present moment as the origin, and the rank that the innermost launcher
/// of several processes gave.
file_info describe_process();

/// Moves the origin of `info` to another moment of the steady clock, and its wall-clock origin along with it.
void move_origin(capture_info& info, std::int64_t origin_steady_ns);

/// Describes the CPU as a device, whose clock is the steady clock and whose cycle is one nanosecond.
device_info describe_cpu();

/// Returns `path` with each `{rank}` replaced; a process with no rank is rank 0. If `path` has no such placeholder and
/// there are several ranks, run.arrows becomes run.rank3.arrows, unless `path` already names the rank or is a pipe or a
/// device. No two ranks get the same file from one `path`.
std::filesystem::path path_for_process(const std::filesystem::path& path, const capture_info& process);

}  // namespace cutictoc::detail
