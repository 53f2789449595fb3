// Lists that are ordered by `id`, as the launches and the measures of a capture are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cutictoc::detail {

/// Returns whether each id is greater than the one before.
template <class T>
bool ids_rise(const std::vector<T>& list) {
  return std::adjacent_find(list.begin(), list.end(), [](const T& a, const T& b) { return a.id >= b.id; }) ==
         list.end();
}

/// Returns the entry with this id, or null. The ids must rise.
template <class T>
const T* find_by_id(const std::vector<T>& list, std::uint32_t id) {
  const auto found = std::partition_point(list.begin(), list.end(), [&](const T& each) { return each.id < id; });
  return found != list.end() && found->id == id ? &*found : nullptr;
}

}  // namespace cutictoc::detail
