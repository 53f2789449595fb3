// What a capture file says beyond `capture_info`. Only files that were streamed or merged need it.
#pragma once

#include <algorithm>
#include <cutictoc/capture_info.hpp>

namespace cutictoc::detail {

/// How a merge placed a rank's times against those of its first rank.
enum class rank_alignment : std::uint8_t {
  unaligned,     ///< As well as it could, with no known error.
  steady_clock,  ///< The two share a host and a boot.
  barrier,       ///< By a region around a barrier, which bounds the error.
  mark,          ///< By what follows a barrier, which gives an estimate of the error.
};

/// One process of a merged capture.
struct rank_info {
  int rank = 0;
  std::string host;
  std::int64_t pid = 0;
  std::int64_t origin_steady_ns = 0;  ///< The merged capture's time zero, on this process's clocks.
  std::int64_t origin_unix_ns = 0;
  rank_alignment alignment = rank_alignment::unaligned;
  std::optional<double> error_ns;  ///< Of its times against the first rank's steady clock. Empty if unaligned.
  /// It owns the ids from these up to the next rank's.
  std::uint32_t first_launch = 0;
  std::uint32_t first_measure = 0;
  std::vector<device_info> devices;  ///< Its own. Those of the capture join the ranks' devices by id.
  std::vector<note> notes;
};

struct file_info : capture_info {
  bool streamed = false;         ///< The rings were drained while the program ran.
  std::vector<rank_info> ranks;  ///< By rising rank. Empty unless this is a merge.
};

/// The place among `ranks` of the one that owns a launch or a measure; zero if there are none.
inline std::size_t owner(const std::vector<rank_info>& ranks, std::uint32_t rank_info::* first, std::uint32_t id) {
  const auto after =
      std::partition_point(ranks.begin(), ranks.end(), [&](const auto& each) { return each.*first <= id; });
  return after == ranks.begin() ? 0 : after - ranks.begin() - 1;
}

}  // namespace cutictoc::detail
