#include "host/stats/sampling_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/base/names.hpp"
#include "host/base/text.hpp"

namespace cutictoc::detail {
namespace {

constexpr std::size_t max_rules = 4;

std::string chosen_text(std::string_view noun, const std::vector<std::uint32_t>& numbers) {
  std::vector<std::string> names;
  names.reserve(numbers.size());
  for (const std::uint32_t number : numbers) names.push_back(fmt::to_string(number));
  return fmt::format("only {}{} {}", noun, numbers.size() == 1 ? "" : "s", list_names(names));
}

std::string rule_text(const sampling& rule) {
  std::vector<std::string> parts;
  if (rule.one_launch_in > 1) parts.push_back("one launch in " + count_text(rule.one_launch_in));
  if (rule.one_block_in > 1) parts.push_back("one block in " + count_text(rule.one_block_in));
  if (!rule.blocks.empty()) parts.push_back(chosen_text("block", rule.blocks));
  if (!rule.warps.empty()) parts.push_back(chosen_text("warp", rule.warps) + " of a block");
  return parts.empty() ? "everything" : fmt::format("{}", fmt::join(parts, " and "));
}

std::string draws_text(const std::vector<std::uint32_t>& draws) {
  if (draws.empty()) return "only some blocks";
  const std::string least = "one block in " + count_text(draws.front());
  return draws.size() == 1 ? least : fmt::format("from {} to one in {}", least, count_text(draws.back()));
}

}  // namespace

std::string sampling_section(const summary_data& data) {
  const std::vector<sampling>& rules = data.samplings;
  const bool unasked = std::any_of(data.sections.begin(), data.sections.end(), [](const section& each) {
    return std::any_of(each.rows.begin(), each.rows.end(), [](const row_data& row) { return row.drawn(); });
  });
  const auto any = [&](auto holds) { return std::any_of(rules.begin(), rules.end(), holds); };
  const bool drawn = any([](const sampling& rule) { return rule.weight() > 1; });
  const bool chosen = any([](const sampling& rule) { return !rule.blocks.empty() || !rule.warps.empty(); });
  if (!drawn && !chosen && !unasked) return "";

  std::string text = "\nSampling\n";
  const auto say = [&](std::string_view sentence) { text += paragraph("  - ", sentence); };
  if (unasked) {
    say(
        fmt::format("In launches of many short warps the GPU recorded {}, drawn at random, to keep the probe light. "
                    "Set sampling.one_block_in = 1 to keep every warp.",
                    draws_text(data.draws)));
    say("Shares, means and percentiles weigh each launch by its draw. The passes of blocks that recorded before the "
        "draw began are in the totals, and their samples are left out without counting as lost.");
  }
  if ((drawn || chosen) && rules.size() == 1) {
    say(fmt::format("The GPU recorded {}.", rule_text(rules.front())));
  } else if (drawn || chosen) {
    for (std::size_t i = 0; i < std::min(rules.size(), max_rules); ++i) {
      say(fmt::format("Some of the captures recorded {}.", rule_text(rules[i])));
    }
    if (rules.size() > max_rules)
      say(count_text(rules.size() - max_rules, "other rule is", "other rules are") + " not shown.");
    say("Shares and estimates weigh each capture by its sampling. Means and percentiles weigh all samples alike.");
  }
  if (chosen) say("The figures are of the chosen blocks and warps alone, and are not scaled up to the others.");
  if (drawn || unasked) {
    say("\"est.\" marks an estimate for all that ran, scaled up from the draw. The other figures, with the "
        "number of launches, in-kernel spans and losses, are of what was drawn.");
  }
  if (drawn) {
    say("The replays of a graph draw anew only if its launch is wrapped in measure or label. Otherwise each repeats "
        "the same draw.");
  }
  return text;
}

}  // namespace cutictoc::detail
