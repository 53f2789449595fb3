// Machines that cannot be had for a test: what works on each, and what is said where nothing can.
#include <cutictoc/timers.hpp>

#include "tests/stand_in_cuda/fixture.hpp"
#include "tests/support/demanding_program.cuh"

namespace {

using testing::AllOf;
using testing::HasSubstr;
using Machine = stand_in_test;

void launch() { demanding::program_kernel<<<1, 32>>>(); }

std::string why_no_profiler(const stand_in::machine& machine) {
  stand_in::restart(machine);
  return message_of<cutictoc::cuda_error>([] { const cutictoc::profiler profiler; });
}

std::vector<stand_in::machine> with_one_context() {
  std::vector<stand_in::machine> both(2);
  both[0].one_context = true;
  both[1].virtual_memory = false;
  return both;
}

TEST_F(Machine, WithOneContextStreamsAndSaysWhatItCannotSee) {
  for (const stand_in::machine& machine : with_one_context()) {
    stand_in::restart(machine);
    cutictoc::profiler profiler(small(true));
    for (int i = 0; i < 5; ++i) launch();
    profiler.flush();
    EXPECT_EQ(profiler.summary().rows().at(0).samples, 5U);
    EXPECT_THAT(profiler.summary().to_string(), HasSubstr("no second CUDA context"));
  }
}

TEST_F(Machine, WithTwoContextsOrNoBackgroundWorkGetsNoSuchNote) {
  {
    cutictoc::profiler profiler(small(true));
    profiler.close();
    EXPECT_THAT(profiler.summary().to_string(), testing::Not(HasSubstr("no second CUDA context")));
  }
  stand_in::restart(with_one_context()[0]);
  EXPECT_FALSE(has_note(cutictoc::profiler(small()).collect().info(), "one_context"));
}

TEST_F(Machine, WithOneContextKeepsWhatWasDrainedBeforeAReset) {
  for (const stand_in::machine& machine : with_one_context()) {
    stand_in::restart(machine);
    cutictoc::profiler profiler(small(true));
    launch();
    profiler.flush();
    cudaDeviceReset();
    launch();
    EXPECT_THAT(message_of<cutictoc::cuda_error>([&] { profiler.close(); }), HasSubstr("reset"));
    EXPECT_EQ(profiler.summary().rows().at(0).samples, 1U);
  }
}

TEST_F(Machine, WithSomeOfAChipsSmsRecordsOnTheHighestId) {
  stand_in::machine part;
  part.sm_count = 16;
  part.sm_ids = 132;
  stand_in::restart(part);
  cutictoc::profiler profiler(small());
  launch();
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(capture.samples().size(), 1U);
  EXPECT_EQ(capture.samples()[0].sm, 131);
  EXPECT_EQ(capture.info().devices.at(0).sm_count, 16);
}

TEST_F(Machine, WithAnUnusableGpuGivesAnErrorWithItsCure) {
  stand_in::machine old;
  old.start_status = cudaErrorInsufficientDriver;
  old.driver_version = 11080;
  EXPECT_THAT(why_no_profiler(old), AllOf(HasSubstr("supports CUDA 11.8"), HasSubstr("Update the driver"),
                                          HasSubstr("CUDA_VISIBLE_DEVICES")));

  stand_in::machine updated, taken, other;
  updated.start_status = cudaErrorSystemDriverMismatch;
  EXPECT_THAT(why_no_profiler(updated), HasSubstr("Reboot"));
  taken.context_status = cudaErrorDevicesUnavailable;
  EXPECT_THAT(why_no_profiler(taken), HasSubstr("exclusive-process"));
  taken.context_status = cudaErrorMpsMaxClientsReached;
  EXPECT_THAT(why_no_profiler(taken), HasSubstr("MPS server"));
  other.without_code = "constants_kernel";
  EXPECT_THAT(why_no_profiler(other), HasSubstr("CUDAARCHS"));
}

TEST_F(Machine, WithNoGpuOrAHiddenOneRecordsTheCpu) {
  stand_in::machine none;
  none.start_status = cudaErrorNoDevice;
  stand_in::restart(none);
  EXPECT_TRUE(has_note(cutictoc::profiler().collect().info(), "no_gpu"));

  none.start_status = cudaErrorSystemDriverMismatch;
  stand_in::restart(none);
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  EXPECT_TRUE(has_note(cutictoc::profiler().collect().info(), "no_gpu"));
}

}  // namespace
