#include "host/live/batch_split.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <tuple>
#include <utility>

#include "host/live/ring_copy.hpp"

namespace cutictoc::detail {
namespace {

constexpr std::size_t probes_a_part = 128;
// With no cursor, only a warp that is in both tells two replays apart. So such a grid is cut into larger parts.
constexpr std::size_t bare_part_factor = 8;
constexpr i64 long_ago = INT64_MIN, still_running = INT64_MAX;

/// A place in the order of the parts: by grid, then by stretch of time, then by hardware slot. Replays of a graph never
/// overlap, so all visits of a grid that end while one of them is alive belong to one launch, and may go in any order.
struct place {
  u32 grid;
  i64 after_ns, until_ns;
  u32 hardware_slot;
  bool bare = false;  ///< Only passes of shared rings are known to be there.

  /// Whether the visit at `other` belongs before a cut here.
  [[nodiscard]] bool follows(const place& other) const {
    if (other.grid != grid) return other.grid < grid;
    return other.until_ns <= after_ns || (other.until_ns <= until_ns && other.hardware_slot < hardware_slot);
  }
};

/// The place of the visit whose last record is at `last`, with a time in which it was alive.
place place_of(const ring_batch& batch, const ring_run& run, u32 last) {
  const u64 now = batch.raw.facts.now_timer;
  const slot& record = batch.slots[last];
  const bool running = run.running && last + 1 == run.first + run.count;
  const u64 end = end_timer({&batch.slots[run.first], run.count}, last - run.first, now);
  const i64 end_ns = running ? still_running : wrapped(end - now, clock_bits);
  if (record.kind() == record_kind::origin)
    return {warp_name::of(record).grid, end_ns - 1, end_ns, run.hardware_slot, true};
  const i64 alive_ns = wrapped(clock_record::unpack(record).at.timer - now, clock_bits);
  const i64 until_ns = !running && last - run.first < 2 ? alive_ns : end_ns;  // A wrap has taken its end.
  return {warp_name::of(batch.slots[last - 1]).grid, std::min(alive_ns, until_ns - 1), until_ns, run.hardware_slot};
}

/// The places of the visits that hold one slot, drawn at random, of each `step`. Sorting these is far quicker than
/// sorting all visits, and tells as well where the slots lie.
std::vector<place> probe(const ring_batch& batch, u32 step) {
  std::vector<place> found;
  std::minstd_rand random;
  u32 next = 0, last = 0;
  for (const ring_run& run : batch.raw.runs) {
    const u32 end = run.first + run.count;
    for (; next < end; next = (next / step + 1) * step + random() % step) {
      last = std::max({last, next, run.first + 1});
      while (last < end && !ends_visit(batch.slots[last - 1], batch.slots[last])) ++last;
      if (last < end) found.push_back(place_of(batch, run, last));
    }
  }
  return found;
}

/// Widens each place's time to the whole stretch in which those of its grid overlap, and sorts the places.
void join_stretches(std::vector<place>& places) {
  std::sort(places.begin(), places.end(),
            [](const place& a, const place& b) { return std::tie(a.grid, a.after_ns) < std::tie(b.grid, b.after_ns); });
  for (auto first = places.begin(), end = first; first != places.end(); first = end) {
    place whole = *first;
    for (; end != places.end() && end->grid == whole.grid && end->after_ns < whole.until_ns; ++end) {
      whole.until_ns = std::max(whole.until_ns, end->until_ns);
      whole.bare = whole.bare && end->bare;
    }
    std::for_each(first, end,
                  [&](place& p) { p = {whole.grid, whole.after_ns, whole.until_ns, p.hardware_slot, whole.bare}; });
    std::sort(first, end, [](const place& a, const place& b) { return a.hardware_slot < b.hardware_slot; });
  }
}

/// Where each part but the first begins. A part takes whole grids while they fit, and of a larger one whole stretches,
/// then whole SMs, which keeps the warps of an SM on one fit of its clock, and then rings.
std::vector<place> choose_cuts(const std::vector<place>& sorted, std::size_t most, u32 warps_per_sm) {
  const auto path = [&](const place& p) {
    return std::array<i64, 4>{p.grid, p.after_ns, p.hardware_slot / warps_per_sm, p.hardware_slot};
  };
  std::vector<place> cuts;
  for (std::size_t first = 0, i = 1; i < sorted.size(); ++i) {
    const auto own = path(sorted[i]);
    const auto shared_with = [&](std::size_t j) {
      return std::mismatch(own.begin(), own.end(), path(sorted[j]).begin()).first - own.begin();
    };
    const auto level = shared_with(i - 1);
    if (level == 4) continue;
    const std::size_t beyond = std::max(first + most * (level != 0 && sorted[i].bare ? bare_part_factor : 1), i);
    if (beyond >= sorted.size() || shared_with(beyond) <= level) continue;
    place& cut = cuts.emplace_back(sorted[i]);
    if (level == 0) cut.after_ns = cut.until_ns = long_ago;
    if (level <= 2) cut.hardware_slot = level == 2 ? cut.hardware_slot / warps_per_sm * warps_per_sm : 0;
    first = i;
  }
  return cuts;
}

/// Visits that follow each other in a run, and go to one part.
struct piece {
  u32 run, first, end;
};

std::vector<std::vector<piece>> share_out(const ring_batch& batch, const std::vector<place>& cuts) {
  std::vector<std::vector<piece>> parts(cuts.size() + 1);
  for (u32 r = 0; r < batch.raw.runs.size(); ++r) {
    const ring_run& run = batch.raw.runs[r];
    for (u32 first = run.first, at = first + 1; at < run.first + run.count; ++at) {
      if (!ends_visit(batch.slots[at - 1], batch.slots[at])) continue;
      const place own = place_of(batch, run, at);
      const bool is_listed = own.until_ns == still_running && !batch.running.empty();
      std::vector<piece>& part =
          parts[is_listed ? cuts.size()
                          : partition_point(0, cuts.size(), [&](std::size_t c) { return !cuts[c].follows(own); })];
      if (part.empty() || part.back().run != r || part.back().end != first) part.push_back({r, first, 0});
      part.back().end = first = at + 1;
    }
  }
  return parts;
}

/// Copies the pieces of `batch` to `slots`, and returns their runs.
std::vector<ring_run> copy_pieces(const ring_batch& batch, const std::vector<ring_run>& runs,
                                  const std::vector<piece>& pieces, std::vector<slot>& slots) {
  std::size_t count = 0;
  for (const piece& each : pieces) count += each.end - each.first;
  slots.reserve(count);
  std::vector<ring_run> copies;
  copies.reserve(pieces.size());
  for (const piece& each : pieces) {
    const ring_run& run = runs[each.run];
    ring_run& copy = copies.emplace_back(run);
    copy.first = static_cast<u32>(slots.size());
    copy.count = each.end - each.first;
    copy.whole = run.whole || each.first > run.first + (run.kind == shared_ring ? 2 : 0);  // As in `read_visit`.
    copy.resumed = run.resumed && each.first == run.first;
    copy.running = run.running && each.end == run.first + run.count;
    slots.insert(slots.end(), batch.slots.begin() + each.first, batch.slots.begin() + each.end);
  }
  return copies;
}

}  // namespace

void split_batch(ring_batch batch, std::size_t most_slots, const std::function<void(ring_batch)>& take) {
  if (batch.slots.size() <= most_slots) return take(std::move(batch));
  const auto step = static_cast<u32>(std::max<std::size_t>(most_slots / probes_a_part, 1));
  std::vector<place> places = probe(batch, step);
  join_stretches(places);
  std::vector<std::vector<piece>> parts =
      share_out(batch, choose_cuts(places, most_slots / step, batch.raw.facts.warps_per_sm));
  const std::vector<ring_run> runs = std::exchange(batch.raw.runs, {});

  for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
    ring_batch part;
    part.raw = batch.raw;
    part.raw.runs = copy_pieces(batch, runs, std::exchange(parts[i], {}), part.slots);
    part.counted.ran = count_passes({part.slots.data(), part.slots.size()});
    part.counted.needed_bytes = batch.counted.needed_bytes;
    batch.counted.ran -= std::min(batch.counted.ran, part.counted.ran);
    part.device = batch.device;
    part.running_grids = batch.running_grids;
    part.shared_gap = batch.shared_gap;
    part.recounted = std::exchange(batch.recounted, {});
    take(std::move(part));
  }
  std::vector<slot> rest;
  batch.raw.runs = copy_pieces(batch, runs, parts.back(), rest);
  batch.slots = std::move(rest);
  take(std::move(batch));
}

}  // namespace cutictoc::detail
