#include "host/stats/joined_rows.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>

#include "host/model/kernel_names.hpp"
#include "host/model/totals.hpp"
#include "host/stats/probe_effect.hpp"

namespace cutictoc::detail {
namespace {

/// No SM holds more warps at once.
constexpr double warps_of_an_sm = 64;

struct group_row {
  const group_samples* group;
  const sampled_row* row;
};

/// What a capture knows of one region, as the warps of one role ran it in one kernel.
struct sources {
  std::vector<group_row> rows;
  std::uint64_t samples = 0;
  std::uint64_t bare = 0;
  region_total totals;
  double lifetime_ns = 0;  ///< Of the kernels whose totals have the region.
  double covered_ns = 0;   ///< The region's time in those of them that have a lifetime.

  void add(const sources& other) {
    rows.insert(rows.end(), other.rows.begin(), other.rows.end());
    samples += other.samples;
    bare += other.bare;
    add_passes(totals, other.totals);
    lifetime_ns += other.lifetime_ns;
    covered_ns += other.covered_ns;
  }

  [[nodiscard]] bool drawn() const { return totals.estimated_count != static_cast<double>(totals.count); }
};

using row_key = std::tuple<int, std::uint16_t, std::uint16_t>;  // The device, the role and the region.
using by_kernel = std::map<std::string_view, sources>;
using kernel_key = std::pair<int, std::string_view>;

/// What a capture knows of one kernel on one device, under all its labels.
struct kernel_facts {
  std::vector<const group_samples*> groups;
  std::vector<const kernel_total*> totals;
  double listed_warps = 0;
  double samples = 0;
  double warps = 0, passes = 0, estimated_passes = 0;  ///< By the totals.
  bool drawn = false;
  bool lacks_samples = false;
};

class joiner {
 public:
  joiner(const file_info& info, const std::vector<group_samples>& groups, const std::vector<kernel_total>& totals)
      : info_(&info) {
    for (const site_info& site : info.sites) {
      if (site.batched) batched_.insert(site.function);
    }
    gather(groups, totals);
    for (auto& [keys, kernels] : sources_) {
      place_stray_totals(keys, kernels, true);
      place_stray_totals(keys, kernels, false);
    }
    find_losses(groups);
  }

  std::vector<section> sections() {
    for (const auto& [key, kernel] : kernels_) add_launches(key, kernel);
    for (const auto& [keys, kernels] : sources_) {
      for (const auto& [kernel, from] : kernels) add_rows(keys, kernel, from);
    }
    std::vector<section> all;
    for (auto& [key, each] : sections_) {
      const auto lacks_totals = [](const row_data& row) { return !row.has_totals; };
      // Regions with no cursor may have left this kernel for the section with no name.
      const bool gave_rows =
          sections_.count({each.device, std::get<1>(key), std::get<2>(key), true}) != 0 && !each.all_labels;
      each.has_gaps =
          info_->thinned || gave_rows ||
          (lost_samples_.count(each.device) != 0 && std::any_of(each.rows.begin(), each.rows.end(), lacks_totals));
      add_probe_effect(each);
      if (!each.rows.empty() || (!each.kept_only && each.launches.durations.count > 0)) all.push_back(std::move(each));
    }
    return all;
  }

 private:
  void gather(const std::vector<group_samples>& groups, const std::vector<kernel_total>& totals) {
    for (const group_samples& group : groups) {
      kernel_facts& kernel = kernels_[{group.device, group.kernel}];
      kernel.groups.push_back(&group);
      kernel.listed_warps += static_cast<double>(group.warps);
      for (const sampled_row& row : group.rows) {
        kernel.samples += static_cast<double>(row.reduced.duration.count);
        sources& from = sources_[{group.device, row.reduced.role, row.reduced.region}][group.kernel];
        from.rows.push_back({&group, &row});
        from.samples += row.reduced.duration.count;
        from.bare += group.device == cpu_device ? 0 : row.reduced.totals.bare;
      }
    }
    for (const kernel_total& total : totals) {
      kernel_facts& kernel = kernels_[{total.device, total.kernel}];
      kernel.totals.push_back(&total);
      kernel.warps += static_cast<double>(total.warps);
      for (const region_total& region : total.regions) {
        if (region.count == 0) continue;
        kernel.passes += static_cast<double>(region.count);
        kernel.estimated_passes += region.estimated_count;
        sources& from = sources_[{total.device, total.role, region.region}][total.kernel];
        add_passes(from.totals, region);
        kernel.drawn = kernel.drawn || from.drawn();
        if (total.estimated_lifetime_ns <= 0) continue;
        from.lifetime_ns += total.estimated_lifetime_ns;
        from.covered_ns += region.estimated_total_ns;
      }
    }
  }

