// A GPU that runs the probe, modelled on the CPU: its buffer, its sites, and the truth of what its warps ran.
// The test chooses each warp's hardware slot and every reading of the clocks.
#pragma once

#include <cutictoc/capture.hpp>

#include "host/live/idle_rings.hpp"
#include "host/live/ring_reader.hpp"
#include "tests/support/model_buffer.hpp"
#include "tests/support/model_cursor_writer.hpp"

namespace ring_model {

/// Decodes as a collect does.
inline capture_data decode_all(const raw_rings& raw, const census& counted, const site_directory::reader& read_site) {
  catalog names;
  site_directory sites(names, read_site);
  capture_data data;
  cutictoc::device_info device;
  device.id = raw.facts.device;
  device.name = "Model";
  device.nominal_hz = raw.facts.nominal_hz;
  account_for(counted, raw.facts, decode_on_host(raw, sites, data), sites, device, data);
  return data;
}

class gpu {
 public:
  explicit gpu(ring_layout sizes, cutictoc::keep policy = cutictoc::keep::latest)
      : layout(sizes),
        memory(map_zeros(sizes.bytes())),
        buffer(sizes.place(memory.get(), policy)),
        kernel_(add_site("", 0, use::cursor)) {
    for (u32 i = 0; i < layout.hardware_slots(); ++i) reset_slot(layout, buffer, i, 0);
    buffer.recording = 1;
    facts.keep = policy;
    facts.warps_per_sm = sizes.warps_per_sm;
    facts.nominal_hz = 1.98e9;
  }

  /// Returns its address. `serial` chooses its counter. The addresses cross a multiple of 2^32.
  u64 add_site(const char* name, u32 serial, use kind = use::region) {
    const u64 address = 0x7F12'FFFF'FD00 + sites_->size() * sizeof(site);
    sites_->emplace(address, site(kind, {name, 0}, "model.cu", {"kernel"}, serial));
    return address;
  }

  [[nodiscard]] std::string name_of(u64 where) const { return sites_->at(where).name; }

  [[nodiscard]] site_directory::reader site_reader() const {
    return [sites = sites_](u64 address, site& into) {
      const auto known = sites->find(address);
      if (known != sites->end()) into = known->second;
      return known != sites->end();
    };
  }

  [[nodiscard]] source make_source(std::function<u64()> timer) const {
    return {layout, memory.get(), site_reader(), std::move(timer)};
  }

  /// From now on, one block in 2^level of this grid records.
  void set_draw(u32 grid, u32 level) const { set_odds(buffer, grid, 255 >> level); }

  /// `TICTOC_KERNEL()`.
  warp begin(identity who, reading now) {
    check_sm(who);
    return {buffer, kernel_, who, now};
  }

  /// A `TIC` with CUTICTOC_OPEN_REGIONS.
  void open(warp& w, u64 where, reading now) const {
    if (w.is_drawn_warp()) w.record({where, 0, now, {}, true}, 0, 0);
  }

  void close(warp& w, u64 where, u64 start_clock, reading end, std::optional<u32> value = {}) {
    if (!w.is_drawn_warp()) return;
    const closed_pass pass = closed_pass::of(where, start_clock, end, value);
    note(pass);
    w.record(pass, counter_of(where), std::hash<std::string>{}(name_of(where)));
  }

  /// The end of the cursor's scope.
  void end(warp& w, reading now) {
    if (!w.is_drawn_warp()) return;
    facts.now_timer = now.timer;
    w.leave(now);
  }

  /// A pass with no cursor in scope. It counts under a caller's cursor, if that holds the hardware slot.
  void close_bare(identity who, u64 where, reading start, reading end, std::optional<u32> value = {}) {
    check_sm(who);
    const u32 odds = launch_odds(buffer, who.grid);
    if (!is_drawn(who, odds)) return;
    const closed_pass pass = closed_pass::of(where, start.clock, end, value);
    if (is_chosen_warp(buffer, who)) note(pass);
    record_bare(buffer, who, pass, counter_of(where), odds, timer_bits(start));
  }

  /// What a collect copies out.
  struct contents {
    census counted;
    std::vector<slot> slots;
    raw_rings raw;  ///< Its slots are those above, which a move leaves in place.
  };

