// Profiles the warp-specialised GEMM in hopper_gemm/, as docs/tutorial.md does.
// Usage: hopper_gemm [CAPTURE.arrows [STAGES]], with 2, 3 or 4 stages; by default 4.
#include <sstream>

#include "hopper_gemm/reference.cuh"

int main(int argc, char** argv) {
  if (!hopper::is_present()) {
    std::cerr << "This example needs a GPU of compute capability 9.0, such as an H100.\n";
    return 77;
  }
  cutictoc::profiler_options options;
  options.bytes = std::size_t{1} << 30;  // A consumer warp fills over half of a default ring in each launch.
  return run_example(options, [&](cutictoc::profiler& profiler) {
    int stages = hopper::most_stages;
    if (argc > 2) std::istringstream(argv[2]) >> stages;
    constexpr int size = 4096;
    constexpr int launches = 5;

    profiler.pause();
    for (const int k :
         {8, 136, 328}) {  // No side is a multiple of a tile's, and a tile may have fewer steps than stages.
      const hopper::reference ragged(2200, 2568, k);
      ragged.verify(hopper::prepare_gemm(ragged.operands(), stages));
    }

    const hopper::reference square(size, size, size);
    const auto launch = hopper::prepare_gemm(square.operands(), stages);
    square.verify([&] {
      for (int i = 0; i < 10; ++i) launch();  // Warm-ups.
      profiler.resume();
      for (int i = 0; i < launches; ++i) profiler.measure("gemm", launch);
    });

    const cutictoc::capture capture = profiler.collect();
    std::cout << capture.summary();
    if (argc > 1) capture.save(argv[1]);

    constexpr std::size_t steps = std::size_t{launches} * (size / hopper::block_rows) * (size / hopper::block_columns) *
                                  (size / hopper::tile_columns);
    require(capture.samples("copy").size() == steps, "one copy a k-step");
    require(capture.samples("mma").size() == steps * hopper::consumer_warps, "one mma a consumer warp a k-step");
  });
}
