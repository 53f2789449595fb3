// A copy on the host of the tables that describe a device's rings, and of its totals.
#pragma once

#include "host/decode/totals.hpp"
#include "host/live/buffer_source.hpp"
#include "host/live/ring_view.hpp"

namespace cutictoc::detail {

class buffer_tables {
 public:
  /// `source` must outlive it.
  buffer_tables(const ring_layout& layout, buffer_source& source);

  /// Copies all tables but the totals' cells again. Views of rings that were taken earlier keep their positions.
  void refresh();

  [[nodiscard]] const slot_state& state(u32 hardware_slot) const { return states_[hardware_slot]; }
  [[nodiscard]] ring_view ring(u32 hardware_slot, ring_kind kind) const {
    return {layout_, hardware_slot, kind, states_[hardware_slot].rings[kind],
            &extents_[(u64{hardware_slot} * ring_kinds + kind) * most_extents]};
  }
  [[nodiscard]] const std::vector<row_key>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<u32>& draws() const { return draws_; }
  /// Those that are set.
  [[nodiscard]] const std::vector<u64>& frames() const { return frames_; }

  [[nodiscard]] std::shared_ptr<const std::vector<launch_shape>> read_shapes();

  /// Copies the rows that were in use at the last `refresh`, and the overflow row if any pass is in it.
  [[nodiscard]] std::vector<row_sums> read_rows();
  /// `rows` by key, with the passes that are still in a `bare_counter`. Passes move from a counter to a row, so the
  /// rows must have been read first, or some would count twice.
  [[nodiscard]] device_totals totals_of(const std::vector<row_sums>& rows);

 private:
  ring_layout layout_;
  buffer_source& source_;
  std::vector<slot_state> states_;
  std::vector<u32> extents_;
  std::vector<row_key> keys_;
  std::vector<u32> draws_;
  std::vector<u64> frames_;
  std::vector<bare_counter> counters_;
};

}  // namespace cutictoc::detail