  [[nodiscard]] contents copy_out() const {
    const idle_rings plan = plan_read();
    contents copy{
        plan.counted, std::vector<slot>(plan.slots), {facts, {}, plan.runs, plan.keys, {}, {}, false, plan.shapes}};
    for (const slot_copy& each : plan.copies) {
      if (each.offset + each.count * sizeof(slot) > layout.bytes()) throw std::out_of_range("a copy leaves the buffer");
      std::memcpy(&copy.slots.at(each.to), memory.get() + each.offset, each.count * sizeof(slot));
    }
    if (plan.counted.abandoned != 0) {
      source bytes = idle_source();
      ring_batch all = ring_reader(layout, facts, bytes).read(reach::everything);
      copy.slots = std::move(all.slots);
      copy.raw.runs = all.raw.runs;
      for (ring_run& run : copy.raw.runs) run.running = false;
    }
    copy.raw.slots = {copy.slots.data(), copy.slots.size()};
    return copy;
  }

  /// Empties nothing.
  [[nodiscard]] capture_data collect_data() const {
    const contents copy = copy_out();
    return decode_all(copy.raw, copy.counted, site_reader());
  }

  [[nodiscard]] cutictoc::capture collect() const { return capture_data::wrap(collect_data()); }

  /// Collects and empties the buffer, in the steps of `device_rings::lock`. Kernels may run `meanwhile`, which is after
  /// the totals have been read.
  cutictoc::capture collect_and_empty(const std::function<void()>& meanwhile = [] {}) {
    freeze(1);
    const cutictoc::capture collected = collect();
    const idle_rings plan = plan_read();
    meanwhile();
    for (const slot_copy& each : plan.copies) std::memset(memory.get() + each.offset, 0, each.count * sizeof(slot));
    for (u32 i = 0; i < layout.hardware_slots(); ++i) reset_slot(layout, buffer, i, 1);
    for (const row_sums& row : plan.rows) subtract(row);
    freeze(0);
    return collected;
  }

  ring_layout layout;
  std::shared_ptr<char> memory;
  config buffer;
  raw_facts facts;
  u64 ran = 0;                               ///< The passes of the warps that recorded, ...
  std::map<std::string, region_sums> truth;  ///< ... and their sums for each region.

 private:
  [[nodiscard]] u32 counter_of(u64 where) const { return sites_->at(where).line % counter_count; }

  void check_sm(const identity& who) const {
    if (who.sm >= layout.sm_count) throw std::out_of_range("no such SM");
  }

  void note(const closed_pass& pass) {
    ++ran;
    region_sums& sums = truth[name_of(pass.site)];
    sums = {sums.passes + 1, sums.cycles + pass.cycles, sums.lanes + lanes, std::max(sums.longest, pass.cycles)};
    facts.now_timer = pass.end.timer;
  }

  [[nodiscard]] source idle_source() const {
    return make_source([this] { return facts.now_timer; });
  }

  [[nodiscard]] idle_rings plan_read() const {
    source bytes = idle_source();
    return plan_idle_read(layout, facts.keep, bytes);
  }

  void freeze(u32 frozen) const {
    for (u32 i = 0; i < layout.hardware_slots(); ++i) buffer.states[i].claim.frozen = frozen;
  }

  /// It follows `subtract_totals`.
  void subtract(const row_sums& row) const {
    const u32 at = row.of.row;
    if (counts_lifetime(row.of.key)) {
      const lifetime_sums& life = row.sums.lifetime;
      return add_to_totals(buffer, 0, at,
                           lifetime_sums{0 - life.warps, 0 - life.cycles, 0 - life.timed_ns, 0 - life.timed_cycles});
    }
    for (u32 sm = 0; sm < cells_a_row; ++sm) buffer.cells[cell_index(at, sm)].region.longest = 0;
    const region_sums& sums = row.sums.region;
    add_to_totals(buffer, 0, at, region_sums{0 - sums.passes, 0 - sums.cycles, 0 - sums.lanes, 0});
  }

  std::shared_ptr<std::map<u64, site>> sites_ = std::make_shared<std::map<u64, site>>();
  u64 kernel_;
};

/// An SM whose counter runs at a steady rate, read at a true time.
struct steady_sm {
  double hz = 1.98e9;
  u64 first_clock = 1000;
  u64 first_timer = u64{0x18A5} << 48;
  u64 step_ns = 32;

  reading operator()(double ns) const {
    return {first_clock + static_cast<u64>(ns * hz / 1e9), (first_timer + static_cast<u64>(ns)) / step_ns * step_ns};
  }
};

}  // namespace ring_model
