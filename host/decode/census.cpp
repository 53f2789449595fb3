#include "host/decode/census.hpp"

#include <algorithm>
#include <set>

namespace cutictoc::detail {
namespace {

/// Only a stray write makes a sample of seconds that is longer than the longest pass in the totals.
bool is_damaged(const census& counted, const decoded& found) {
  return counted.damaged || found.damaged ||
         (counted.longest_pass && high(found.longest_pass) != 0 && found.longest_pass > *counted.longest_pass);
}

/// The most passes that one warp is known to have run. A ring that keeps the first has no tallies once it is full.
u64 most_passes_a_warp(const census& counted, const decoded& found) {
  u64 warps = 0;
  for (const auto& [key, sums] : counted.totals) warps += counts_lifetime(key) ? sums.lifetime.warps : 0;
  return std::max(found.longest_visit, warps == 0 ? 0 : counted.ran / warps);
}

/// Every pass is in the totals, so the passes that have no sample are the losses.
loss_info count_losses(const census& counted, const raw_facts& facts, const decoded& found, u64 kept, bool damaged) {
  loss_info losses;
  losses.exact =
      counted.exact && !damaged && counted.abandoned == 0 && found.moved_warps == 0 && counted.totals.count(0) == 0;
  const u64 lost = counted.ran - std::min(counted.ran, kept + found.undrawn);
  // Where every ring had room, the rest ran while a collect held the rings.
  losses.overflowed = counted.needed_bytes != 0 || damaged ? lost : std::min(lost, found.capped);
  // The totals can have passes that a warp ran before it moved. Those had a ring.
  losses.no_ring = found.moved_warps != 0 ? 0 : lost - losses.overflowed;
  if (losses.overflowed == 0 || damaged) return losses;
  losses.needed_bytes = counted.needed_bytes;
  if (facts.regions_per_warp != 0)
    losses.needed_regions_per_warp = std::max<u64>(most_passes_a_warp(counted, found), facts.regions_per_warp);
  return losses;
}

std::string place_of(const site& where) {
  return text_of(where.function) + " (" + text_of(where.file) + ":" + std::to_string(where.line) + ")";
}

void note_local_memory(const census& counted, site_directory& sites, std::vector<note>& notes) {
  std::set<std::pair<std::string, u64>> named;  // Each role and each bare site of a kernel remarks on it.
  for (const u64 frame : counted.frames) {
    const site& where = sites.at(frame >> frame_bits << 8);
    const u64 bytes = low_bits(frame, frame_bits) * 8;
    if (!named.emplace(text_of(where.function) + text_of(where.file), bytes).second) continue;
    notes.push_back({"local_memory",
                     "In " + place_of(where) + ", the kernel uses " + std::to_string(bytes) +
                         " bytes of local memory a thread. If the probes made it spill, its times are not those of the "
                         "plain kernel. `cutictoc check --baseline` tells, or for pasted probes `Profiler.kernels`. "
                         "Fewer regions need fewer registers."});
  }
}

std::vector<note> write_notes(const raw_facts& facts, const census& counted, const decoded& found,
                              site_directory& sites, bool damaged) {
  std::vector<note> notes;
  if (damaged) {
    notes.push_back({"damaged_rings",
                     "The profiler's buffer holds what no probe can have written, so samples may be wrong or missing. "
                     "Look for a stray write in a kernel, as compute-sanitizer does."});
  }
  if (found.model != facts.model) {
    notes.push_back({"nominal_fallback",
                     "The kernels were too short to measure the clock rate with a timer that steps by " +
                         std::to_string(static_cast<int>(found.step_ns)) + " ns, so times use the nominal rate."});
  }
  if (found.pauses != 0) {
    notes.push_back({"clock_pause",
                     "An SM's cycle counter stood still, as when another process has the GPU. The missing time may be "
                     "counted in the wrong region."});
  }
  if (counted.abandoned != 0) {
    notes.push_back({"abandoned_rings", std::to_string(counted.abandoned) +
                                            " warp(s) left through an exit instruction, or a trap, under "
                                            "TICTOC_KERNEL(). Their last passes are in no total; use return."});
  }
  if (found.moved_warps != 0) {
    notes.push_back({"moved_warps", std::to_string(found.moved_warps) +
                                        " warp(s) resumed on another SM, whose cycle counter differs, so their "
                                        "samples are left out, and the totals have none of their later passes."});
  }
  if (counted.totals.count(0) != 0) {
    notes.push_back(
        {"totals_full",
         "The table of totals is full, so some regions are counted from their samples alone. It has room for about " +
             std::to_string(hashed_rows) + " sites."});
  }
  if (found.without_label.elsewhere != 0) {
    notes.push_back({"other_stream",
                     "A kernel that was launched during a measure ran in another stream, so it has no label, and the "
                     "measure's time leaves it out. Give the measure the kernel's stream, unless the launch was "
                     "another thread's."});
  }
  if (found.without_label.ambiguous != 0) {
    notes.push_back({"ambiguous_labels",
                     "Some launches have no label, because they ran during a measure that may not be their own. A "
                     "label that is captured inside a graph is always known."});
  }
  note_local_memory(counted, sites, notes);
  if (sites.any_unknown()) {
    notes.push_back(
        {"unknown_sites",
         "Some records name no site, and appear as \"(unknown)\". A stray write may have damaged the rings."});
  }
  return notes;
}

}  // namespace

void account_for(const census& counted, const raw_facts& facts, const decoded& found, site_directory& sites,
                 device_info device, capture_data& part) {
  device.model = found.model;
  device.measured_hz = found.measured_hz;
  device.fit_error_ns = found.fit_error_ns;
  device.timer_step_ns = found.step_ns;
  const named_totals totals = name_totals(counted.totals, facts, found, sites);
  const bool damaged = totals.damaged || is_damaged(counted, found);
  device.losses = count_losses(counted, facts, found, part.samples.view.size, damaged);
  part.info.devices = {std::move(device)};
  part.info.totals = totals.kernels;
  part.info.notes = write_notes(facts, counted, found, sites, damaged);
  sites.names().describe(part.info);
}

}  // namespace cutictoc::detail
