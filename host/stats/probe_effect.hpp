// Estimates how much the probe slowed a kernel. docs/accuracy.md gives the method, and how far it can be trusted.
#pragma once

#include "host/stats/sections.hpp"

namespace cutictoc::detail {

/// Sets `probe_ns` and `probed_ns` of the section's launches, if their shape is known. `warps_a_pass` is the number of
/// cursors that the kernel took for each of its passes, and `batched` whether its probes record in batches.
void estimate_probe_effect(section& kernel, const device_info& device, double warps_a_pass, bool batched);

}  // namespace cutictoc::detail
