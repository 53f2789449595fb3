// The instrumented executables and libraries of this process, as a whole.
#pragma once

#include <cutictoc/detail/image.hpp>
#include <vector>

namespace cutictoc::detail {

/// Points every image at `live`. Null stops all calls into the profiler.
inline void set_hooks(const hooks* live) {
  for_each_image([&](image& each) { __atomic_store_n(&each.live, live, __ATOMIC_RELEASE); });
}

/// Returns the translation units of every image except `left_out`.
inline std::vector<const unit*> all_units(const image* left_out = nullptr) {
  std::vector<const unit*> units;
  for_each_image([&](const image& each) {
    if (&each == left_out) return;
    for (const unit* u = each.units; u != nullptr; u = u->next) units.push_back(u);
  });
  return units;
}

}  // namespace cutictoc::detail
