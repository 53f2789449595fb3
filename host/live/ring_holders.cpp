#include "host/live/ring_holders.hpp"

#include "host/live/visit_follower.hpp"

namespace cutictoc::detail {

std::vector<ring_holder> read_holders(const ring_layout& layout, buffer_source& source) {
  auto* const states = reinterpret_cast<ring_state*>(source.staging());
  source.copy(states, layout.state_offset(), layout.ring_count * sizeof(ring_state));
  source.wait();
  std::vector<ring_holder> holders;
  for (u32 r = 0; r < layout.ring_count; ++r) {
    const ring_state& state = states[r];
    if ((state.word & 1) == 0 || state.claim == slot{}) continue;
    holders.push_back({r, place_at_claim(state).name.grid, state.claim});
  }
  return holders;
}

}  // namespace cutictoc::detail
