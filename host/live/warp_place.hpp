// Works out where a running warp is, from its latest records.
#pragma once

#include "host/live/buffer_source.hpp"

namespace cutictoc::detail {

/// A `running_warp`, before its launch and sites have ids.
struct warp_place {
  warp_name name{};
  u32 sm = 0;
  u64 cursor = 0;
  u64 site = 0;  ///< Zero for none.
  bool inside = false;
  bool has_value = false;
  u64 since_timer = 0;  ///< Only its low `clock_bits` count.
  u64 start_timer = 0;  ///< Likewise, when the warp began.
};

/// `records` are the latest in the ring of the warp that `state` describes. Earlier warps' may stand before them.
warp_place find_place(const slot_state& state, array<const slot> records, buffer_source& source);

}  // namespace cutictoc::detail
