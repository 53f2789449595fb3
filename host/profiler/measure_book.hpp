// Completes the measures of a capture: which device each belongs to, and the span of its launches.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <map>
#include <mutex>

namespace cutictoc::detail {

/// Any thread may call it. Its memory is bounded.
class measure_book {
 public:
  /// `on_cpu` is the call as its thread saw it, which is what counts unless a GPU recorded in it.
  void add(measure_info on_cpu, bool with_gpu);

  /// The calls that have ended so far. Their CPU regions are all in a drain that begins later.
  [[nodiscard]] std::uint64_t mark() const;

  /// For each part of a stream in turn. `part` has the measures that its GPU has finished. It gains those that had no
  /// GPU, up to `mark`.
  void settle(capture_info& part, std::uint64_t mark);

  /// For a whole capture. The calls up to `mark` are forgotten if `taking`.
  void settle_all(capture_info& info, std::uint64_t mark, bool taking);

 private:
  struct call {
    measure_info on_cpu;
    std::uint64_t number;
  };
  struct extent {
    double start_ns, end_ns;
  };
  struct pages {
    std::map<std::uint32_t, call> with_gpu, without_gpu;
    std::map<std::pair<std::uint32_t, int>, extent> extents;  // By measure and device.

    void settle(capture_info& part, std::uint64_t mark);
  };

  mutable std::mutex mutex_;
  pages pages_;
  std::uint64_t added_ = 0;
};

}  // namespace cutictoc::detail
