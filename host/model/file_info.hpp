// What a capture file says beyond `capture_info`. Only the readers of files need it.
#pragma once

#include <algorithm>
#include <cutictoc/capture_info.hpp>

namespace cutictoc::detail {

/// How a merge placed a rank's times against those of its first rank.
enum class rank_alignment : std::uint8_t {
  unaligned,     ///< By the best guess, with no known error.
  steady_clock,  ///< By the steady clock, since both ranks share a host and a boot.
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
  /// The error of this rank's times against the first rank's steady clock. Empty if unaligned.
  std::optional<double> error_ns;
  /// This rank owns the ids from these two up to the next rank's.
  std::uint32_t first_launch = 0;
  std::uint32_t first_measure = 0;
  /// This rank's own devices. The capture's devices join those of all ranks by id.
  std::vector<device_info> devices;
  std::vector<note> notes;
};

/// An executable or a library that held instrumented code. Its size and time tell whether it has been rebuilt since.
struct binary_info {
  std::string path;
  std::uint64_t bytes = 0;
  std::int64_t modified_ns = 0;
};

/// A source file of a kernel that the PTX pass gave probes, as the pass read it.
struct source_info {
  std::string path;
  std::string text;
};

/// Lines whose instructions lie in a region that the PTX pass placed.
struct line_span {
  std::string function;  ///< As in `site_info`.
  std::string region;
  std::string file;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
};

struct file_info : capture_info {
  bool streamed = false;  ///< The rings were drained while the program ran.
  bool thinned = false;   ///< A filter, or another program, removed some of a block's samples.
  /// The launches of which a filter kept only some blocks, or only a stretch of time.
  std::vector<std::uint32_t> cut_launches;
  std::vector<rank_info> ranks;       ///< By rising rank. Empty unless this is a merge.
  std::vector<binary_info> binaries;  ///< Empty with no GPU.
  std::vector<source_info> sources;
  std::vector<line_span> line_spans;
};

/// Returns the index in `ranks` of the rank that owns a launch or a measure, or zero if `ranks` is empty. `first` is
/// `first_launch` or `first_measure`.
inline std::size_t owner(const std::vector<rank_info>& ranks, std::uint32_t rank_info::* first, std::uint32_t id) {
  const auto after =
      std::partition_point(ranks.begin(), ranks.end(), [&](const auto& each) { return each.*first <= id; });
  return after == ranks.begin() ? 0 : after - ranks.begin() - 1;
}

}  // namespace cutictoc::detail
