#include "host/stats/probe_effect.hpp"

#include <algorithm>

namespace cutictoc::detail {
namespace {

// The profiler measures what a pass adds to a lone warp in this build. All other costs are multiples of that, as
// build/bench/probe_cost finds them on Hopper.
constexpr double issue_part = 0.35,
                 bare_issue_part = 0.27;  // Of a pass's time, in which no other warp can use its scheduler.
constexpr double cursor_passes = 14;      // The start and the end of a cursor issue as much as this many passes.
constexpr double first_bare_passes = 3;   // A warp's first pass through a site with no cursor.
constexpr double undrawn_cursor = 0.45, undrawn_pass = 0.2, undrawn_bare_pass = 0.9;  // In passes under a cursor.
constexpr double batched_pass = 0.3;  // In passes under a cursor, as on Triton's matmul and attention tutorials.
constexpr double cold_passes = 70;    // A launch waits this long for the probe's code and state, around its warps.

/// Below this share of all issue slots, the probe is the likelier to use slots that were free.
constexpr double contended_share = 0.2;
/// Roles work for each other through queues, which hide most of a pass.
constexpr double exposed_with_roles = 0.2;
constexpr double empty_launch_ns = 2000;
constexpr double schedulers_an_sm = 4;
constexpr double most_in_probe = 0.9;

struct pass_counts {
  double recorded = 0, skipped = 0;
};

}  // namespace

void estimate_probe_effect(section& kernel, const device_info& device, double warps_a_pass, bool batched) {
  launch_totals& launches = kernel.launches;
  const double hz = device.measured_hz > 0 ? device.measured_hz : device.nominal_hz;
  const double ns = kernel.estimated_ns;
  if (launches.grid[0] == 0 || launches.durations.ns <= 0 || ns <= 0 || hz <= 0 || device.probe_cycles <= 0) return;

  pass_counts held, bare;
  double alive_ns = 0, in_regions_ns = 0;
  int roles = 0;
  for (const role_lifetime& life : kernel.lifetimes) {
    double lived_ns = life.ns;  // As far as samples were kept. A row has the totals' lifetime where they say more.
    for (const row_data& row : kernel.rows) {
      if (row.shown.role == life.role) lived_ns = std::max(lived_ns, row.totals.lifetime_ns);
    }
    alive_ns += lived_ns;
    roles += lived_ns > 0 ? 1 : 0;
  }
  for (const row_data& row : kernel.rows) {
    const bool is_bare = row.sampled.count > 0 ? 2 * row.totals.bare > row.sampled.count : alive_ns == 0;
    const auto recorded = static_cast<double>(row.passes.count);
    (is_bare ? bare : held).recorded += recorded;
    (is_bare ? bare : held).skipped += std::max(row.shown.estimated_count - recorded, 0.0);
    in_regions_ns += row.shown.estimated_total_ns;
  }
  const double pass_ns = device.probe_cycles * 1e9 / hz, bare_ns = device.bare_probe_cycles * 1e9 / hz;
  const double warps_at_once = std::max((alive_ns > 0 ? alive_ns : in_regions_ns) / ns, 1.0);
  const double schedulers = std::min(warps_at_once, schedulers_an_sm * std::max(device.sm_count, 1));

  const double exposed = roles > 1 ? exposed_with_roles : 1;
  // A kernel that is drawn has short warps, whose passes are nearly all their first.
  const double bare_passes = bare.recorded * exposed * (bare.skipped > 0 ? first_bare_passes : 1);
  const double held_passes = held.recorded * exposed * (batched ? batched_pass : 1);
  const double other_passes = (held.recorded + bare.recorded) * warps_a_pass * cursor_passes +
                              (held.skipped + bare.skipped) * warps_a_pass * undrawn_cursor +
                              held.skipped * undrawn_pass + bare.skipped * undrawn_bare_pass;
  const double issue_ns =
      (issue_part * (held_passes + other_passes) * pass_ns + bare_issue_part * bare_passes * bare_ns) / schedulers;
  const double waiting_ns =
      ((1 - issue_part) * held_passes * pass_ns + (1 - bare_issue_part) * bare_passes * bare_ns) / warps_at_once;
  const double inside_ns =
      std::min(waiting_ns + issue_ns * std::min(issue_ns / ns / contended_share, 1.0), most_in_probe * ns);

  const double count = static_cast<double>(launches.durations.count) * ns / launches.durations.ns;
  launches.probe_ns = inside_ns + count * cold_passes * pass_ns;
  launches.probed_ns = ns + count * (cold_passes * pass_ns + empty_launch_ns);
}

}  // namespace cutictoc::detail
