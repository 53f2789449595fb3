#include "host/decode/totals.hpp"

#include <algorithm>
#include <utility>

#include "host/model/totals.hpp"

namespace cutictoc::detail {
namespace {

constexpr double longest_cycle_ns = 1000;  // A slower clock comes from a stray write.

/// What `now` has over `before`, which rises to it. A large GPU's sums of cycles wrap in under two weeks.
u64 rise(u64 now, u64& before) { return static_cast<i64>(now - before) > 0 ? now - std::exchange(before, now) : 0; }

u64 cursor_of(const total_key& key) { return key.cursor == 0 ? 0 : address_near(key.site, key.cursor); }

/// Whether a row's counts stay under what the warps of a large GPU reach in a week, and its longest pass under a day.
bool is_possible(u64 key, const total_cell& sums) {
  if (counts_lifetime(key)) return sums.lifetime.warps >> 58 == 0;
  return sums.region.passes >> 58 == 0 && sums.region.longest >> 48 == 0;
}

/// Nanoseconds a cycle while the warps of each cursor lived, where they lived long enough to tell.
std::map<u64, double> rates_by_cursor(const device_totals& totals, double step_ns) {
  std::map<u64, total_cell> lives;
  for (const auto& [key, sums] : totals) {
    if (counts_lifetime(key)) add_sums(key, lives[total_key::unpack(key).site], sums);
  }
  std::map<u64, double> rates;
  for (const auto& [cursor, sums] : lives) {
    const lifetime_sums& life = sums.lifetime;
    const auto ns = static_cast<double>(life.timed_ns);
    const bool is_rate = ns < longest_cycle_ns * static_cast<double>(life.timed_cycles);
    if (life.warps != 0 && is_rate && ns >= 50 * step_ns * static_cast<double>(life.warps))
      rates[cursor] = ns / static_cast<double>(life.timed_cycles);
  }
  return rates;
}

}  // namespace

void add_sums(u64 key, total_cell& sums, const total_cell& added) {
  if (counts_lifetime(key)) {
    const lifetime_sums a = sums.lifetime, b = added.lifetime;
    sums.lifetime = {a.warps + b.warps, a.cycles + b.cycles, a.timed_ns + b.timed_ns, a.timed_cycles + b.timed_cycles};
  } else {
    const region_sums a = sums.region, b = added.region;
    sums.region = {a.passes + b.passes, a.cycles + b.cycles, a.lanes + b.lanes, std::max(a.longest, b.longest)};
  }
}

device_totals take_increments(const device_totals& now, device_totals& reported) {
  device_totals increments;
  for (const auto& [key, sums] : now) {
    total_cell added{};
    if (counts_lifetime(key)) {
      lifetime_sums& before = reported[key].lifetime;
      const lifetime_sums& life = sums.lifetime;
      added.lifetime = {rise(life.warps, before.warps), rise(life.cycles, before.cycles),
                        rise(life.timed_ns, before.timed_ns), rise(life.timed_cycles, before.timed_cycles)};
      if ((added.lifetime.warps | added.lifetime.cycles) != 0) increments[key] = added;
    } else {
      region_sums& before = reported[key].region;
      const region_sums& region = sums.region;
      added.region = {rise(region.passes, before.passes), rise(region.cycles, before.cycles),
                      rise(region.lanes, before.lanes), rise(region.longest, before.longest) != 0 ? region.longest : 0};
      if ((added.region.passes | added.region.cycles | added.region.lanes | added.region.longest) != 0)
        increments[key] = added;
    }
  }
  return increments;
}

u64 sampled_passes(const device_totals& totals) {
  u64 passes = 0;
  for (const auto& [key, sums] : totals) {
    if (!counts_lifetime(key) && total_key::unpack(key).sampled) passes += sums.region.passes;
  }
  return passes;
}

named_totals name_totals(const device_totals& totals, const raw_facts& facts, const decoded& found,
                         site_directory& sites) {
  const bool measures = facts.model == clock_model::measured;
  const std::map<u64, double> rates = measures ? rates_by_cursor(totals, found.step_ns) : std::map<u64, double>();
  const double usual =
      std::min(1e9 / (measures && found.measured_hz != 0 ? found.measured_hz : facts.nominal_hz), longest_cycle_ns);
  named_totals named;
  std::vector<kernel_total> rows;
  for (const auto& [packed, sums] : totals) {
    if (packed == 0) continue;
    const total_key key = total_key::unpack(packed);
    if (!is_possible(packed, sums)) {
      named.damaged = true;
      continue;
    }
    kernel_total& row = rows.emplace_back();
    row.device = facts.device;
    if (key.cursor != 0) {
      const site& cursor = sites.at(cursor_of(key));
      row.kernel = sites.names().kernel_name(cursor);
      row.role = sites.names().add_role(cursor);
    }
    const auto own = rates.find(cursor_of(key));
    const double weight = 1U << key.level;
    double rate = own != rates.end() ? own->second : usual;
    if (counts_lifetime(packed)) {
      row.warps = sums.lifetime.warps;
      row.estimated_lifetime_ns = static_cast<double>(sums.lifetime.cycles) * rate * weight;
      continue;
    }
    const site& where = sites.at(key.site);
    if (where.kind == use::mark) rate = 0;
    const region_sums& region = sums.region;
    const double ns = static_cast<double>(region.cycles) * rate;
    row.regions.push_back({sites.names().add_region(where, key.cursor == 0), where.kind == use::mark, region.passes, ns,
                           static_cast<double>(region.longest) * rate, region.lanes,
                           static_cast<double>(region.passes) * weight, ns * weight});
  }
  add_totals(named.kernels, rows);
  return named;
}

}  // namespace cutictoc::detail
