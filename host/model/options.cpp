#include "host/model/options.hpp"

#include <cutictoc/errors.hpp>
#include <string>

namespace cutictoc::detail {

void check_options(const profiler_options& options) {
  const auto check = [](const char* name, std::optional<std::size_t> given, u64 least, u64 most) {
    if (!given || (*given >= least && *given <= most)) return;
    throw usage_error("cutictoc: " + std::string(name) + " is " + std::to_string(*given) + ", but must be from " +
                      std::to_string(least) + " to " + std::to_string(most));
  };
  check("bytes", options.bytes, fewest_bytes, most_bytes);
  check("regions_per_warp", options.regions_per_warp, 1, most_regions_per_warp);
  check("sampling.one_block_in", options.sampling.one_block_in, 0, 1 << 20);
  check("sampling.one_launch_in", options.sampling.one_launch_in, 1, 1 << 20);
  for (const u32 block : options.sampling.blocks) check("one of sampling.blocks", block, 0, (1 << 24) - 1);
  for (const u32 warp : options.sampling.warps) check("one of sampling.warps", warp, 0, 31);
  if (options.streaming && options.keep == keep::first) {
    throw usage_error("cutictoc: streaming needs keep::latest, since it never empties the rings");
  }
  if (options.watchdog && (options.watchdog->limit.count() <= 0 || options.watchdog->path.empty())) {
    throw usage_error("cutictoc: a watchdog needs a limit above zero, and a path");
  }
}

}  // namespace cutictoc::detail
