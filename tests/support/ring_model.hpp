// What the probe writes on a GPU, written on the CPU: a second statement of the layouts in cutictoc.cuh.
// The test chooses each warp's ring and every reading of the clocks.
#pragma once

#include <array>
#include <cutictoc/capture.hpp>

#include "host/decode/census.hpp"

namespace ring_model {

using namespace cutictoc::detail;

/// Decodes as a collect does. Fills in the device's clock, but not its losses.
inline decoded decode_into(const raw_rings& raw, site_directory& sites, capture_data& data) {
  decoded found = decode_on_host(raw, sites, data);
  cutictoc::device_info& device = data.info.devices.emplace_back();
  device.id = raw.facts.device;
  device.name = "Model";
  device.model = found.model;
  device.nominal_hz = raw.facts.nominal_hz;
  device.measured_hz = found.measured_hz;
  device.timer_step_ns = raw.facts.step_ns;
  device.fit_error_ns = found.fit_error_ns;
  return found;
}

struct identity {
  u32 grid = 1, block = 0, warp = 0, sm = 0;

  [[nodiscard]] u32 packed(bool flag) const { return (flag ? 1 : 0) | warp << 1 | sm << 6; }
};

struct warp {
  identity who;
  enum class state : std::uint8_t { holding, homeless, too_late } state = state::holding;
  u32 ring = 0;
  u64 position = 0;  ///< In slots.
  slot claim{};
  bool resident = false;
  u32 regions = 0, values = 0;
  std::array<u32, 32> passes{}, keys{};
};

class gpu {
 public:
  explicit gpu(ring_layout sizes, cutictoc::keep policy = cutictoc::keep::latest)
      : layout(sizes),
        slots(sizes.ring_count * sizes.ring_slots()),
        bare(std::size_t{shards} << sizes.bare_shift),
        words(sizes.ring_count),
        holders(sizes.ring_count),
        kernel_(add_site("", 0, use::cursor)) {
    facts.keep = policy;
    facts.bare_shift = sizes.bare_shift;
    facts.nominal_hz = 1.98e9;
  }

  /// Returns its address. The addresses cross a multiple of 2^24, where an entry's tag wraps.
  u64 add_site(const char* name, u32 serial, use kind = use::region) {
    const u64 address = 0x7F12'34FF'FC00 + sites_.size() * sizeof(site);
    sites_.emplace(address, site(kind, {name, 0}, "model.cu", "kernel", serial, serial));
    return address;
  }

  bool read_site(u64 address, site& into) const {
    const auto known = sites_.find(address);
    if (known != sites_.end()) into = known->second;
    return known != sites_.end();
  }

  warp claim(identity who, u32 ring, reading now, bool resident = false) {
    resident = resident || huge_grid;
    if (!resident && words[ring] % 4 == 2) words[ring] += (u64{1} << overhead_shift) + 2;
    warp w{who, warp::state::holding, ring, ring_extent{0, 0, words[ring]}.written()};
    if ((words[ring] & 1) != 0) {
      w.state = warp::state::homeless;
    } else if (keeps_first() && w.position + 1 >= last_slot()) {
      w.state = warp::state::too_late;
    } else {
      words[ring] |= 1;
    }
    w.claim = {low(now.clock), high(now.clock), low(now.timer), high(now.timer)};
    w.resident = resident;
    if (w.state == warp::state::holding) holders[ring] = {0, 0, w.claim, identity_slot(w, w.resident)};
    if (!w.resident) advance(w, w.claim);
    return w;
  }

  /// As with CUTICTOC_OPEN_REGIONS.
  void open(warp& w, u64 where, reading start) {
    ++w.values;
    advance(w, entry(where, start, start.clock));
  }

  void close(warp& w, u64 where, reading start, u64 end, std::optional<u32> value = {}) {
    const u32 key = sites_.at(where).key;
    ++w.passes[key % 32];
    w.keys[key % 32] = key;
    ++w.regions;
    w.values += value ? 1 : 0;
    if (value) advance(w, {*value, low(start.clock), value_tag, value_tag});
    advance(w, entry(where, start, end));
  }

  void release(warp& w, reading now) {
    shard& counter = counters[w.who.sm % shards];
    if (w.state == warp::state::homeless) {
      counter.no_ring += w.regions;
      return;
    }
    if (keeps_first()) counter.first_run += w.regions;
    if (w.state == warp::state::too_late) return;
    const u64 begin = ring_extent{0, 0, words[w.ring]}.written();
    const u64 body = w.position - begin;
    const u32 claims = w.resident ? 0 : 1;
    const u32 lived = low(now.clock >> lived_shift) - low(join_halves(w.claim.a, w.claim.b) >> lived_shift);
    const bool with_tally = claims + w.regions + w.values >= tally_from || lived >> brief_bits != 0;
    if (with_tally) write_tally(w, body, lived);
    put(w, identity_slot(w, with_tally));
    const u32 length = w.resident && !with_tally ? brief_flag | lived * tally_from | low(body) : low(body);
    put(w, {length, low(now.clock), low(now.timer), (high(now.clock) & 0xFFFF) | high(now.timer) << 16});
    if (w.position % 2 != 0) at(w.ring, w.position) = {};
    const u64 all = w.position + (w.resident ? 0 : w.position % 2) - begin;
    words[w.ring] += ((claims + w.values + all - body) << overhead_shift) + 2 * all - 1;
    facts.now_timer = now.timer;
  }