  [[nodiscard]] bool is_bare_in_one_function(std::uint16_t region) const {
    std::set<std::string_view> functions;
    for (const site_info& site : info_->sites) {
      if (site.bare && site.region == region) functions.insert(site.function);
    }
    return functions.size() <= 1;
  }

  /// Some totals are not under the name of the launch that ran them: those of `bare` regions have no name, and those of
  /// a cursor in a called function may have that function's. They go to the kernel whose samples they explain. If that
  /// could be several kernels, the totals and those kernels' samples form one entry with no name.
  void place_stray_totals(const row_key& keys, by_kernel& kernels, bool bare) const {
    std::vector<std::string_view> strays, claimants;
    sources joined;
    for (const auto& [name, from] : kernels) {
      const bool is_stray =
          from.samples == 0 && name.empty() == bare && (bare || kernels_.at({std::get<0>(keys), name}).groups.empty());
      const bool claims =
          !name.empty() && (!bare || from.bare > 0) && from.samples - (bare ? 0 : from.bare) > from.totals.count;
      if (!is_stray && !claims) continue;
      joined.add(from);
      (is_stray ? strays : claimants).push_back(name);
    }
    if (strays.empty() || claimants.empty()) return;
    const bool is_sure = joined.samples >= joined.totals.count ||
                         (bare ? is_bare_in_one_function(std::get<2>(keys)) : strays.size() == 1);
    for (const auto* names : {&strays, &claimants}) {
      for (const std::string_view name : *names) kernels.erase(name);
    }
    kernels[claimants.size() == 1 && is_sure ? claimants[0] : ""].add(joined);
  }

  /// A draw leaves out the first wave's surplus samples, and the other samples still stand for all passes.
  [[nodiscard]] bool samples_suffice(int device, const sources& from) const {
    return from.samples >= from.totals.count || (from.drawn() && from.samples > 0 && lost_samples_.count(device) == 0);
  }

  void find_losses(const std::vector<group_samples>& groups) {
    for (const device_info& device : info_->devices) {
      if (device.losses.total() > 0) lost_samples_.insert(device.id);
    }
    lost_time_ = lost_samples_;
    std::map<int, double> unlisted_warps;
    for (const auto& [key, kernel] : kernels_) unlisted_warps[key.first] += kernel.warps - kernel.listed_warps;
    for (const auto& [device, warps] : unlisted_warps) {
      if (warps > 0 && device != cpu_device && !groups.empty()) lost_time_.insert(device);
    }
    for (const auto& [keys, kernels] : sources_) {
      const int device = std::get<0>(keys);
      for (const auto& [name, from] : kernels) {
        if (from.totals.count > from.samples) lost_time_.insert(device);
        if (!samples_suffice(device, from)) kernels_[{device, name}].lacks_samples = true;
      }
    }
  }

  [[nodiscard]] bool lost_launches(int device, const kernel_facts& kernel) const {
    if (kernel.warps == 0) return kernel.lacks_samples && !kernel.groups.empty() && lost_samples_.count(device) != 0;
    return kernel.warps > kernel.listed_warps &&
           (lost_samples_.count(device) != 0 || (kernel.samples == 0 && !kernel.drawn));
  }

  /// Whether the kernel's totals may cover launches of several labels, and its samples cannot stand in for them.
  [[nodiscard]] bool is_pooled(int device, const kernel_facts& kernel) const {
    const bool lost = lost_launches(device, kernel);
    if (kernel.groups.size() <= 1) return lost && !kernel.groups.empty() && !kernel.groups[0]->label.empty();
    // The lifetime of a warp's second cursor is only in the totals.
    return lost || kernel.lacks_samples ||
           (kernel.warps > kernel.listed_warps && !kernel.drawn && device != cpu_device);
  }

  [[nodiscard]] double weight(int device) const { return device == cpu_device ? 1 : info_->sampling.weight(); }

