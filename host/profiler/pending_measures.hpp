// Completes the measures of a capture: which device each belongs to, and the span of its launches.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <map>
#include <mutex>

namespace cutictoc::detail {

/// Any thread may call it. Its memory is bounded.
class pending_measures {
 public:
  /// `on_cpu` is the call as its thread saw it, which is what counts unless a GPU recorded in it.
  void add(measure_info on_cpu, bool with_gpu);

  /// The calls that have ended so far. Their CPU regions are all in a drain that begins later.
  [[nodiscard]] std::uint64_t ended_calls() const;

  /// For each part of a stream in turn. `part` has the measures that its GPU has finished. It gains those that had no
  /// GPU, up to `ended`.
  void complete_part(capture_info& part, std::uint64_t ended);

  /// For a whole capture. The calls up to `ended` are forgotten if `taking`.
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
