// The cheapest form of the probe. It needs a file of its own, since the option holds for a whole translation unit.
#define CUTICTOC_TOTALS_ONLY
#include <cutictoc/cutictoc.cuh>

#include "tools/bench/probe_cost/recorder.hpp"

namespace laps {
#define PROBE_BEGIN() TICTOC_KERNEL()
#define PROBE_TIC(name) (void)0
#define PROBE_TOC TICTOC_LAP
#include "tools/bench/workloads.cuh"
}  // namespace laps

recorder laps_with_totals_only() { return RECORDER("cutictoc, laps with totals only", laps); }
