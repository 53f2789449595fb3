#include "host/live/ring_holders.hpp"

namespace cutictoc::detail {

std::vector<ring_holder> read_holders(const ring_layout& layout, buffer_source& source) {
  auto* const states = reinterpret_cast<slot_state*>(source.staging());
  source.copy(states, ring_layout::states_offset(), layout.hardware_slots() * sizeof(slot_state));
  source.wait();
  std::vector<ring_holder> holders;
  for (u32 i = 0; i < layout.hardware_slots(); ++i) {
    if (states[i].claim.holder.cursor != 0)
      holders.push_back({i, warp_name::of(states[i].identity).grid, states[i].counted_to.timer});
  }
  return holders;
}

}  // namespace cutictoc::detail
