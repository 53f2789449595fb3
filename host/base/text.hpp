// Numbers, tables and paragraphs as plain text, the same in every locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cutictoc::detail {

inline constexpr std::size_t page_width = 110;

/// "1,234,567".
std::string count_text(std::uint64_t count);

/// "1 launch", "2,000 launches".
std::string count_text(std::uint64_t count, std::string_view one, std::string_view many);

/// Three digits and a unit: "12.3 µs".
std::string time_text(double ns);

/// Indented lines, with the first column to the left and the others to the right. A row of one cell is a heading
/// within the table. A name too long for the page gets a line of its own.
std::string table_text(const std::vector<std::vector<std::string>>& rows);

/// `lead`, and then `text` wrapped to the page with its lines aligned.
std::string paragraph(std::string_view lead, std::string_view text);

}  // namespace cutictoc::detail
