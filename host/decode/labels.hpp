// Finds the `measure` that made each launch. No kernel can read its stream, so the evidence is its grid id and its
// time. docs/recording.md says what that can and cannot tell.
#pragma once

#include <vector>

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

struct launch_span {
  u32 grid;
  i64 start_ns, end_ns;
};

/// Launches that may belong to a measure, and are given none.
struct unlabelled {
  u64 ambiguous = 0;  ///< Several measures, or none, may have made them.
  u64 elsewhere = 0;  ///< They were made during a measure, and did not run between its markers.
};

struct launch_owners {
  std::vector<const window*> of_launch;  ///< Null for none.
  unlabelled without;
};

/// `step_ns` is the timer's step.
launch_owners find_owners(const std::vector<launch_span>& launches, const raw_rings& raw, double step_ns);

}  // namespace cutictoc::detail
