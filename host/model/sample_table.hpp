// Host memory for samples.
#pragma once

#include <memory>

#include "host/model/columns.hpp"

namespace cutictoc::detail {

/// Columns in host memory, and whatever keeps that memory alive. Copies share it.
struct sample_table {
  columns view;
  std::shared_ptr<const void> owner;
};

/// Room for `rows` samples, not initialised, in one allocation.
sample_table allocate_samples(std::size_t rows);

/// Rows `first` to `first + count` of `all`.
columns slice(columns all, std::size_t first, std::size_t count);

/// Copies every row of `from` to the start of `to`.
void copy_rows(const columns& from, const columns& to);

}  // namespace cutictoc::detail
