// Remembers the draws of the launches that a stream is still reading. The device's table has one word for many grids,
// so a later launch can take it while a slow warp of an earlier one runs on.
#pragma once

#include <map>

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

class draw_memory {
 public:
  /// Call it once for each read, with a copy of `config::draws` and the grids of the warps that hold a ring.
  /// Returns `raw_rings::levels` for that read.
  std::map<u32, u32> update(const std::vector<u32>& words, const std::vector<u32>& running_grids);

 private:
  struct known_draw {
    u32 level;
    u64 seen_at;  // The last read that found its word, or one of its warps running.
  };

  std::map<u32, known_draw> draws_;  // By `draw_key`.
  u64 reads_ = 0;
};

}  // namespace cutictoc::detail
