// Short lists that keep their order.
#pragma once

#include <algorithm>
#include <vector>

namespace cutictoc::detail {

/// Appends each of `added` whose key is not that of an element yet.
template <class T, class Key>
void add_missing(std::vector<T>& all, std::vector<T> added, Key key) {
  for (T& each : added) {
    const auto same = [&](const T& known) { return key(known) == key(each); };
    if (std::none_of(all.begin(), all.end(), same)) all.push_back(std::move(each));
  }
}

}  // namespace cutictoc::detail
