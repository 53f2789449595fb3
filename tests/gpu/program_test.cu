// A program is as with no profiler. tests/stand_in_cuda has the cases that need other machines.
#include "host/cuda/resources.hpp"
#include "tests/gpu/profiler_fixture.cuh"
#include "tests/support/profiled_program.cuh"

namespace {

using cutictoc::detail::make_stream;
using demanding::program_kernel;
using Program = gpu_test;

TEST_F(Program, ThatIsDemandingSeesTheSameWithAProfiler) {
  const std::string plain = demanding::run({});
  ASSERT_NE(plain.find("captured 2 nodes"), std::string::npos) << plain;
  for (const bool streams : {false, true}) {
    SCOPED_TRACE(streams);
    cutictoc::profiler_options options;
    if (streams) options.streaming = {""};
    const demanding::outcome profiled = demanding::run_profiled(options);
    EXPECT_EQ(profiled.seen, plain);
    EXPECT_EQ(profiled.passes, demanding::launches);
  }
  ASSERT_CUDA(cudaSetDevice(0));
}

TEST_F(Program, MayReplayACapturedPauseAndResumeAfterTheProfilerHasEnded) {
  const auto stream = make_stream();
  std::optional<cutictoc::profiler> profiler(std::in_place);
  const graph switching(stream.get(), [&] {
    profiler->resume(stream.get());
    program_kernel<<<1, 32, 0, stream.get()>>>();
    profiler->pause(stream.get());
    program_kernel<<<1, 32, 0, stream.get()>>>();
  });
  switching.replay();
  switching.replay();
  EXPECT_EQ(profiler->collect().samples().size(), 2U);

  profiler.reset();
  switching.replay();
  ASSERT_CUDA(cudaDeviceSynchronize());

  profiler.emplace();
  switching.replay();
  EXPECT_EQ(profiler->collect().samples().size(), 2U);
}

}  // namespace
