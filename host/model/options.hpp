// The ranges of the profiler's options.
#pragma once

#include <cutictoc/detail/site.hpp>
#include <cutictoc/profiler.hpp>

namespace cutictoc::detail {

inline constexpr u64 fewest_bytes = u64{64} << 10;
inline constexpr u64 most_bytes = u64{16} << 30;
inline constexpr u64 most_regions_per_warp = u64{1} << 24;

/// Throws `usage_error` for options that no device could serve.
void check_options(const profiler_options& options);

}  // namespace cutictoc::detail
