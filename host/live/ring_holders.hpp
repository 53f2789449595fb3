// Which warps hold a device's rings, from one copy of their states.
#pragma once

#include <vector>

#include "host/live/buffer_source.hpp"

namespace cutictoc::detail {

struct ring_holder {
  u32 hardware_slot = 0;
  u32 grid = 0;
  u64 since_timer = 0;  ///< Tells it from the slot's next holder.
};

/// By rising hardware slot.
std::vector<ring_holder> read_holders(const ring_layout& layout, buffer_source& source);

}  // namespace cutictoc::detail
