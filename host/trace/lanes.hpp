// A viewer's track is a stack, and misreads slices that overlap without nesting. Those go on separate lanes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cutictoc::detail {

struct timed_slice {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::uint32_t index = 0;   ///< What the slice shows: a row of the samples, or a span.
  std::uint32_t family = 0;  ///< A slice nests only in slices of the same family, such as its launch.
};

/// Slices that nest or are apart, by rising start with parents first.
using lane = std::vector<timed_slice>;

/// Puts each slice on the first lane that can take it. The packer reuses its memory from one track to the next.
class lane_packer {
 public:
  /// Moves `slices` onto lanes, and returns the number of lanes. Unless `nesting`, no two slices of a lane overlap.
  std::size_t pack(std::vector<timed_slice>& slices, bool nesting);

  const lane& operator[](std::size_t index) const { return lanes_[index]; }

 private:
  std::vector<lane> lanes_;
  std::vector<lane> open_;  ///< The stack of each lane that nests.
};

}  // namespace cutictoc::detail
