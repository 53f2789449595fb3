// Plans the copy of rings that no warp is writing to. A collect carries it out on the GPU.
#pragma once

#include "host/decode/census.hpp"
#include "host/live/buffer_tables.hpp"

namespace cutictoc::detail {

struct idle_rings {
  std::vector<slot_copy> copies;
  u32 slots = 0;
  std::vector<ring_run> runs;
  std::vector<row_key> keys;
  std::shared_ptr<const std::vector<launch_shape>> shapes;
  std::vector<row_sums> rows;
  census counted;  ///< If any warp has `abandoned` its ring, only a `ring_reader` finds that warp's records.
};

idle_rings plan_idle_read(const ring_layout& layout, keep policy, buffer_source& source);

}  // namespace cutictoc::detail
