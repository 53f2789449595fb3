// Holds the calls of `measure` and `label` that have ended, until their regions are decoded. Then completes each
// measure with its device and the span of its launches.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <map>
#include <mutex>

namespace cutictoc::detail {

/// Any thread may call the members. The memory is bounded.
class pending_measures {
 public:
  /// Adds a call that has ended. `on_cpu` is the call as its thread timed it. That timing is used if the call had no
  /// GPU, or if only CPU threads recorded in it.
  void add(measure_info on_cpu, bool with_gpu);

  /// Returns how many calls have ended. A drain that begins later sees all CPU regions of those calls.
  [[nodiscard]] std::uint64_t ended_calls() const;

  /// Completes the measures that a GPU has finished in `part`, and adds the calls without a GPU among the first
  /// `ended`. Call it for each part of a stream, in order.
  void complete_part(capture_info& part, std::uint64_t ended);

  /// Does the same for a whole capture. The completed calls are forgotten only if `taking` is true.
  void complete_capture(capture_info& info, std::uint64_t ended, bool taking);

 private:
  struct call {
    measure_info on_cpu;
    std::uint64_t number;
  };
  struct extent {
    double start_ns, end_ns;
  };
  struct tables {
    std::map<std::uint32_t, call> with_gpu, without_gpu;
    std::map<std::pair<std::uint32_t, int>, extent> extents;  // By measure and device.

    void complete_part(capture_info& part, std::uint64_t ended);
  };

  mutable std::mutex mutex_;
  tables tables_;
  std::uint64_t added_ = 0;
};

}  // namespace cutictoc::detail