  section& section_of(int device, std::string_view kernel, std::string_view label, bool kept_only) {
    const auto [place, is_new] = sections_.try_emplace({device, kernel, label, kept_only});
    section& found = place->second;
    if (is_new) {
      found.device = device;
      found.kernel = kernel;
      found.label = label;
      found.kept_only = kept_only;
    }
    return found;
  }

  /// Returns the section that takes a kernel's totals, if it is pooled or has at most one group.
  section& whole_section(int device, std::string_view name) {
    const kernel_facts& kernel = kernels_[{device, name}];
    const bool has_label = !kernel.groups.empty() && !is_pooled(device, kernel);
    return section_of(device, name, has_label ? std::string_view(kernel.groups[0]->label) : "", false);
  }

  void add_group(section& into, const group_samples& group) const {
    section added;
    added.launches = group.launches;
    added.estimated_ns = group.launches.durations.ns;
    for (const auto& [role, ns] : group.lifetimes_ns) {
      added.lifetimes.push_back({info_->roles[role], ns * weight(group.device)});
    }
    join_sections(into, added);
  }

  void add_probe_effect(section& into) const {
    const auto device = std::find_if(info_->devices.begin(), info_->devices.end(),
                                     [&](const device_info& each) { return each.id == into.device; });
    const auto kernel = kernels_.find({into.device, into.kernel});
    if (info_->thinned || into.kept_only || device == info_->devices.end() || kernel == kernels_.end()) return;
    const kernel_facts& facts = kernel->second;
    const bool by_totals = facts.passes > 0;
    const double passes = by_totals ? facts.passes : facts.samples;
    const bool batched = !batched_.empty() && batched_.count(plain_kernel_name(into.kernel)) != 0;
    estimate_probe_effect(into, *device, (by_totals ? facts.warps : facts.listed_warps) / std::max(passes, 1.0),
                          batched);
  }

  void add_launches(const kernel_key& key, const kernel_facts& kernel) {
    const auto [device, name] = key;
    const bool pooled = is_pooled(device, kernel);
    for (const group_samples* group : kernel.groups) {
      section& own = section_of(device, name, group->label, pooled);
      add_group(own, *group);
      own.launches_lost = lost_launches(device, kernel);
      if (pooled) add_group(whole_section(device, name), *group);
    }
    if (kernel.groups.size() != 1 && !pooled) return;
    complete(whole_section(device, name), kernel);
  }

  /// A launch that lost some of its warps is still listed, so its grid tells better how many warps it stands for.
  static double launches_a_listed_one(const section& whole, const kernel_facts& kernel) {
    const double by_kept_warps = kernel.warps / kernel.listed_warps;
    if (whole.launches.warps == 0 || kernel.passes == 0) return by_kept_warps;
    const double warps_that_ran = kernel.warps * kernel.estimated_passes / kernel.passes;
    return std::min(by_kept_warps, std::max(warps_that_ran / whole.launches.warps, 1.0));
  }

  /// Adds what the totals know of the launches, to a section that covers all of a kernel.
  void complete(section& whole, const kernel_facts& kernel) const {
    whole.all_labels = is_pooled(whole.device, kernel);
    whole.launches_lost = lost_launches(whole.device, kernel);
    if (whole.launches_lost && kernel.listed_warps > 0) whole.estimated_ns *= launches_a_listed_one(whole, kernel);
    section unlisted;
    double lifetime_ns = 0;
    for (const kernel_total* total : kernel.totals) {
      unlisted.lifetimes.push_back({info_->roles[total->role], 0});
      lifetime_ns += total->estimated_lifetime_ns;
    }
    join_sections(whole, unlisted);
    if (kernel.groups.empty() && kernel.warps > 0) {
      const auto own = std::find_if(info_->devices.begin(), info_->devices.end(),
                                    [&](const device_info& device) { return device.id == whole.device; });
      const int sms = own == info_->devices.end() ? 1 : std::max(own->sm_count, 1);
      whole.estimated_ns = lifetime_ns / std::min(kernel.warps, warps_of_an_sm * sms);
    }
  }

  [[nodiscard]] row_data empty_row(const row_key& keys) const {
    row_data row;
    row.shown.role = info_->roles[std::get<1>(keys)];
    row.shown.region = info_->regions[std::get<2>(keys)];
    return row;
  }

