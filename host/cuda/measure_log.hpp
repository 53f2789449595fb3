// Brackets each `measure` with marker kernels and cudaEvents, and reads them back.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "host/base/launch_turn.hpp"
#include "host/cuda/lasting_memory.hpp"
#include "host/cuda/resources.hpp"
#include "kernels/ring_control.hpp"

namespace cutictoc::detail {

/// `begin`, `end` and `time_events` call CUDA, one at a time. The rest calls none, and is for any thread.
class measure_log {
 public:
  static constexpr u32 capacity = 1 << 18;  ///< Markers between two reads; a measure takes two.

  struct reading {
    std::vector<window> windows;  ///< Of every measure that has begun and is not forgotten.
    std::vector<measure_info> measures;
    std::vector<note> notes;
  };

  /// `stream` is the collector's own, and must outlive the log.
  measure_log(std::atomic<u32>& next_measure, cudaStream_t stream);
  measure_log(const measure_log&) = delete;
  measure_log& operator=(const measure_log&) = delete;
  ~measure_log();

  /// Tells this log from those of earlier profilers.
  [[nodiscard]] u32 serial() const { return serial_; }

  /// A measure takes its turn before `begin`, and `end` gives it back.
  launch_turn& turn() { return turn_; }

  /// Every launch before `settled_grid` has ended.
  void begin(u32 id, std::string_view label, cudaStream_t stream, bool with_events, bool captured, u32 settled_grid);
  void end(u32 id, bool quietly);

  /// Reads the events of the measures that the device has finished. Unless `readable`, they do without.
  void time_events(bool readable);

  /// How many measures are complete: finished, and timed.
  u64 complete();

  /// Has the measures among the first `count` complete ones, or with no `count` all that have begun.
  reading read(const raw_facts& facts, std::optional<u64> count);
  /// The first `count` complete ones.
  void forget(u64 count);

 private:
  struct call {
    std::string label;
    cudaStream_t stream;
    owned_event start, stop;
    cudaError_t earlier_error;
    bool overlaps;  ///< As in `write_marker`. Events would end the overlap anyway.
    window known;   ///< All but what the markers tell.
  };
  /// One time that a stream went through a call.
  struct pass {
    u32 id;
    std::string label;
    window known;
    marker begun, ended;
    std::optional<double> event_ns;
    owned_event start, stop;
  };

  owned_event take_event();
  void read_markers();
  void take(const marker& seen);
  void add_complete(pass done);

  std::atomic<u32>& next_measure_;
  cudaStream_t own_stream_;
  const u32 serial_;
  bool can_overlap_ = false;
  launch_turn turn_;
  std::shared_ptr<char> entries_ = allocate_lasting_host(capacity * sizeof(marker));
  device_memory<u64> count_ = allocate_device<u64>(1, "for markers");

  std::mutex mutex_;  // For the rest. Never held during a CUDA call.
  std::vector<owned_event> spare_events_;
  u64 markers_read_ = 0;
  bool overrun_ = false;
  std::map<u32, call> calls_;
  std::map<u32, pass> running_;  // By call.
  std::deque<pass> untimed_;
  std::deque<pass> complete_;
  u64 forgotten_ = 0;
};

}  // namespace cutictoc::detail
