// Built with -G, which leaves the probes unoptimised, so that they cost far more than the library's own.
#include "tests/gpu/known_answers.cuh"

#if defined(__NVCC__) && !defined(__CUDACC_DEBUG__)
#error "this file must be compiled with -G"
#endif

namespace {

__global__ void empty_regions() {
  TICTOC_KERNEL();
  for (int i = 0; i < 101; ++i) {
    TIC(empty);
    TOC(empty);
  }
}

class debug_build : public gpu_test {};

TEST_F(debug_build, states_what_an_empty_region_reads_in_this_build) {
  cutictoc::profiler profiler;
  empty_regions<<<1, 32>>>();
  const cutictoc::capture capture = profiler.collect();
  const double read = median_cycles(capture, "empty");
  EXPECT_THAT(capture.info().devices.at(0).empty_region_cycles, is_between(read / 1.5, read * 1.5))
      << "an empty region reads " << read << " cycles";
}

class debug_build_counts : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(debug_build_counts);

TEST_P(debug_build_counts, every_pass_and_lane) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 4, 64, even_steps{200, 1000});
  const cutictoc::summary_row row = row_of(profiler.collect().summary(), "step");
  EXPECT_EQ(row.duration.count, 8U * 200);
  EXPECT_EQ(row.samples, 8U * 200);
  EXPECT_EQ(row.lanes.value_or(0), 32);
}

}  // namespace