  void close_bare(identity who, u32 index, u64 where, reading start, reading end, std::optional<u32> value = {}) {
    const u64 ticket = counters[index].bare_tickets++;
    const u32 lap = low(ticket >> layout.bare_shift) & 0xFFFF;
    facts.now_timer = end.timer;
    if (keeps_first() && ticket >> layout.bare_shift != 0) return;
    bare_at(index, ticket) = {{lap | who.packed(value.has_value()) << 16, low(start.clock),
                               low(start.timer >> timer_shift), tag(where, start)},
                              {lap | high(end.clock) << 16, low(end.clock), value.value_or(0), low(where >> 20)},
                              {lap | high(end.timer) << 16, low(end.timer), who.grid, who.block}};
  }

  /// What a collect copies out.
  struct contents {
    census counted;
    std::vector<slot> slots;
    std::vector<bare_record> bare;

    raw_rings as_raw(const raw_facts& given) {
      raw_rings raw;
      raw.facts = given;
      raw.slots = {slots.data(), slots.size()};
      raw.bare = {bare.data(), bare.size()};
      raw.rings = counted.rings;
      raw.bare_rings = counted.bare_rings;
      return raw;
    }
  };

  contents copy_out() {
    contents copy{take_census(layout, facts.keep, words.data(), counters.data()), {}, {}};
    for (std::size_t r = 0; r < copy.counted.rings.size(); ++r) {
      const ring_extent& ring = copy.counted.rings[r];
      for (u64 i = ring.written() - ring.count; i < ring.written(); ++i)
        copy.slots.push_back(at(copy.counted.ring_index[r], i));
    }
    for (std::size_t r = 0; r < copy.counted.bare_rings.size(); ++r) {
      const bare_extent& ring = copy.counted.bare_rings[r];
      for (u32 i = 0; i < ring.count; ++i)
        copy.bare.push_back(bare_at(copy.counted.bare_index[r], ring.first_ticket + i));
    }
    return copy;
  }

  [[nodiscard]] site_directory::reader site_reader() const {
    return [this](u64 address, site& into) { return read_site(address, into); };
  }

  capture_data collect_data() {
    contents copy = copy_out();
    const census& counted = copy.counted;
    const raw_rings raw = copy.as_raw(facts);
    catalog names;
    site_directory sites(names, site_reader());
    capture_data data;
    const decoded found = decode_into(raw, sites, data);
    cutictoc::loss_info& losses = data.info.devices[0].losses;
    losses = count_losses(layout, facts, layout.ring_count, counted, found, data.samples.view.size);
    data.info.notes = write_notes(facts, counted, found, losses, sites);
    return data;
  }

  cutictoc::capture collect() { return capture_data::wrap(collect_data()); }

  ring_layout layout;
  raw_facts facts;
  bool huge_grid = false;  ///< Every warp is resident. Never with keep::first.
  std::vector<slot> slots;
  std::vector<bare_record> bare;
  std::vector<u64> words;
  std::vector<ring_state> holders;  ///< Less their words.
  std::array<shard, shards> counters{};

 private:
  static u32 low(u64 x) { return static_cast<u32>(x); }
  static u32 high(u64 x) { return static_cast<u32>(x >> 32); }
  static u32 tag(u64 where, reading start) { return (low(where) & 0xFFFF00) | high(start.clock) << 24; }

  static slot entry(u64 where, reading start, u64 end) {
    return {low(start.clock), low(start.timer >> timer_shift), low(end), tag(where, start) | (high(end) & 0xFF)};
  }

  [[nodiscard]] slot identity_slot(const warp& w, bool flag) const {
    return {w.who.grid, w.who.block, low(kernel_ >> 8), high(kernel_ >> 8) | w.who.packed(flag) << 16};
  }

  [[nodiscard]] bool keeps_first() const { return facts.keep == cutictoc::keep::first; }
  [[nodiscard]] u64 last_slot() const { return keeps_first() ? layout.ring_slots() - trailer_slots : ~u64{0}; }
  slot& at(u32 ring, u64 position) { return slots[ring * layout.ring_slots() + position % layout.ring_slots()]; }
  bare_record& bare_at(u32 index, u64 ticket) {
    return bare[u64{index} << layout.bare_shift | low_bits(ticket, static_cast<int>(layout.bare_shift))];
  }

  void put(warp& w, slot s) { at(w.ring, w.position++) = s; }

  void advance(warp& w, slot s) {
    if (w.state != warp::state::holding) return;
    put(w, s);
    w.position = std::min(w.position, last_slot());
  }

  void write_tally(warp& w, u64 body, u32 lived) {
    u32 groups = 0;
    for (u32 i = 0; i < 4 * counter_groups; i += 4) {
      if ((w.passes[i] | w.passes[i + 1] | w.passes[i + 2] | w.passes[i + 3]) == 0) continue;
      put(w, {w.passes[i], w.passes[i + 1], w.passes[i + 2], w.passes[i + 3]});
      put(w, {w.keys[i], w.keys[i + 1], w.keys[i + 2], w.keys[i + 3]});
      groups |= 1U << i / 4;
    }
    const bool spared = lived < short_life && body + trailer_slots < layout.ring_slots();
    const reminder kind = w.resident ? lifetime_for_claim : spared ? lifetime_beside_claim : claim_again;
    put(w, kind == claim_again ? w.claim : slot{lived, 0, 0, 0});
    put(w, {w.regions, groups, 0, kind});
  }

  std::map<u64, site> sites_;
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
