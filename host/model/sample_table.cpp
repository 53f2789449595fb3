#include "host/model/sample_table.hpp"

#include <algorithm>
#include <type_traits>

#include "host/base/memory.hpp"

namespace cutictoc::detail {

sample_table allocate_samples(std::size_t rows) {
  sample_table table;
  table.view.size = rows;
  std::size_t bytes = cache_line;
  for_each_column(
      [&](const char*, auto member) { bytes += round_up(rows * sizeof(*(table.view.*member)), cache_line); });

  memory_block block = allocate_block(bytes);
  auto* next = static_cast<char*>(block.get());
  table.owner = std::move(block);

  for_each_column([&](const char*, auto member) {
    auto& column = table.view.*member;
    column = reinterpret_cast<std::remove_reference_t<decltype(column)>>(next);
    next += round_up(rows * sizeof(*column), cache_line);
  });
  return table;
}

columns slice(columns all, std::size_t first, std::size_t count) {
  for_each_column([&](const char*, auto member) { all.*member += first; });
  all.size = count;
  return all;
}

void copy_rows(const columns& from, const columns& to) {
  for_each_column([&](const char*, auto member) { std::copy_n(from.*member, from.size, to.*member); });
}

}  // namespace cutictoc::detail
