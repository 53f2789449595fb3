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

/// Returns whether a launcher has started the process, and may have started others.
bool is_one_of_several(const capture_info& process);

/// Turns run.arrows into run.INFIX.arrows.
std::filesystem::path with_infix(std::filesystem::path path, const std::string& infix);

/// Returns the name to try on the given `turn`, counted from one, when another process has `path`: run.pid1234.arrows,
/// then run.pid1234-2.arrows.
std::filesystem::path with_pid(const std::filesystem::path& path, const capture_info& process, int turn);

/// Returns `path` with each `{rank}` replaced; a process with no rank is rank 0. If `path` has no such placeholder and
/// there are several ranks, run.arrows becomes run.rank3.arrows, unless `path` already names the rank or is a pipe or a
/// device. No two ranks get the same file from one `path`. A process of a job that cannot tell its rank puts
/// pid1234@host in the rank's place.
std::filesystem::path path_for_process(const std::filesystem::path& path, const capture_info& process);

}  // namespace cutictoc::detail
