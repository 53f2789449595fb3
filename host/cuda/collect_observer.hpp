// Lets the benchmarks and the recorder of test data look inside a collect.
#pragma once

#include <functional>

#include "host/decode/decoded.hpp"

namespace cutictoc::detail {

struct collect_observer {
  /// After a decode on the host, with all that it read.
  std::function<void(const raw_rings&, const site_directory&)> decoded_on_host;
  /// After a decode on the GPU, with the seconds from the locked rings to the finished summary.
  std::function<void(double)> reduced_on_gpu;
  /// Up to this many slots the host is quicker than the GPU's round trips.
  std::size_t most_slots_on_host = 6000;
};

}  // namespace cutictoc::detail
