#include "host/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace cutictoc::detail {
namespace {

/// Returns the width of `text` in terminal columns. fmt reveals that width only by how much it pads, so the text is
/// padded to its size in bytes, which the width never exceeds.
std::size_t display_width(std::string_view text) {
  return 2 * text.size() - fmt::formatted_size("{:<{}}", text, text.size());
}

}  // namespace

std::string count_text(std::uint64_t count) {
  return count < 1000 ? fmt::to_string(count) : fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string count_text(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count_text(count), count == 1 ? one : many);
}

std::string time_text(double ns) {
  if (ns == 0) return "0 ns";
  constexpr std::array units{"ns", "µs", "ms", "s"};
  std::size_t unit = 0;
  double value = ns;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const int decimals = std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

std::string table_text(const std::vector<std::vector<std::string>>& rows) {
  constexpr std::size_t indent = 2;
  constexpr std::size_t gap = 3;
  std::vector<std::size_t> widths(1);
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 1; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]) + gap);
  }
  const std::size_t room = page_width - std::min(page_width, std::accumulate(widths.begin(), widths.end(), indent));
  for (const auto& row : rows) {
    const std::size_t width = display_width(row[0]);
    if (row.size() > 1 && width <= room) widths[0] = std::max(widths[0], width);
  }

  std::string text;
  for (const auto& row : rows) {
    text.append(indent, ' ').append(row[0]);
    if (row.size() > 1) {
      const std::size_t width = display_width(row[0]);
      if (width > widths[0]) text += '\n';
      text.append(width > widths[0] ? indent + widths[0] : widths[0] - width, ' ');
    }
    for (std::size_t i = 1; i < row.size(); ++i) text += fmt::format("{:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string paragraph(std::string_view lead, std::string_view text) {
  const std::size_t room = page_width - lead.size();
  std::string result(lead);
  while (text.size() > room) {
    std::size_t space = text.substr(0, room + 1).rfind(' ');
    if (space == std::string_view::npos) space = text.find(' ');
    if (space == std::string_view::npos) break;
    result.append(text.substr(0, space)).append("\n").append(lead.size(), ' ');
    text.remove_prefix(space + 1);
  }
  return result.append(text).append("\n");
}

}  // namespace cutictoc::detail
