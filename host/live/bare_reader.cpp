#include "host/live/bare_reader.hpp"

#include <algorithm>
#include <utility>

namespace cutictoc::detail {
namespace {

enum class written : std::uint8_t { not_yet, yes, over };

written state_of(const bare_record& record, u64 lap) {
  written state = written::yes;
  for (const slot& part : {record.opening, record.closing, record.origin}) {
    const i64 ahead = wrapped(part.a - lap, 16);
    if (ahead > 0) return written::over;
    if (ahead < 0 || (part.b | part.c | part.d) == 0) state = written::not_yet;
  }
  return state;
}

}  // namespace

u64 bare_reader::backlog(const std::vector<shard>& counters) const {
  u64 most = 0;
  for (u32 s = 0; s < shards; ++s) most = std::max(most, counters[s].bare_tickets - next_[s]);
  return most;
}

void bare_reader::read(buffer_source& source, char* staging, reach how_far, u64 most, ring_batch& batch) {
  const u64 size = u64{1} << layout_.bare_shift;
  auto* const records = reinterpret_cast<bare_record*>(staging);
  for (u32 s = 0; s < shards; ++s) {
    const u64 tickets = batch.counters[s].bare_tickets;
    const u64 unread = std::exchange(next_[s], tickets);
    batch.damaged = batch.damaged || (tickets - unread) >> 56 != 0;  // It went back, or years ahead.
    if (tickets <= unread) continue;
    const u64 end = keep_ == keep::first ? std::min(tickets, size) : tickets;
    const u64 begin = std::max(unread, end - std::min({end, size, most}));
    for (u64 from = begin; from < end;) {
      const u64 count = std::min(end - from, size - from % size);
      source.copy(records + (from - begin), layout_.bare_offset() + (s * size + from % size) * sizeof(bare_record),
                  count * sizeof(bare_record));
      from += count;
    }
    source.wait();

    const std::size_t first = batch.bare.size();
    for (u64 ticket = begin; ticket < end; ++ticket) {
      const written state = state_of(records[ticket - begin], ticket >> layout_.bare_shift);
      if (state == written::yes) batch.bare.push_back(records[ticket - begin]);
      if (state == written::not_yet && how_far == reach::settled) {  // Its warp has the ticket, and is about to write.
        next_[s] = ticket;
        break;
      }
    }
    const u64 ran = next_[s] - unread;
    const auto count = static_cast<u32>(batch.bare.size() - first);
    batch.ran += ran;
    batch.bare_gap = batch.bare_gap || count != ran;
    if (count == 0) continue;
    // They are numbered afresh: the decoder takes a shard in its first lap to be whole, and any other to be cut.
    const u32 lap = count == ran ? 0 : 1;
    for (std::size_t i = first; i < batch.bare.size(); ++i) {
      for (slot* part : {&batch.bare[i].opening, &batch.bare[i].closing, &batch.bare[i].origin})
        part->a = (part->a & ~0xFFFFU) | lap;
    }
    batch.raw.bare_rings.push_back({static_cast<u32>(first), count, lap * size});
  }
}

}  // namespace cutictoc::detail