  [[nodiscard]] row_data row_of_samples(const row_key& keys, const sampled_row& samples) const {
    const reduced_row& from = samples.reduced;
    const statistics& s = from.duration;
    const double scale = weight(std::get<0>(keys));
    row_data row = empty_row(keys);
    row.sampled = s;
    row.totals = from.totals;
    row.totals.lifetime_ns *= scale;
    row.totals.covered_ns *= scale;
    row.histogram = from.histogram;
    row.inner_fraction = samples.inner_fraction;
    row.passes = {from.region,
                  from.totals.marks == s.count,
                  s.count,
                  s.sum_ns,
                  s.max_ns,
                  0,
                  static_cast<double>(s.count) + from.totals.undrawn_count,
                  s.sum_ns + from.totals.undrawn_ns};
    row.shown.estimated_count = scale * row.passes.estimated_count;
    row.shown.estimated_total_ns = scale * row.passes.estimated_total_ns;
    return row;
  }

  [[nodiscard]] row_data row_with_totals(const row_key& keys, const sources& from) const {
    const int device = std::get<0>(keys);
    row_data row = empty_row(keys);
    for (const group_row& each : from.rows) join_rows(row, row_of_samples(keys, *each.row));
    row.has_totals = from.totals.count >= from.samples;
    const bool totals_say_more = from.totals.count > from.samples || from.drawn();
    if (totals_say_more) {
      row.passes = from.totals;
      row.shown.estimated_count = weight(device) * row.passes.estimated_count;
      row.shown.estimated_total_ns = weight(device) * row.passes.estimated_total_ns;
    }
    row.passes.lanes = from.totals.lanes;
    row.passes_with_lanes = from.totals.lanes > 0 ? from.totals.count : 0;
    if (from.lifetime_ns > 0 && (totals_say_more || (row.has_totals && lost_time_.count(device) != 0))) {
      row.totals.lifetime_ns = weight(device) * from.lifetime_ns;
      row.totals.covered_ns = weight(device) * from.covered_ns;
    }
    return row;
  }

  void add_rows(const row_key& keys, std::string_view name, const sources& from) {
    const int device = std::get<0>(keys);
    const kernel_facts& kernel = kernels_[{device, name}];
    const auto is_own = [&](const group_row& each) { return each.group->kernel == name; };
    const bool one_kernel = std::all_of(from.rows.begin(), from.rows.end(), is_own);
    const bool pooled = one_kernel ? is_pooled(device, kernel) : !samples_suffice(device, from);
    const bool whole = pooled || (one_kernel && kernel.groups.size() <= 1);
    if (whole) {
      section& into = whole_section(device, name);
      if (into.rows.empty() && kernel.groups.empty()) complete(into, kernel);
      into.rows.push_back(row_with_totals(keys, from));
      if (!pooled) return;
    }
    for (const auto& [group, samples] : from.rows) {
      row_data row = row_of_samples(keys, *samples);
      row.has_totals = !pooled && from.totals.count >= from.samples;
      // The totals' lanes are a mean over all labels, which holds for each only if no pass can differ from it.
      const std::uint64_t lanes = from.totals.lanes, passes = from.totals.count;
      if (lanes > 0 && !pooled && (from.rows.size() == 1 || lanes == passes || lanes == 32 * passes)) {
        row.passes.lanes = lanes;
        row.passes_with_lanes = passes;
      }
      const bool joins_pool = !pooled && is_pooled(device, kernels_[{device, group->kernel}]);
      section& own = section_of(device, group->kernel, group->label, pooled || joins_pool);
      if (pooled && own.launches.durations.count == 0) add_group(own, *group);
      if (joins_pool) {
        section added;
        added.rows = {row};
        join_sections(whole_section(device, group->kernel), added);
      }
      own.rows.push_back(std::move(row));
    }
  }

  const file_info* info_;
  std::set<std::string> batched_;  // The functions whose probes record in batches.
  std::map<row_key, by_kernel> sources_;
  std::map<kernel_key, kernel_facts> kernels_;
  std::set<int> lost_samples_;
  /// The devices whose launches list less time than their warps lived. Samples were lost there, or a warp held a second
  /// cursor, whose lifetime is only in the totals.
  std::set<int> lost_time_;
  std::map<std::tuple<int, std::string_view, std::string_view, bool>, section> sections_;
};

}  // namespace

std::vector<section> join_samples_and_totals(const file_info& info, const std::vector<group_samples>& groups,
                                             const std::vector<kernel_total>& totals) {
  return joiner(info, groups, totals).sections();
}

}  // namespace cutictoc::detail
