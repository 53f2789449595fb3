#include "host/stats/kernels_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/base/names.hpp"
#include "host/base/text.hpp"

namespace cutictoc::detail {
namespace {

using table = std::vector<std::vector<std::string>>;

/// Tables take all of a page's lines if that shows every kernel, and otherwise leave room for the list of the others.
constexpr std::size_t page_lines = 56;
constexpr std::size_t max_listed = 12;
constexpr std::size_t max_kept_labels = 4;

bool is_estimated(const summary_row& row) { return row.estimated_count > static_cast<double>(row.duration.count); }

std::string estimated_count_text(const summary_row& row) {
  return count_text(static_cast<std::uint64_t>(std::min(row.estimated_count, 1e19)));
}

/// The figures of one row, each under its title. Every row of a table has the same titles, but a mark has no times.
class region_columns {
 public:
  explicit region_columns(const row_list& rows)
      : estimated_(any_row(rows, is_estimated)),
        percentiles_(any_row(rows, has_samples)),
        samples_(percentiles_ && (estimated_ || any_row(rows, lacks_samples))),
        lanes_(any_row(rows, [](const summary_row& row) { return row.lanes.value_or(32) < 32; })) {}

  [[nodiscard]] std::vector<std::string> titles() const {
    std::vector<std::string> all{"region"};
    for_each({}, false, [&](const char* title, const std::string& /*cell*/) { all.emplace_back(title); });
    return all;
  }

  /// Calls `put(title, cell)` for each column after the region's name.
  template <class Put>
  void for_each(const summary_row& row, bool is_mark, Put put) const {
    const statistics& s = row.duration;
    put("share", row.share ? fmt::format("{:.1f}%", 100 * *row.share) : is_mark ? "mark" : "-");
    if (samples_) put("samples", count_text(row.samples));
    put(estimated_ ? "est. count" : "count", estimated_ ? estimated_count_text(row) : count_text(s.count));
    if (lanes_) put("lanes", row.lanes ? fmt::format("{:.1f}", *row.lanes) : "-");
    if (is_mark) return;
    put("mean", time_text(s.mean_ns));
    if (percentiles_) {
      put("p50", has_samples(row) ? time_text(s.p50_ns) : "-");
      put("p99", has_samples(row) ? time_text(s.p99_ns) : "-");
    }
    put("max", time_text(s.max_ns));
    put(estimated_ ? "est. total" : "total", time_text(row.estimated_total_ns));
  }

