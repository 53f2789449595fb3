#include "host/stats/running_warps_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "host/base/names.hpp"
#include "host/base/text.hpp"
#include "host/model/by_id.hpp"
#include "host/model/kernel_names.hpp"
#include "host/model/notes.hpp"

namespace cutictoc::detail {
namespace {

using warp_list = std::vector<const running_warp*>;
using block_set = std::set<std::pair<std::uint32_t, std::uint32_t>>;  // Launch and block.

constexpr std::size_t max_places = 12;
constexpr std::size_t max_listed = 4;

/// Warps that have all been in a region for this long are said to wait there.
constexpr double waiting_ns = 1e6;

block_set blocks_of(const warp_list& warps) {
  block_set blocks;
  for (const running_warp* warp : warps) blocks.emplace(warp->launch, warp->block);
  return blocks;
}

std::string list_numbers(std::string_view noun, const std::vector<std::uint32_t>& numbers) {
  return fmt::format("{}{} {}", noun, numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", "));
}

/// Lists `blocks` if they are few, or else the rest of `all` if those are few. Returns nothing otherwise.
std::string which_blocks(const block_set& blocks, const block_set& all) {
  const bool few = blocks.size() <= max_listed;
  if (!few && (blocks.size() == all.size() || all.size() - blocks.size() > max_listed)) return "";
  std::vector<std::uint32_t> numbers;
  for (const auto& block : all) {
    if ((blocks.count(block) != 0) == few) numbers.push_back(block.second);
  }
  return (few ? "; " : "; all but ") + list_numbers("block", numbers);
}

std::string site_text(const file_info& info, const site_info& site) {
  std::string name = '`' + printable(info.regions[site.region]) + '`';
  if (site.file.empty()) return name;
  return fmt::format("{} at {}:{}", name, printable(site.file.substr(site.file.rfind('/') + 1)), site.line);
}

/// Says what the warps at one place are doing, as the end of a sentence. `many` makes the verb plural.
std::string activity_text(const file_info& info, const warp_list& warps, bool many) {
  const auto [least, most] = std::minmax_element(
      warps.begin(), warps.end(), [](const running_warp* a, const running_warp* b) { return a->for_ns < b->for_ns; });
  std::string time = time_text((*most)->for_ns);
  if ((*least)->for_ns < 0.95 * (*most)->for_ns) time = time_text((*least)->for_ns) + " to " + time;

  const running_warp& first = *warps.front();
  if (first.batched) return fmt::format("began {} ago; only a profiler with a watchdog can tell the place", time);
  if (!first.site) return fmt::format("began {} ago and {} closed no region", time, many ? "have" : "has");
  const std::string site = site_text(info, info.sites[*first.site]);
  if (!first.inside) return fmt::format("last closed {}, {} ago", site, time);
  const char* verb = !many ? "is" : (*least)->for_ns >= waiting_ns ? "wait" : "are";
  return fmt::format("{} in {} for {}", verb, site, time);
}

std::string place_line(const file_info& info, const warp_list& warps, const block_set& all) {
  const running_warp& first = *warps.front();
  const std::string role = printable(info.roles[first.role]);
  const block_set blocks = blocks_of(warps);
  std::string which = count_text(warps.size(), "warp", "warps");
  if (blocks.size() > 1) {
    return fmt::format("{} blocks {} ({}{}{})", count_text(blocks.size()), activity_text(info, warps, true),
                       role.empty() ? "" : role + ", ", which, which_blocks(blocks, all));
  }
  if (warps.size() <= max_listed) {
    std::vector<std::uint32_t> numbers;
    for (const running_warp* warp : warps) numbers.push_back(warp->warp);
    which = list_numbers("warp", numbers);
  }
  return fmt::format("block {}{} {} ({} on SM {})", first.block, role.empty() ? "" : "'s " + role,
                     activity_text(info, warps, false), which, first.sm);
}

std::optional<int> rank_of(const file_info& info, const running_warp& warp) {
  return info.ranks.empty() ? info.rank : info.ranks[owner(info.ranks, &rank_info::first_launch, warp.launch)].rank;
}

std::string heading(const file_info& info, std::string_view kernel, const warp_list& warps, std::size_t blocks) {
  const std::uint32_t launch = warps.front()->launch;
  const auto& notes =
      info.ranks.empty() ? info.notes : info.ranks[owner(info.ranks, &rank_info::first_launch, launch)].notes;
  const bool crashed = count_notes(notes, "crashed") > 0;
  const std::optional<int> rank = rank_of(info, *warps.front());
  return fmt::format("{} on GPU {}{}: {} in {}{}\n", crashed ? "Running at the crash" : "Still running",
                     warps.front()->device, rank ? fmt::format(" of rank {}", *rank) : "",
                     count_text(warps.size(), "warp", "warps"), count_text(blocks, "block", "blocks"),
                     kernel.empty() ? "" : " of " + printable(kernel));
}

std::string kernel_section(const file_info& info, std::string_view kernel, const warp_list& warps) {
  std::map<std::tuple<std::uint16_t, std::optional<std::uint16_t>, bool>, warp_list> by_place;
  for (const running_warp* warp : warps) by_place[{warp->role, warp->site, warp->inside}].push_back(warp);
  std::vector<const warp_list*> places;
  places.reserve(by_place.size());
  for (const auto& [place, there] : by_place) places.push_back(&there);
  std::stable_sort(places.begin(), places.end(), [](const auto* a, const auto* b) { return a->size() > b->size(); });

  const block_set all = blocks_of(warps);
  std::string text = heading(info, kernel, warps, all.size());
  // The largest groups show the symptom and the smallest the cause, so a long list leaves out the middle.
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i == max_places / 2 && places.size() > max_places + 1) {
      text +=
          fmt::format("  - and {} places between these in number of warps\n", count_text(places.size() - max_places));
      i += places.size() - max_places;
    }
    text += paragraph("  - ", place_line(info, *places[i], all));
  }
  if (std::none_of(warps.begin(), warps.end(), [](const running_warp* warp) { return warp->inside; })) {
    text += "  To see the region that each warp is in, compile with -DCUTICTOC_OPEN_REGIONS.\n";
  }
  return text;
}

}  // namespace

std::vector<std::string> running_sections(const file_info& info) {
  std::map<std::tuple<std::optional<int>, int, std::string_view>, warp_list> by_kernel;
  for (const running_warp& warp : info.running) {
    const launch_info* const launch = find_by_id(info.launches, warp.launch);
    by_kernel[{rank_of(info, warp), warp.device, launch != nullptr ? std::string_view(launch->kernel) : ""}].push_back(
        &warp);
  }
  std::vector<std::string> sections;
  sections.reserve(by_kernel.size());
  std::vector<std::string> kernels;
  kernels.reserve(by_kernel.size());
  for (const auto& [where, warps] : by_kernel) kernels.emplace_back(std::get<2>(where));
  const auto names = short_kernel_names(kernels);
  for (const auto& [where, warps] : by_kernel) {
    sections.push_back(kernel_section(info, names.at(std::string(std::get<2>(where))), warps));
  }
  return sections;
}

}  // namespace cutictoc::detail
