#include "host/live/buffer_tables.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace cutictoc::detail {

buffer_tables::buffer_tables(const ring_layout& layout, buffer_source& source)
    : layout_(layout),
      source_(source),
      states_(layout.hardware_slots()),
      extents_(layout.extent_entries()),
      draws_(draw_words) {}

void buffer_tables::refresh() {
  const u64 begin = ring_layout::states_offset();
  const auto staged = [&](u64 offset) { return source_.staging() + (offset - begin); };
  source_.copy(staged(begin), begin, layout_.extents_offset() - begin);
  source_.wait();

  const auto* const states = reinterpret_cast<const slot_state*>(staged(begin));
  bool grown = false;
  for (u32 i = 0; i < states_.size(); ++i) {
    for (const ring_kind kind : {cursor_ring, shared_ring})
      grown = grown || states[i].rings[kind].growth.extents != states_[i].rings[kind].growth.extents;
    states_[i] = states[i];
  }
  const auto* const keys = reinterpret_cast<const u64*>(staged(layout_.keys_offset()));
  keys_.clear();
  for (u32 row = 0; row < overflow_row; ++row) {
    if (keys[row] != 0) keys_.push_back({row, keys[row]});
  }
  const auto* const frames = reinterpret_cast<const u64*>(staged(layout_.frames_offset()));
  frames_.clear();
  std::copy_if(frames, frames + frame_words, std::back_inserter(frames_), [](u64 word) { return word != 0; });
  std::memcpy(draws_.data(), staged(layout_.draws_offset()), draw_words * sizeof(u32));
  if (grown) gather(layout_, source_, {{layout_.extents_offset(), extents_.size() * sizeof(u32), extents_.data()}});
}

std::shared_ptr<const std::vector<launch_shape>> buffer_tables::read_shapes() {
  auto shapes = std::make_shared<std::vector<launch_shape>>(shape_entries);
  gather(layout_, source_, {{layout_.shapes_offset(), shape_entries * sizeof(launch_shape), shapes->data()}});
  return shapes;
}

std::vector<row_sums> buffer_tables::read_rows() {
  using row_group = std::array<total_cell, std::size_t{rows_a_line} * cells_a_row>;
  std::vector<row_key> wanted = keys_;
  wanted.push_back({overflow_row, 0});
  std::map<u32, row_group> groups;
  std::vector<buffer_piece> pieces;
  for (const row_key& each : wanted) {
    const auto [group, is_new] = groups.try_emplace(each.row / rows_a_line);
    if (is_new)
      pieces.push_back(
          {ring_layout::cells_offset() + group->first * sizeof(row_group), sizeof(row_group), &group->second});
  }
  gather(layout_, source_, std::move(pieces));

  std::vector<row_sums> rows;
  for (const row_key& each : wanted) {
    const row_group& group = groups[each.row / rows_a_line];
    total_cell sums{};
    for (u32 sm = 0; sm < cells_a_row; ++sm) add_sums(each.key, sums, group[cell_index(each.row % rows_a_line, sm)]);
    const region_sums& words = sums.region;
    if ((words.passes | words.cycles | words.lanes) != 0) rows.push_back({each, sums});
  }
  return rows;
}

device_totals buffer_tables::totals_of(const std::vector<row_sums>& rows) {
  device_totals totals;
  for (const row_sums& each : rows) add_sums(each.of.key, totals[each.of.key], each.sums);

  constexpr u64 slot_bytes = bare_counters * sizeof(bare_counter);
  std::vector<buffer_piece> pieces;
  for (u32 own = 0; own < states_.size(); ++own) {
    if (states_[own].claim.counts_bare != 0)
      pieces.push_back({layout_.bare_offset() + own * slot_bytes, slot_bytes, nullptr});
  }
  counters_.resize(pieces.size() * bare_counters);
  for (std::size_t i = 0; i < pieces.size(); ++i) pieces[i].to = &counters_[i * bare_counters];
  gather(layout_, source_, std::move(pieces));
  for (const bare_counter& each : counters_) {
    if (each.now.recent.sums == 0) continue;
    const u32 row = origin_record::unpack(each.origin).row;
    const auto found =
        std::partition_point(keys_.begin(), keys_.end(), [&](const row_key& key) { return key.row < row; });
    const bool has_key = found != keys_.end() && found->row == row;
    if (!has_key && row != overflow_row) continue;  // The row is newer than the last `refresh`.
    const u64 key = has_key ? found->key : 0;
    add_sums(key, totals[key], total_cell{each.now.sums()});
  }
  return totals;
}

}  // namespace cutictoc::detail
