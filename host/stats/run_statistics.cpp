#include "host/stats/run_statistics.hpp"

#include <algorithm>
#include <utility>

#include "host/base/text.hpp"
#include "host/model/by_id.hpp"
#include "host/model/launch_groups.hpp"
#include "host/model/totals.hpp"

namespace cutictoc::detail {
namespace {

/// Compares launch ids, which wrap around in a long run. Every id is later than none.
bool is_later(std::uint32_t id, const std::optional<std::uint32_t>& than) {
  return !than || static_cast<std::int32_t>(id - *than) > 0;
}

std::uint32_t row_key(std::uint16_t role, std::uint16_t region) { return std::uint32_t{role} << 16 | region; }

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
  for (const launch_info& launch : part.launches) add_launch(part, launch);
  add_totals(totals_, part.totals);
  add_rows(part.sites, rows);
  nesting_.add(rows, [&](std::uint32_t id) { return group_of(find_launch(id)).kernel; });
  for (const measure_info& call : part.measures) {
    measures_.add(call);
    give_label(call.id, call.label);
  }
  while (awaiting_label_.size() > max_awaiting_label) give_label(awaiting_label_.begin()->first, "");
}

std::shared_ptr<run_statistics::group_state> run_statistics::new_group(int device, const std::string& kernel) {
  auto group = std::make_shared<group_state>();
  group->sums.device = device;
  group->sums.kernel = kernel;
  group->kernel = kernel_numbers_.at({device, kernel});
  return group;
}

std::shared_ptr<run_statistics::group_state> run_statistics::find_group(int device, const std::string& kernel,
                                                                        std::string_view label) {
  const auto [number, is_new] = kernel_numbers_.try_emplace({device, kernel}, kernels_.size());
  kernel_state& own = is_new ? kernels_.emplace_back() : kernels_[number->second];
  const std::string name(own.pooled ? "" : label);
  if (const auto found = own.labels.find(name); found != own.labels.end()) return found->second;
  auto group = new_group(device, kernel);
  own.pooled = own.labels.size() == max_labels_of_a_kernel;
  if (own.pooled) {
    for (const auto& [other, earlier] : std::exchange(own.labels, {})) join(group, *earlier);
  } else {
    group->sums.label = name;
  }
  return own.labels[group->sums.label] = group;
}

std::shared_ptr<run_statistics::group_state> run_statistics::first_group(const capture_info& part,
                                                                         const launch_info& launch) {
  if (!launch.measure || find_by_id(part.measures, *launch.measure) != nullptr) {
    return find_group(launch.device, launch.kernel, label_of(part, launch));
  }
  for (auto [each, end] = awaiting_label_.equal_range(*launch.measure); each != end; ++each) {
    if (each->second->sums.kernel == launch.kernel) return each->second;
  }
  if (kernel_numbers_.try_emplace({launch.device, launch.kernel}, kernels_.size()).second) kernels_.emplace_back();
  return awaiting_label_.emplace(*launch.measure, new_group(launch.device, launch.kernel))->second;
}

run_statistics::group_state& run_statistics::group_of(launch_state& launch) {
  while (launch.group->joined) launch.group = std::shared_ptr(launch.group->joined);
  return *launch.group;
}

void run_statistics::join(const std::shared_ptr<group_state>& into, group_state& added) {
  into->sums.launches += added.sums.launches;
  into->sums.warps += added.sums.warps;
  for (const auto& [role, ns] : added.sums.lifetimes_ns) into->sums.lifetimes_ns[role] += ns;
  for (const auto& [key, row] : added.rows) {
    row_state& sum = into->rows[key];
    sum.counts = add_row_totals{}(sum.counts, row.counts);
    sum.durations.add(row.durations);
    sum.lifetime_ns.add(row.lifetime_ns.value());
    sum.covered_ns.add(row.covered_ns.value());
    sum.undrawn_ns.add(row.undrawn_ns.value());
  }
  added = {};
  added.joined = into;
}

void run_statistics::give_label(std::uint32_t measure, std::string_view label) {
  while (const auto waiting = awaiting_label_.extract(measure)) {
    group_state& group = *waiting.mapped();
    join(find_group(group.sums.device, group.sums.kernel, label), group);
  }
}

run_statistics::launch_state& run_statistics::find_launch(std::uint32_t id) {
  if (const auto found = recent_.find(id); found != recent_.end()) return found->second;
  if (auto node = older_.extract(id)) return recent_.insert(std::move(node)).position->second;
  launch_state& added = recent_[id];
  added.is_new = is_later(id, newest_forgotten_);
  launches_ += added.is_new ? 1 : 0;
  return added;
}

run_statistics::role_in_launch& run_statistics::find_role(launch_state& launch, std::uint16_t role) {
  std::vector<role_in_launch>& roles = launch.roles;
  const auto found = std::find_if(roles.begin(), roles.end(), [&](const role_in_launch& r) { return r.role == role; });
  return found != roles.end() ? *found : roles.emplace_back(role_in_launch{role, 0, {}});
}

void run_statistics::add_launch(const capture_info& part, const launch_info& launch) {
  launch_state& state = find_launch(launch.id);
  if (!state.group) state.group = first_group(part, launch);
  group_state& group = group_of(state);
  state.weight = launch.one_block_in;
  add_draw(draws_, launch.one_block_in);

  launch_totals& sums = group.sums.launches;
  const double earlier_ns = std::max(0.0, state.end_ns - state.start_ns);
  state.start_ns = std::min(state.start_ns, launch.start_ns);
  state.end_ns = std::max(state.end_ns, launch.end_ns);
  const double ns = state.end_ns - state.start_ns;
  sums.durations += {std::exchange(state.is_new, false) ? 1U : 0U, ns - earlier_ns};
  sums.add_shape(launch);

  for (const role_time& time : launch.roles) {
    group.sums.warps += time.warps;
    const double lifetime_ns = state.weight * time.lifetime_ns;
    if (lifetime_ns <= 0) continue;
    group.sums.lifetimes_ns[time.role] += lifetime_ns;
    role_in_launch& role = find_role(state, time.role);
    role.lifetime_ns += lifetime_ns;
    for (row_in_launch& ran : role.rows) {
      row_state& row = group.rows[row_key(time.role, ran.region)];
      row.lifetime_ns.add(lifetime_ns);
      row.covered_ns.add(std::exchange(ran.pending_ns, 0));
    }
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
      launch_state& launch = find_launch(rows.launch[i]);
      if (!launch.group) launch.group = find_group(rows.device[i], "", "");
      samples = {key, &launch, &group_of(launch).rows[row_key(rows.role[i], sites[site].region)], 0, 0, 0};
    }
    const double ns = rows.duration_ns[i];
    ++samples.count;
    samples.unknown_iterations += rows.iteration[i] == unknown_iteration ? 1 : 0;
    samples.ns += ns;
    samples.row->durations.add(ns, static_cast<std::uint32_t>(samples.launch->weight));
  }
  for (std::size_t i = 0; i < open.size(); ++i) close(open[i], sites[i / ways]);
}

