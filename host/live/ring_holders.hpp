// Which warps hold a device's rings, from one copy of their states.
#pragma once

#include <vector>

#include "host/decode/ring_layout.hpp"
#include "host/live/buffer_source.hpp"

namespace cutictoc::detail {

struct ring_holder {
  u32 ring = 0;
  u32 grid = 0;
  slot claim{};  ///< Tells it from the ring's next holder.
};

/// By rising ring.
std::vector<ring_holder> read_holders(const ring_layout& layout, buffer_source& source);

}  // namespace cutictoc::detail