 private:
  bool estimated_;
  bool percentiles_;
  bool samples_;
  bool lanes_;
};

std::string regions_table(const section& from, const kernel_row& kernel) {
  row_list rows;
  for (const row_data& row : from.rows) rows.push_back(&row);
  const bool has_roles = !rows.back()->shown.role.empty();  // The unnamed role sorts first.
  const std::string indent = has_roles ? "  " : "";
  const region_columns shown(rows);
  table lines{shown.titles()};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const summary_row& row = rows[i]->shown;
    if (has_roles && (i == 0 || rows[i - 1]->shown.role != row.role)) {
      lines.push_back({row.role.empty() ? "no role" : "role " + printable(row.role)});
    }
    lines.push_back({indent + printable(row.region)});
    shown.for_each(row, rows[i]->passes.is_mark,
                   [&](const char* /*title*/, const std::string& cell) { lines.back().push_back(cell); });
    if (i + 1 < rows.size() && rows[i + 1]->shown.role == row.role) continue;
    for (const role_share& rest : kernel.no_region) {
      if (rest.role == row.role) lines.push_back({indent + "(no region)", fmt::format("{:.1f}%", 100 * rest.share)});
    }
  }
  return table_text(lines);
}

std::string title(const kernel_row& kernel) {
  std::string text = kernel.name.empty() ? "(kernel unknown)" : printable(kernel.name);
  if (!kernel.label.empty()) text += ", label " + printable(kernel.label);
  if (kernel.all_labels) text += ", all labels";
  return kernel.kept_only ? text + ", kept samples only" : text;
}

std::string shape_text(std::string_view noun, const std::array<std::uint32_t, 3>& sizes) {
  if (sizes[0] == launch_totals::varies) return fmt::format("{}s vary", noun);
  const auto* end = sizes.begin() + (sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1);
  return fmt::format("{} {}", noun, fmt::join(sizes.begin(), end, "x"));
}

std::string effect_text(double effect) { return fmt::format("{:.0f}%", 100 * effect); }

std::string heading(const section& from, const kernel_row& kernel) {
  std::string text = title(kernel);
  if (kernel.launches > 0) {
    text += fmt::format(": {}{} of {}", kernel.launches_lost ? "at least " : "",
                        count_text(kernel.launches, "launch", "launches"), time_text(kernel.mean_ns));
    if (kernel.launches > 1) text += fmt::format(", {} in all", time_text(kernel.total_ns));
  } else if (kernel.launches_lost) {
    text += ": no launch was kept";
  }
  std::vector<std::string> facts;
  if (from.launches.grid[0] != 0) facts.push_back(shape_text("grid", from.launches.grid));
  if (from.launches.block[0] != 0) facts.push_back(shape_text("block", from.launches.block));
  if (kernel.registers != 0) facts.push_back(count_text(kernel.registers, "register", "registers"));
  if (kernel.occupancy > 0) facts.push_back(fmt::format("occupancy {:.0f}%", 100 * kernel.occupancy));
  if (const auto effect = kernel.probe_effect)
    facts.push_back("slowed " + (*effect < 0.01 ? "under 1%" : "about " + effect_text(*effect)) + " by the probe");
  return paragraph("  ", text) + (facts.empty() ? "" : paragraph("  ", fmt::format("{}", fmt::join(facts, ", "))));
}

std::string list_text(const std::vector<const kernel_row*>& kernels) {
  table lines{{"other kernels", "launches", "mean", "total", "probe"}};
  double rest_ns = 0;
  for (const kernel_row* kernel : kernels) {
    if (lines.size() > max_listed) {
      rest_ns += kernel->total_ns;
      continue;
    }
    const bool timed = kernel->launches > 0;
    lines.push_back({title(*kernel), count_text(kernel->launches) + (kernel->launches_lost ? "+" : ""),
                     timed ? time_text(kernel->mean_ns) : "-", timed ? time_text(kernel->total_ns) : "-",
                     kernel->probe_effect ? '+' + effect_text(*kernel->probe_effect) : "-"});
  }
  std::string text = table_text(lines);
  if (kernels.size() > max_listed) {
    text += fmt::format("  and {} more, with {} in all\n", count_text(kernels.size() - max_listed), time_text(rest_ns));
  }
  return text + "  `cutictoc report --kernel NAME` shows the regions of any of these.\n";
}

std::size_t count_lines(const std::string& text) { return std::count(text.begin(), text.end(), '\n'); }

/// Returns the text of the section at `first`, with that of the kept samples of its labels.
std::string section_text(const summary_data& data, std::size_t first, bool is_alone) {
  const kernel_row& kernel = data.kernels[first];
  const bool has_heading = data.has_kernels && !(is_alone && kernel.kernel.empty() && kernel.label.empty());
  std::string text = has_heading ? heading(data.sections[first], kernel) : "";
  std::size_t end = first + 1;
  while (end < data.kernels.size() && data.kernels[end].kept_only && data.kernels[end].kernel == kernel.kernel) ++end;
  // With one label, the table of its kept samples would repeat the exact one.
  const bool one_label = kernel.all_labels && end == first + 2;
  if (one_label && !data.kernels[first + 1].label.empty()) {
    text += paragraph("  ", "the kept launches have the label " + printable(data.kernels[first + 1].label));
  }
  if (!data.sections[first].rows.empty()) text += regions_table(data.sections[first], kernel);
  const std::size_t last = one_label ? first : std::min(end - 1, first + max_kept_labels);
  for (std::size_t i = first + 1; i <= last; ++i) {
    text += '\n' + heading(data.sections[i], data.kernels[i]);
    if (!data.sections[i].rows.empty()) text += regions_table(data.sections[i], data.kernels[i]);
  }
  if (!one_label && last + 1 < end)
    text += "  and " + count_text(end - last - 1, "label", "labels") + " with less time\n";
  return text;
}

}  // namespace

std::string kernels_text(const summary_data& data, int device) {
  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < data.kernels.size(); ++i) {
    if (data.kernels[i].device == device && !data.kernels[i].kept_only) own.push_back(i);
  }
  std::vector<std::string> tables;
  std::size_t lines = 0;
  while (tables.size() < own.size() && lines <= page_lines) {
    tables.push_back(section_text(data, own[tables.size()], own.size() == 1));
    lines += count_lines(tables.back()) + 1;
  }
  if (lines > page_lines) {
    for (; tables.size() > 1 && lines > page_lines - max_listed - 4; tables.pop_back()) {
      lines -= count_lines(tables.back()) + 1;
    }
  }
  std::vector<const kernel_row*> others;
  for (std::size_t i = tables.size(); i < own.size(); ++i) others.push_back(&data.kernels[own[i]]);
  if (!others.empty()) tables.push_back(list_text(others));
  return fmt::format("{}", fmt::join(tables, "\n"));
}

}  // namespace cutictoc::detail
