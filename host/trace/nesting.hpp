// The rule for regions that nest or overlap: a moment belongs to the open region that closes first.
// A region's self time is its length less what is covered here, and a timeline draws only what is not covered.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cutictoc::detail {

/// A part of an interval that belongs to other intervals.
struct covered_stretch {
  std::size_t interval = 0;  ///< The interval's index.
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Finds the parts of each interval that the intervals before it cover. Takes linear time.
/// The `count` intervals must be in order of their ends, and of two that end together the inner one must come first.
std::vector<covered_stretch> covered_stretches(const std::int64_t* begins, const std::int64_t* ends, std::size_t count);

}  // namespace cutictoc::detail
