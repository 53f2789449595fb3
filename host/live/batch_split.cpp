#include "host/live/batch_split.hpp"

#include <map>
#include <utility>

#include "host/decode/visits.hpp"

namespace cutictoc::detail {
namespace {

struct grid_share {
  std::size_t slots = 0;
  std::size_t part = 0;
};

struct piece {
  grid_share* grid;
  u32 first, end;
  extent_edges edges;
};

}  // namespace

std::vector<ring_batch> split_off_launches(ring_batch& batch, std::size_t least_slots) {
  if (!batch.bare.empty() || !batch.running.empty() || batch.slots.size() < 2 * least_slots) return {};
  const array<slot> slots{batch.slots.data(), batch.slots.size()};
  std::map<u32, grid_share> grids;
  std::vector<piece> pieces;
  for (std::size_t r = 0; r < batch.raw.rings.size(); ++r) {
    const ring_extent ring = batch.raw.rings[r];
    const extent_edges edges = batch.raw.edges[r];
    const std::size_t before = pieces.size();
    visit found{};
    for (u32 end = ring.first + ring.count, start = end; previous_visit(slots, ring.first, start, 0, found);
         end = start) {
      pieces.push_back({&grids[found.grid], start, end, {false, false, edges.open && pieces.size() == before}});
      pieces.back().grid->slots += end - start;
    }
    if (pieces.size() == before) pieces.push_back({&grids[0], ring.first, ring.first + ring.count, edges});
    piece& oldest = pieces.back();  // It takes what lies before it, which the decoder must see.
    oldest = {oldest.grid, ring.first, oldest.end, {edges.resumed, edges.joined, oldest.edges.open}};
  }

  std::vector<std::size_t> sizes{0};
  for (auto& [id, grid] : grids) {
    if (sizes.back() >= least_slots) sizes.push_back(0);
    grid.part = sizes.size() - 1;
    sizes.back() += grid.slots;
  }
  if (sizes.size() == 1) return {};
  std::vector<ring_batch> parts(sizes.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].slots.reserve(sizes[i]);
    parts[i].raw.facts = batch.raw.facts;
    parts[i].raw.windows = batch.raw.windows;
    parts[i].device = batch.device;
    parts[i].running_grids = batch.running_grids;
  }
  for (const piece& each : pieces) {
    ring_batch& part = parts[each.grid->part];
    const std::size_t first = part.slots.size();
    part.slots.insert(part.slots.end(), slots.data + each.first, slots.data + each.end);
    part.end_extent(first, each.edges);
  }
  parts.front().recounted = std::exchange(batch.recounted, {});
  batch.slots = std::move(parts.back().slots);
  batch.raw = std::move(parts.back().raw);
  parts.pop_back();
  return parts;
}

}  // namespace cutictoc::detail
