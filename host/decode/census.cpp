#include "host/decode/census.hpp"

#include <algorithm>
#include <set>

namespace cutictoc::detail {
namespace {

/// Whether a warp may have run 2^32 regions, judged by how short a part of its launch its ring held.
bool may_have_wrapped(const ring_layout& layout, const decoded& found) {
  for (const launch_info& launch : found.launches) {
    for (const role_time& role : launch.roles) {
      const double rings_filled =
          (launch.end_ns - launch.start_ns) * static_cast<double>(role.warps) / role.lifetime_ns;
      const bool long_enough = launch.end_ns - launch.start_ns > 2e10;
      if (long_enough && rings_filled * static_cast<double>(layout.ring_slots()) > 4e9) return true;
    }
  }
  return false;
}

bool is_possible(const ring_layout& layout, keep policy, const ring_extent& ring) {
  if (policy == keep::first) return ring.written() >= 2 && ring.written() <= layout.ring_slots();
  return ring.written() >= 2 && ring.overhead() <= ring.written();
}

void suggest_options(const ring_layout& layout, const raw_facts& facts, u32 warp_slots, const census& counted,
                     const decoded& found, loss_info& losses) {
  u64 fullest = 0, tickets = 0, first_run = 0;
  for (const ring_extent& ring : counted.rings) fullest = std::max(fullest, ring.written());
  for (const shard& each : counted.counters) {
    tickets = std::max(tickets, std::min(each.bare_tickets, u64{1} << 40));
    first_run += each.first_run;
  }
  // With keep::first a full ring does not show how much more came, so assume short visits, spread evenly.
  const bool filled = fullest + trailer_slots + 2 >= layout.ring_slots();
  if (first_run != 0 && filled && found.longest_visit * counted.rings.size() < first_run) {
    fullest = std::max<u64>(fullest, 8 * first_run / counted.rings.size());
  }
  const u64 regions =
      std::max({found.longest_visit, fullest > trailer_slots ? (fullest - trailer_slots) / 2 : 0, u64{1}});
  ring_layout wanted{std::max(layout.ring_shift, ring_shift_for(regions)), layout.ring_count,
                     static_cast<u32>(bit_width(std::max<u64>(tickets, 2) - 1))};
  wanted.ring_count = static_cast<u32>(std::min<u64>(wanted.ring_count, 4 * counted.rings.size()));
  if (losses.no_ring != 0) wanted.ring_count = std::max(layout.ring_count, 2 * warp_slots);
  losses.needed_bytes = bytes_for(wanted);
  if (!counted.rings.empty()) losses.needed_regions_per_warp = std::max<u64>(regions, facts.regions_per_warp);
}

std::string place_of(const site& where) {
  return text_of(where.function) + " (" + text_of(where.file) + ":" + std::to_string(where.line) + ")";
}

void note_local_memory(const census& counted, site_directory& sites, std::vector<note>& notes) {
  std::set<std::pair<std::string, u64>> named;  // Each role and each bare site of a kernel remarks on it.
  for (const shard& each : counted.counters) {
    if (each.framed == 0) continue;
    const site& where = sites.at(each.framed >> frame_bits << 8);
    const u64 bytes = low_bits(each.framed, frame_bits) * 8;
    if (!named.emplace(text_of(where.function) + text_of(where.file), bytes).second) continue;
    notes.push_back({"local_memory",
                     "In " + place_of(where) + ", the kernel uses " + std::to_string(bytes) +
                         " bytes of local memory a thread. If the probes made it spill, its times are not those of the "
                         "plain kernel: `cutictoc check --baseline` tells, and fewer regions need fewer registers."});
  }
}

}  // namespace

bool is_possible(keep policy, const shard& counters) {
  constexpr int count_bits = 56;  // A GPU would take years to count that far.
  return (counters.bare_tickets | counters.no_ring | counters.first_run) >> count_bits == 0 &&
         (policy == keep::first || counters.first_run == 0);
}

census take_census(const ring_layout& layout, keep policy, const u64* words, const shard* counters) {
  census counted;
  for (u32 r = 0; r < layout.ring_count; ++r) {
    if (words[r] == 0) continue;
    ring_extent ring{counted.slots, 0, words[r]};
    if ((ring.word & 1) != 0) {
      counted.abandoned.push_back(ring);
      continue;
    }
    counted.damaged = counted.damaged || !is_possible(layout, policy, ring);
    ring.count = static_cast<u32>(ring.written() - oldest_held(ring.written(), layout.ring_slots()));
    counted.slots += ring.count;
    counted.rings.push_back(ring);
    counted.ring_index.push_back(r);
  }
  counted.counters.assign(counters, counters + shards);
  for (u32 s = 0; s < shards; ++s) {
    counted.damaged = counted.damaged || !is_possible(policy, counters[s]);
    const u64 tickets = counters[s].bare_tickets;
    if (tickets == 0) continue;
    const auto count = static_cast<u32>(std::min(tickets, u64{1} << layout.bare_shift));
    counted.bare_rings.push_back({counted.bare_records, count, policy == keep::first ? 0 : tickets - count});
    counted.bare_index.push_back(s);
    counted.bare_records += count;
  }
  return counted;
}

loss_info count_losses(const ring_layout& layout, const raw_facts& facts, u32 warp_slots, const census& counted,
                       const decoded& found, u64 kept) {
  loss_info losses;
  const bool damaged = counted.damaged || found.damaged;
  losses.exact = !damaged && counted.abandoned.empty() && !may_have_wrapped(layout, found);
  u64 ran = 0;
  for (const shard& each : counted.counters) {
    ran += each.bare_tickets + each.first_run;
    losses.no_ring += each.no_ring;
  }
  const auto add_regions = [&](const ring_extent& ring) {
    if (facts.keep == keep::first) return;
    // The overhead's count wraps. It cannot have if too few slots are left beside the longest visit's entries.
    constexpr int overhead_bits = 64 - overhead_shift;
    const u64 regions = ring.written() - std::min(ring.written(), ring.overhead());
    const u64 certain = std::min(regions, found.longest_visit);
    losses.exact = losses.exact && (regions - certain) >> overhead_bits == 0;
    ran += certain + low_bits(regions - certain, overhead_bits);
  };
  std::for_each(counted.rings.begin(), counted.rings.end(), add_regions);
  std::for_each(counted.abandoned.begin(), counted.abandoned.end(), add_regions);
  losses.overflowed = ran - std::min(ran, kept);
  if (losses.total() != 0 && !damaged) suggest_options(layout, facts, warp_slots, counted, found, losses);
  return losses;
}

std::vector<note> write_notes(const raw_facts& facts, const census& counted, const decoded& found,
                              const loss_info& losses, site_directory& sites) {
  std::vector<note> notes;
  if (counted.damaged || found.damaged) {
    notes.push_back({"damaged_rings",
                     "The profiler's buffer holds what no probe can have written, so samples may be wrong or missing. "
                     "Look for a stray write in a kernel, as compute-sanitizer does."});
  }
  if (found.model != facts.model) {
    notes.push_back({"nominal_fallback",
                     "The kernels were too short to measure the clock rate with a timer that steps by " +
                         std::to_string(static_cast<int>(facts.step_ns)) + " ns, so times use the nominal rate."});
  }
  if (found.pauses != 0) {
    notes.push_back(
        {"clock_pause",
         "An SM's cycle counter stood still " + std::to_string(found.pauses) +
             " time(s), as when another process has the GPU. A region that spans such a pause may leave it out."});
  }
  if (!counted.abandoned.empty()) {
    notes.push_back({"abandoned_rings", std::to_string(counted.abandoned.size()) +
                                            " warp(s) left through an exit instruction, or a trap, under "
                                            "TICTOC_KERNEL(). What their rings held is lost; use return."});
  }
  if (std::any_of(found.launches.begin(), found.launches.end(),
                  [](const launch_info& l) { return l.end_ns - l.start_ns > 5e11; })) {
    notes.push_back({"long_launch",
                     "A launch ran for over 500 s. A region or a gap of 2^40 cycles reads short by that many, and a "
                     "warp's iterations count modulo 2^32."});
  }
  u32 decoded_counters = 0;
  for (const auto& [address, where] : sites.known())
    decoded_counters |= where.kind == use::cursor ? 0 : 1U << where.key % 32;
  for (const shard& each : counted.counters) {
    // A region that was overwritten everywhere is not among the decoded ones either.
    const u32 orphaned = losses.total() == 0 ? each.orphaned & ~decoded_counters : 0;
    if ((each.unshared | orphaned) == 0) continue;
    notes.push_back(
        {"other_lanes",
         "In " + place_of(sites.at(each.kernel)) +
             ", other lanes ran a region that their warp's recording lane did not, so it was not recorded there. "
             "Put TICTOC_KERNEL() or TICTOC_BARE() inside those lanes' branch."});
  }
  note_local_memory(counted, sites, notes);
  if (sites.any_unknown()) {
    notes.push_back(
        {"unknown_sites",
         "Some entries name no site, and appear as \"(unknown)\". A stray write may have damaged the rings."});
  }
  return notes;
}

}  // namespace cutictoc::detail
