// Gives a launch that spans several batches of a stream one id, and its warps one count of their passes.
#pragma once

#include "host/live/decoded_batch.hpp"

namespace cutictoc::detail {

/// For the batches of one device, in order. Its memory is bounded.
class launch_joiner {
 public:
  /// A new launch takes its id from `next_launch`. So does the rest of a launch whose draw has changed since an earlier
  /// batch, since all samples with one id have one weight.
  void join(decoded_batch& batch, u32& next_launch);

 private:
  struct pass_count {
    u64 key;  // Block, warp and region.
    i64 passes;
  };
  struct known_launch {
    u32 id = 0;
    u32 one_block_in = 1;
    launch_origin origin{};
    double end_ns = 0;
    std::optional<u32> measure;
    bool shared_gap = false;
    std::vector<pass_count> counts;  // By key.
  };

  static bool is_replay(const known_launch& known, const launch_info& next, const sighting& lowest,
                        const device_info& device);
  static void count_on(known_launch& launch, const columns& rows, const capture_info& info, bool remember);
  void forget_the_oldest(const std::vector<u32>& running_grids);

  std::map<u32, known_launch> latest_;  // By grid id.
};

}  // namespace cutictoc::detail