void run_statistics::close(const sample_run& samples, const site_info& site) {
  if (samples.row == nullptr) return;
  row_state& row = *samples.row;
  row_totals& totals = row.counts;
  totals.bare += site.bare ? samples.count : 0;
  totals.marks += site.kind == site_kind::mark ? samples.count : 0;
  totals.unknown_iterations += samples.unknown_iterations;

  launch_state& launch = *samples.launch;
  totals.undrawn_count += (launch.weight - 1) * static_cast<double>(samples.count);
  row.undrawn_ns.add((launch.weight - 1) * samples.ns);
  role_in_launch& role = find_role(launch, static_cast<std::uint16_t>(samples.key));
  auto ran =
      std::find_if(role.rows.begin(), role.rows.end(), [&](const row_in_launch& r) { return r.region == site.region; });
  if (ran == role.rows.end()) {
    ran = role.rows.insert(ran, {site.region, 0});
    row.lifetime_ns.add(role.lifetime_ns);
  }
  if (role.lifetime_ns > 0) {
    row.covered_ns.add(launch.weight * samples.ns);
  } else {
    ran->pending_ns += launch.weight * samples.ns;
  }
}

group_samples run_statistics::describe(const group_state& group) const {
  group_samples result = group.sums;
  for (const auto& [key, row] : group.rows) {
    reduced_row reduced;
    reduced.role = static_cast<std::uint16_t>(key >> 16);
    reduced.region = static_cast<std::uint16_t>(key);
    row.durations.describe(reduced);
    reduced.totals = row.counts;
    reduced.totals.lifetime_ns = row.lifetime_ns.value();
    reduced.totals.covered_ns = row.covered_ns.value();
    reduced.totals.undrawn_ns = row.undrawn_ns.value();
    const auto inner_fraction = nesting_.inner_fraction(group.kernel, reduced.role, reduced.region);
    result.rows.push_back({std::move(reduced), inner_fraction});
  }
  return result;
}

summary run_statistics::summarize(const file_info& whole) const {
  // Launches whose measure has not come count as having no label, for now.
  std::map<std::uint32_t, std::shared_ptr<group_state>> unlabelled;
  const auto add_unlabelled = [&](group_state copy) {
    std::shared_ptr<group_state>& sum = unlabelled[copy.kernel];
    if (sum) return join(sum, copy);
    sum = std::make_shared<group_state>(std::move(copy));
  };
  std::vector<group_samples> groups;
  for (const auto& [measure, group] : awaiting_label_) add_unlabelled(*group);
  for (const kernel_state& kernel : kernels_) {
    for (const auto& [label, group] : kernel.labels) {
      if (label.empty()) {
        add_unlabelled(*group);
      } else {
        groups.push_back(describe(*group));
      }
    }
  }
  for (const auto& [kernel, group] : unlabelled) groups.push_back(describe(*group));

  summary_data data = summary_of_groups(whole, groups, totals_);
  data.draws = draws_;
  data.launches = launches_;
  data.from_histograms =
      std::any_of(groups.begin(), groups.end(), [](const group_samples& group) { return !group.rows.empty(); });
  data.measures = measures_.sums();
  if (measures_.overflowed()) {
    data.notes.push_back({"many_labels", "Only the first " + count_text(max_labels) +
                                             " labels have figures of their own. The later ones count as one, \"" +
                                             measure_table::other_labels + "\"."});
  }
  return finish(std::move(data));
}

}  // namespace cutictoc::detail
