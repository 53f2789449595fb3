#include <cutictoc/device_timer.hpp>
#include <thread>

#include "tests/support/timer_matchers.hpp"

namespace cutictoc {
namespace {

using namespace std::chrono_literals;

void time_a_sleep(device_timer& timer) {
  timer.start();
  std::this_thread::sleep_for(2ms);
  timer.stop();
}

TEST(device_timer_test, goes_through_its_states) {
  for (const int device : {cpu_device, any_device}) {
    device_timer timer(device);
    EXPECT_FALSE(timer.started() || timer.stopped() || timer.ready());
    EXPECT_EQ(timer.elapsed(), 0s);
    EXPECT_THAT([&] { timer.stop(); }, throws_usage("without a start"));

    timer.start();
    EXPECT_THAT([&] { timer.start(); }, throws_usage("while it was running"));
    std::this_thread::sleep_for(2ms);
    const seconds so_far = timer.elapsed();
    EXPECT_GE(so_far, 2ms);
    EXPECT_TRUE(timer.started() && !timer.stopped() && !timer.ready());
    std::this_thread::sleep_for(2ms);
    timer.stop();
    timer.synchronize();
    EXPECT_TRUE(timer.started() && timer.stopped() && timer.ready());
    const seconds whole = timer.elapsed();
    EXPECT_GE(whole, so_far + 1ms);

    std::this_thread::sleep_for(2ms);
    EXPECT_THAT([&] { timer.stop(); }, throws_usage("without a start"));
    EXPECT_EQ(timer.elapsed(), whole);
    const seconds outer = host_time([&] {
      time_a_sleep(timer);
      timer.synchronize();
    });
    EXPECT_THAT(timer.elapsed().count(), in_range(2e-3, outer.count()));

    timer.reset();
    EXPECT_FALSE(timer.started());
    EXPECT_EQ(timer.elapsed(), 0s);
    EXPECT_EQ(timer.device(), device);
  }
}

TEST(device_timer_test, made_while_disabled_it_works_once_enabled) {
  disable_device(cpu_device);
  device_timer timer(cpu_device);
  time_a_sleep(timer);
  enable_device(cpu_device);
  EXPECT_EQ(timer.elapsed(), 0s);
  time_a_sleep(timer);
  EXPECT_GE(timer.elapsed(), 2ms);
}

TEST(device_timer_test, disabled_while_it_runs_it_reads_zero_and_not_its_earlier_time) {
  device_timer timer(any_device);
  time_a_sleep(timer);
  timer.start();
  {
    const device_scope off(any_device, false);
    EXPECT_EQ(timer.elapsed(), 0s);
    timer.stop();
    EXPECT_TRUE(timer.ready());
  }
  EXPECT_EQ(timer.elapsed(), 0s);
}

TEST(device_timer_test, scopes_nest_and_put_back_what_they_found) {
  {
    const device_scope off(any_device, false);
    {
      const device_scope on(cpu_device, true);
      EXPECT_TRUE(device_enabled(cpu_device) && device_enabled(any_device));
    }
    EXPECT_FALSE(device_enabled(cpu_device) || device_enabled(any_device));
  }
  EXPECT_TRUE(device_enabled(cpu_device));
}

TEST(device_timer_test, a_missing_device_is_named_and_the_timer_keeps_its_time) {
  device_timer timer(cpu_device);
  time_a_sleep(timer);
  EXPECT_THAT([&] { timer.reset(1000); }, throws_usage("no device 1000"));
  EXPECT_THAT([] { disable_device(-3); }, throws_usage("no device -3"));
  EXPECT_FALSE(device_enabled(1000));
  EXPECT_GE(timer.elapsed(), 2ms);
  timer.reset(any_device);
  EXPECT_EQ(timer.device(), any_device);
  EXPECT_FALSE(timer.started());
}

}  // namespace
}  // namespace cutictoc
