#include "host/stats/run_statistics.hpp"

#include <algorithm>
#include <utility>

#include "host/base/text.hpp"
#include "host/model/totals.hpp"

namespace cutictoc::detail {
namespace {

/// Compares launch ids, which wrap around in a long run. Every id is later than none.
bool is_later(std::uint32_t id, const std::optional<std::uint32_t>& than) {
  return !than || static_cast<std::int32_t>(id - *than) > 0;
}

}  // namespace

run_statistics::run_statistics(std::size_t remembered_launches) : remembered_launches_(remembered_launches) {}

void run_statistics::add(const capture_info& part, const columns& rows) {
  if (recent_.size() > remembered_launches_) {
    for (const auto& [id, state] : older_) {
      if (is_later(id, newest_forgotten_)) newest_forgotten_ = id;
    }
    older_.clear();
    older_.swap(recent_);
  }
  for (const launch_info& launch : part.launches) {
    launch_state& state = find_launch(launch.id);
    state.weight = launch.one_block_in;
    add_draw(draws_, launch.one_block_in);
    for (const role_time& time : launch.roles)
      add_lifetime(find_role(state, time.role), state.weight * time.lifetime_ns);
  }
  add_totals(totals_, part.totals);
  add_rows(part.sites, rows);
  for (const measure_info& call : part.measures) measures_.add(call);
}

run_statistics::row_state& run_statistics::find_row(int device, std::uint16_t role, std::uint16_t region) {
  const std::uint64_t key = std::uint64_t{static_cast<std::uint8_t>(device)} << 32 | std::uint64_t{role} << 16 | region;
  row_state& row = rows_[key];
  row.identity.device = device;
  row.identity.role = role;
  row.identity.region = region;
  return row;
}

run_statistics::launch_state& run_statistics::find_launch(std::uint32_t id) {
  if (const auto found = recent_.find(id); found != recent_.end()) return found->second;
  if (auto node = older_.extract(id)) return recent_.insert(std::move(node)).position->second;
  if (is_later(id, newest_forgotten_)) ++launches_;
  return recent_[id];
}

run_statistics::role_in_launch& run_statistics::find_role(launch_state& launch, std::uint16_t role) {
  std::vector<role_in_launch>& roles = launch.roles;
  const auto found = std::find_if(roles.begin(), roles.end(), [&](const role_in_launch& r) { return r.role == role; });
  return found != roles.end() ? *found : roles.emplace_back(role_in_launch{role, 0, {}});
}

void run_statistics::add_lifetime(role_in_launch& role, double lifetime_ns) {
  if (lifetime_ns <= 0) return;
  role.lifetime_ns += lifetime_ns;
  for (row_in_launch& ran : role.rows) {
    ran.row->lifetime_ns.add(lifetime_ns);
    ran.row->covered_ns.add(std::exchange(ran.pending_ns, 0));
  }
}

void run_statistics::add_rows(const std::vector<site_info>& sites, const columns& rows) {
  // The rows interleave the warps of a few roles, so each site keeps several runs open, chosen by role.
  constexpr std::size_t ways = 4;
  std::vector<sample_run> open(rows.size == 0 ? 0 : ways * sites.size());
  for (std::size_t i = 0; i < rows.size; ++i) {
    const std::uint16_t site = rows.site[i];
    const std::uint64_t key =
        std::uint64_t{static_cast<std::uint8_t>(rows.device[i])} << 48 | launch_and_role(rows.launch[i], rows.role[i]);
    sample_run& samples = open[ways * site + rows.role[i] % ways];
    if (samples.key != key) {
      close(samples, sites[site]);
      samples = {key, &find_row(rows.device[i], rows.role[i], sites[site].region), 0, 0, 0};
    }
    const double ns = rows.duration_ns[i];
    ++samples.count;
    samples.unknown_iterations += rows.iteration[i] == unknown_iteration ? 1 : 0;
    samples.ns += ns;
    samples.row->durations.add(ns);
  }
  for (std::size_t i = 0; i < open.size(); ++i) close(open[i], sites[i / ways]);
}

void run_statistics::close(const sample_run& samples, const site_info& site) {
  if (samples.row == nullptr) return;
  row_state& row = *samples.row;
  row_totals& totals = row.identity.totals;
  totals.bare += site.bare ? samples.count : 0;
  totals.marks += site.kind == site_kind::mark ? samples.count : 0;
  totals.unknown_iterations += samples.unknown_iterations;

  launch_state& launch = find_launch(static_cast<std::uint32_t>(samples.key >> 16));
  totals.undrawn_count += (launch.weight - 1) * static_cast<double>(samples.count);
  row.undrawn_ns.add((launch.weight - 1) * samples.ns);
  role_in_launch& role = find_role(launch, row.identity.role);
  auto ran = std::find_if(role.rows.begin(), role.rows.end(), [&](const row_in_launch& r) { return r.row == &row; });
  if (ran == role.rows.end()) {
    ran = role.rows.insert(ran, {&row, 0});
    row.lifetime_ns.add(role.lifetime_ns);
  }
  if (role.lifetime_ns > 0) {
    row.covered_ns.add(launch.weight * samples.ns);
  } else {
    ran->pending_ns += launch.weight * samples.ns;
  }
}

summary run_statistics::summarize(const file_info& whole) const {
  summary_rows reduced;
  for (const auto& [key, row] : rows_) {
    reduced_row& result = reduced.emplace_back(row.identity);
    row.durations.describe(result);
    result.totals.lifetime_ns = row.lifetime_ns.value();
    result.totals.covered_ns = row.covered_ns.value();
    result.totals.undrawn_ns = row.undrawn_ns.value();
  }
  summary_data data = summary_of_rows(whole, reduced, totals_);
  data.draws = draws_;
  data.launches = launches_;
  data.from_histograms = !reduced.empty();
  data.measures = measures_.sums();
  if (measures_.overflowed()) {
    data.notes.push_back({"many_labels", "Only the first " + count_text(max_labels) +
                                             " labels have figures of their own. The later ones count as one, \"" +
                                             measure_table::other_labels + "\"."});
  }
  return finish(std::move(data));
}

}  // namespace cutictoc::detail
