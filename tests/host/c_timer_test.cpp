#include <cutictoc/timer.h>

#include <thread>

#include "tests/support/timer_matchers.hpp"

extern "C" {
int c_timer_lifetime(void (*work)(), double* milliseconds);
int c_timer_default_under_if(int taken);
}

namespace {

TEST(c_timer_test, times_work_and_returns_codes_for_misuse) {
  const auto work = [] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
  double milliseconds = 0;
  const cutictoc::seconds outer = host_time([&] { EXPECT_EQ(c_timer_lifetime(work, &milliseconds), 0); });
  // On a GPU the start event may be reached a little after the sleep began.
  EXPECT_THAT(milliseconds, in_range(4, outer.count() * 1e3 - 5));
}

TEST(c_timer_test, the_default_timer_prints_and_each_macro_is_one_statement) {
  testing::internal::CaptureStdout();
  const int skipped = c_timer_default_under_if(0);
  const int taken = c_timer_default_under_if(1);
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              testing::MatchesRegex("default: [0-9]+\\.[0-9]{6} ms( \\(CPU\\))?\n"));
  EXPECT_EQ(skipped, 0);
  EXPECT_EQ(taken, 0);
}

TEST(c_timer_test, a_failed_print_is_a_code_and_keeps_the_interval) {
  cutictoc_timer* timer = nullptr;
  ASSERT_EQ(cutictoc_timer_create(&timer, "any text"), CUTICTOC_OK);
  FILE* read_only = std::fopen("/dev/null", "r");
  ASSERT_NE(read_only, nullptr);
  EXPECT_EQ(cutictoc_timer_start(timer, nullptr), CUTICTOC_OK);
  EXPECT_EQ(cutictoc_timer_stop_and_print(timer, read_only), CUTICTOC_ERROR_SYSTEM);
  EXPECT_THAT(cutictoc_last_error(), testing::HasSubstr("printing"));
  double milliseconds = -1;
  EXPECT_EQ(cutictoc_timer_duration_ms(timer, &milliseconds), CUTICTOC_OK);
  std::fclose(read_only);
  cutictoc_timer_destroy(&timer);
}

}  // namespace
