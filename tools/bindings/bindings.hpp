// What the parts of the native module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cutictoc/statistics.hpp>
#include <memory>
#include <string>
#include <vector>

#include "host/model/sample_table.hpp"

namespace cutictoc::detail {

/// Each adds one part to the module. A class must be bound before a function that takes or returns it.
void bind_metadata(nanobind::module_& module);
void bind_summary(nanobind::module_& module);
void bind_capture(nanobind::module_& module);
void bind_output_file(nanobind::module_& module);
void bind_trace(nanobind::module_& module);
void bind_profiler(nanobind::module_& module);

/// Throws `usage_error` for a name that is not that of a key.
std::vector<key> keys_named(const std::vector<std::string>& names);

/// Views the arrays of a Python `Columns`, and keeps them alive. The arrays must not change afterwards.
sample_table borrow_columns(nanobind::handle source);

/// A new NumPy array with `field(item)` for each item.
template <class Item, class Field>
auto gather(const std::vector<Item>& items, Field field) {
  using element = decltype(field(items.front()));
  auto values = std::make_unique<std::vector<element>>();
  values->reserve(items.size());
  for (const Item& each : items) values->push_back(field(each));
  element* data = values->data();
  const nanobind::capsule owner(values.release(),
                                [](void* held) noexcept { delete static_cast<std::vector<element>*>(held); });
  return nanobind::ndarray<nanobind::numpy, element, nanobind::ndim<1>>(data, {items.size()}, owner);
}

}  // namespace cutictoc::detail
