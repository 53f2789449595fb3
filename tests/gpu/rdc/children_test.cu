// Kernels that a kernel launches.
#include "tests/gpu/profiler_fixture.cuh"

namespace {

__global__ void child() {
  TICTOC_KERNEL();
  TICTOC_SCOPE(child);
  __nanosleep(20'000);
}

__global__ void parent(bool at_once) {
  TICTOC_KERNEL();
  TICTOC_SCOPE(parent);
  for (int i = 0; i < 6 && threadIdx.x == 0; ++i)
    // NOLINTNEXTLINE(modernize-use-nullptr): the zero is the size of the shared memory.
    child<<<2, 64, 0, at_once ? cudaStreamFireAndForget : cudaStreamTailLaunch>>>();
}

class children : public gpu_test {};

TEST_F(children, get_their_parents_label) {
  cutictoc::profiler profiler;
  for (const bool at_once : {true, false}) {
    for (const bool with_events : {true, false}) {
      const auto tree = [&] { parent<<<1, 32>>>(at_once); };
      with_events ? profiler.measure("tree", tree) : profiler.label("tree", nullptr, tree);
      const cutictoc::capture capture = profiler.collect();
      ASSERT_EQ(capture.info().launches.size(), 7U);
      for (const cutictoc::launch_info& each : capture.info().launches)
        EXPECT_EQ(each.measure, capture.info().measures.at(0).id) << each.kernel;
    }
  }
}

}  // namespace
