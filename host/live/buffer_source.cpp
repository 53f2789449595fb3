#include "host/live/buffer_source.hpp"

#include <algorithm>
#include <cstring>

namespace cutictoc::detail {

u64 staging_bytes(const ring_layout& layout) {
  return std::max(layout.passes_offset() - ring_layout::states_offset(),
                  std::min<u64>(u64{8} << 20, layout.slot_count() * sizeof(slot)));
}

void gather(const ring_layout& layout, buffer_source& source, std::vector<buffer_piece> pieces) {
  constexpr u64 most_gap_bytes = 32 << 10;  // Copying this much takes as long as starting another copy.
  const u64 room = staging_bytes(layout);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const buffer_piece whole = pieces[i];
    if (whole.bytes <= room) continue;
    pieces[i].bytes = room;
    pieces.push_back({whole.offset + room, whole.bytes - room, static_cast<char*>(whole.to) + room});
  }
  std::sort(pieces.begin(), pieces.end(),
            [](const buffer_piece& a, const buffer_piece& b) { return a.offset < b.offset; });

  for (auto next = pieces.begin(); next != pieces.end();) {
    const auto first = next;
    for (u64 used = 0; next != pieces.end() && used + next->bytes <= room;) {
      const u64 from = next->offset;
      u64 to = from;
      for (; next != pieces.end() && next->offset <= to + most_gap_bytes &&
             used + next->offset + next->bytes - from <= room;
           ++next) {
        to = std::max(to, next->offset + next->bytes);
        next->offset += used - from;  // From now on, where it lies in the staging memory.
      }
      source.copy(source.staging() + used, from, to - from);
      used += to - from;
    }
    source.wait();
    for (auto each = first; each != next; ++each) std::memcpy(each->to, source.staging() + each->offset, each->bytes);
  }
}

}  // namespace cutictoc::detail
