// Which process of a job this is, and the file that is its own.
#pragma once

#include <algorithm>
#include <cutictoc/capture_info.hpp>
#include <filesystem>

namespace cutictoc::detail {

/// The host, the pid, this moment as the origin, and the rank that the innermost launcher of several processes gave.
capture_info describe_process();

/// `path` with each `{rank}` replaced; a process with no rank is rank 0. Failing that, one of several ranks gets
/// run.rank3.arrows for run.arrows, unless `path` names its rank already or is a pipe or a device. Whatever `path` is,
/// no two ranks get the same file from it.
std::filesystem::path path_for_process(const std::filesystem::path& path, const capture_info& process);

/// The place among `ranks` of the one that owns a launch or a measure; zero if there are none.
inline std::size_t owner(const std::vector<rank_info>& ranks, std::uint32_t rank_info::* first, std::uint32_t id) {
  const auto after =
      std::partition_point(ranks.begin(), ranks.end(), [&](const auto& each) { return each.*first <= id; });
  return after == ranks.begin() ? 0 : after - ranks.begin() - 1;
}

}  // namespace cutictoc::detail
