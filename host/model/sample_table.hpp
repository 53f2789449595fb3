// Host memory for samples.
#pragma once

#include <memory>

#include "host/model/columns.hpp"

namespace cutictoc::detail {

/// Columns in host memory, and the owner that keeps the memory alive. Copies of a table share the memory.
struct sample_table {
  columns view;
  std::shared_ptr<const void> owner;
};

/// Allocates uninitialised columns for `rows` samples, in one block.
sample_table allocate_samples(std::size_t rows);

/// Returns a view of `count` rows of `all`, starting at `first`.
columns slice(columns all, std::size_t first, std::size_t count);

/// Copies every row of `from` to the start of `to`.
void copy_rows(const columns& from, const columns& to);

}  // namespace cutictoc::detail
