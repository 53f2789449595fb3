#include "host/live/batch_split.hpp"

#include <map>
#include <utility>

namespace cutictoc::detail {
namespace {

/// The records of one grid that follow each other in a ring.
struct piece {
  u32 grid;
  ring_run run;
};

/// Cuts a run wherever the grid changes. Only its first piece can lack earlier records, and only its last can go on.
void add_pieces(const std::vector<slot>& slots, const ring_run& run, std::vector<piece>& pieces) {
  const u32 end = run.first + run.count;
  for (u32 first = run.first, at = first + 1; at < end; ++at) {
    if (!ends_visit(slots[at - 1], slots[at])) continue;
    const u32 grid = warp_name::of(slots[slots[at].kind() == record_kind::origin ? at : at - 1]).grid;
    if (first == run.first) {
      pieces.push_back({grid, run});
    } else if (grid != pieces.back().grid) {
      pieces.push_back({grid, {first, 0, run.hardware_slot, run.kind, true, false, false, {}}});
    }
    first = at + 1;
    ring_run& grown = pieces.back().run;
    grown.count = first - grown.first;
    grown.running = run.running && first == end;
  }
}

struct grouping {
  std::map<u32, std::size_t> part_of_grid;
  std::vector<std::size_t> slots_of_part{0};
};

/// Fills one part after another with whole grids, by rising id.
grouping group_grids(const std::vector<piece>& pieces, std::size_t least_slots) {
  std::map<u32, std::size_t> slots_of_grid;
  for (const piece& each : pieces) slots_of_grid[each.grid] += each.run.count;
  grouping groups;
  for (const auto& [grid, slots] : slots_of_grid) {
    if (groups.slots_of_part.back() >= least_slots) groups.slots_of_part.push_back(0);
    groups.part_of_grid[grid] = groups.slots_of_part.size() - 1;
    groups.slots_of_part.back() += slots;
  }
  return groups;
}

}  // namespace

std::vector<ring_batch> split_off_launches(ring_batch& batch, std::size_t least_slots) {
  if (!batch.running.empty() || batch.slots.size() < 2 * least_slots) return {};
  std::vector<piece> pieces;
  for (const ring_run& run : batch.raw.runs) add_pieces(batch.slots, run, pieces);
  const grouping groups = group_grids(pieces, least_slots);
  if (groups.slots_of_part.size() == 1) return {};

  batch.raw.runs.clear();
  std::vector<ring_batch> parts(groups.slots_of_part.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].slots.reserve(groups.slots_of_part[i]);
    parts[i].raw = batch.raw;
    parts[i].device = batch.device;
    parts[i].running_grids = batch.running_grids;
    parts[i].shared_gap = batch.shared_gap;
  }
  for (const piece& each : pieces) {
    ring_batch& part = parts[groups.part_of_grid.at(each.grid)];
    const slot* const records = &batch.slots[each.run.first];
    part.raw.runs.emplace_back(each.run).first = static_cast<u32>(part.slots.size());
    part.slots.insert(part.slots.end(), records, records + each.run.count);
  }
  parts.front().recounted = std::exchange(batch.recounted, {});
  batch.slots = std::move(parts.back().slots);
  batch.raw = std::move(parts.back().raw);
  parts.pop_back();
  return parts;
}

}  // namespace cutictoc::detail
