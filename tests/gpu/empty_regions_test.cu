// A region does not read the cost of the probe before it.
#include "tests/gpu/known_answers.cuh"

namespace {

class empty_regions : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(empty_regions);

struct back_to_back {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
#pragma unroll 1
    for (int i = 0; i < 101; ++i) {
      spin(5000);  // Long enough for every earlier store to have left.
      TIC(rested);
      TOC(rested);
      TIC(after_a_pass);
      TOC(after_a_pass, cutictoc::value(i));
      TIC(after_a_value);
      TOC(after_a_value);
    }
  }
};

TEST_P(empty_regions, read_the_same_just_after_another_probes_store) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 1, 32, back_to_back{});
  const cutictoc::capture capture = profiler.collect();
  const double rested = median_cycles(capture, "rested");
  EXPECT_THAT(rested, is_between(0, edge_cycles));
  for (const char* region : {"after_a_pass", "after_a_value"})
    EXPECT_THAT(median_cycles(capture, region), is_between(0, rested + 25)) << region;
  if (GetParam() == cursor_use::in_scope) {
    EXPECT_NEAR(rested, capture.info().devices.at(0).empty_region_cycles, 25);
  }
}

}  // namespace
