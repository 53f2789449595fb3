// Which process of a job this is, and the file that is its own.
#pragma once

#include <filesystem>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

/// The host, the pid, this moment as the origin, and the rank that the innermost launcher of several processes gave.
file_info describe_process();

/// Moves the origin of `info` to another moment of the steady clock, and its wall-clock origin along with it.
void move_origin(capture_info& info, std::int64_t origin_steady_ns);

/// Describes the CPU as a device, whose clock is the steady clock and whose cycle is one nanosecond.
device_info describe_cpu();

/// `path` with each `{rank}` replaced; a process with no rank is rank 0. Failing that, one of several ranks gets
/// run.rank3.arrows for run.arrows, unless `path` names its rank already or is a pipe or a device. Whatever `path` is,
/// no two ranks get the same file from it.
std::filesystem::path path_for_process(const std::filesystem::path& path, const capture_info& process);

}  // namespace cutictoc::detail
