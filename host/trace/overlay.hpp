// A capture's tracks as further events for the Chrome trace of another profiler.
#pragma once

#include <cutictoc/trace.hpp>
#include <map>
#include <string>

#include "host/io/output_file.hpp"

namespace cutictoc::detail {

/// Corrects one device's clock: `offset_ns + drift * t` is added to the capture's time `t`.
struct clock_correction {
  double offset_ns = 0;
  double drift = 0;
};

/// Where the capture lies in the other trace. That trace has a process for each GPU, numbered like the GPU.
struct overlay_placement {
  std::int64_t cpu_process = 0;            ///< The process that gets the tracks of the CPU.
  std::int64_t last_id = 0;                ///< New threads get the numbers after this one.
  std::int64_t origin_ns = 0;              ///< The capture's time zero on the other trace's clock.
  std::map<int, clock_correction> clocks;  ///< By device. A device that is missing is not corrected.
  /// By launch id: more members for the "args" of the launch's slice, each as a name and a JSON value.
  std::map<std::int64_t, std::map<std::string, std::string>> launch_arguments;
};

/// Writes the events, each after a comma, so that they continue a list. `options.format` is ignored.
/// The capture must be that of one process. Throws as `save_trace` does.
trace_result write_overlay(const capture& source, const overlay_placement& placement, const trace_options& options,
                           byte_sink& sink);

}  // namespace cutictoc::detail
