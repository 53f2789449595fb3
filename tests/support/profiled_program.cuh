// The demanding program under a profiler of its own.
#pragma once

#include <cutictoc/cutictoc.hpp>
#include <optional>

#include "tests/support/demanding_program.cuh"

namespace demanding {

struct outcome {
  std::string seen;
  std::uint64_t passes = 0;
};

inline outcome run_profiled(const cutictoc::profiler_options& options) {
  std::optional<cutictoc::profiler> profiler;
  outcome result;
  const auto end = [&] {
    if (options.streaming) profiler->close();
    const cutictoc::summary all = options.streaming ? profiler->summary() : profiler->collect().summary();
    for (const cutictoc::summary_row& row : all.rows()) result.passes += row.duration.count;
    profiler.reset();
  };
  result.seen =
      run({[&] { profiler.emplace(options); },
           [&](cudaStream_t stream, const auto& launch) { profiler->measure("aside", stream, launch); }, end});
  return result;
}

}  // namespace demanding
