// Numbers, tables and paragraphs as plain text, the same in every locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cutictoc::detail {

inline constexpr std::size_t page_width = 110;

/// Formats a count with commas: "1,234,567".
std::string count_text(std::uint64_t count);

/// Formats a count with its noun: "1 launch", "2,000 launches".
std::string count_text(std::uint64_t count, std::string_view one, std::string_view many);

/// Formats a time with three digits and a unit: "12.3 µs".
std::string time_text(double ns);

/// Formats indented lines, with the first column aligned left and the others right. A row of one cell is a heading
/// within the table. A first cell that is too long for the page gets a line of its own.
std::string table_text(const std::vector<std::vector<std::string>>& rows);

/// Returns `lead` and then `text`, wrapped to the page. Later lines are indented by the length of `lead`.
std::string paragraph(std::string_view lead, std::string_view text);

}  // namespace cutictoc::detail
