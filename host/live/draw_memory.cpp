#include "host/live/draw_memory.hpp"

#include <algorithm>

namespace cutictoc::detail {

std::map<u32, u32> draw_memory::update(const std::vector<u32>& words, const std::vector<u32>& running_grids) {
  constexpr u64 reads_kept = 2;  // The first read after a warp's end may leave its records for the second.
  ++reads_;
  for (u32 i = 0; i < words.size(); ++i) {
    const u32 key = words[i] / 256, level = 8 - bit_width(words[i] % 256);
    if (key % draw_words == i) draws_[key] = {std::min(level, highest_level), reads_};
  }
  for (const u32 grid : running_grids) {
    if (const auto found = draws_.find(draw_key(grid)); found != draws_.end()) found->second.seen_at = reads_;
  }

  std::map<u32, u32> levels;
  for (auto each = draws_.begin(); each != draws_.end();) {
    levels.emplace_hint(levels.end(), each->first, each->second.level);
    each = reads_ - each->second.seen_at >= reads_kept ? draws_.erase(each) : std::next(each);
  }
  return levels;
}

}  // namespace cutictoc::detail
