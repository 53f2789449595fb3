// A capture as a timeline for https://ui.perfetto.dev.
#pragma once

#include <cstdint>
#include <cutictoc/capture.hpp>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cutictoc {

enum class trace_format : std::uint8_t { perfetto, chrome_json };

/// What a track holds, under its device, SM and block.
enum class trace_tracks : std::uint8_t {
  warp,  ///< One warp.
  role,  ///< The warps of one role.
};

struct trace_options {
  trace_format format = trace_format::perfetto;
  trace_tracks tracks = trace_tracks::warp;

  /// A sample must match one entry of each list that is not empty.
  std::vector<std::string> regions;
  std::vector<std::string> roles;
  std::vector<std::uint32_t> launches;
  std::vector<int> devices;
  std::vector<int> sms;
  std::vector<std::uint32_t> blocks;
  std::vector<int> warps;
  /// A sample must overlap this window. Samples are not clipped to the window.
  std::optional<double> from_ns;
  std::optional<double> to_ns;

  /// The most samples to write, or zero for no cap. The samples that start first are kept.
  std::uint64_t max_slices = 1'000'000;

  /// Called now and then with the samples written and the number to write. If it throws, nothing is saved.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;
};

struct trace_result {
  std::filesystem::path path;  ///< The file written, which names the rank if there are several.
  std::uint64_t slices = 0;    ///< Samples written.
  std::uint64_t left_out = 0;  ///< Samples that matched the filters but exceeded the cap.
  std::uint64_t measures = 0;  ///< `measure` spans written besides.
  std::uint64_t bytes = 0;
  /// A slice starts at its rounded `start_ns` plus this, which is zero unless a time would be negative.
  std::int64_t offset_ns = 0;
  std::string note;  ///< What the cap left out, in a sentence that the trace also shows; empty if nothing.
};

/// Writes the samples that pass the filters, with starts and ends rounded to whole nanoseconds. Throws `usage_error`
/// for an unknown region or role, and for filters that match nothing. After any error, an earlier file at `path` is
/// intact. Each rank writes its own file, as with `capture::save`.
trace_result save_trace(const capture& source, const std::filesystem::path& path, const trace_options& options = {});

}  // namespace cutictoc
