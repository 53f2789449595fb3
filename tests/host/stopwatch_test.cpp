#include "host/timers/stopwatch.hpp"

#include <random>
#include <set>

#include "tests/support/timer_matchers.hpp"

namespace cutictoc::detail {
namespace {

/// A device whose clock and progress the test sets.
struct scripted_device {
  std::int64_t now_ns = 0;
  std::int64_t reached_ns = 0;
  int waits = 0;
  bool capturing = false;
  ring_contents replayed;
  std::set<std::int64_t*> live;
};

class scripted_backend final : public timer_backend {
 public:
  explicit scripted_backend(scripted_device& device) : device_(device) {}

  void* mark(void* /*queue*/) override { return *device_.live.insert(new std::int64_t(device_.now_ns)).first; }
  void release(void* event) noexcept override {
    EXPECT_EQ(device_.live.erase(static_cast<std::int64_t*>(event)), 1);
    delete static_cast<std::int64_t*>(event);
  }
  std::optional<double> between(const timer_mark& from, const timer_mark& to, bool wait) override {
    const std::int64_t end_ns = *static_cast<std::int64_t*>(to.event);
    if (end_ns > device_.reached_ns) {
      if (!wait) return std::nullopt;
      ++device_.waits;
      device_.reached_ns = end_ns;
    }
    return static_cast<double>(end_ns - *static_cast<std::int64_t*>(from.event));
  }
  bool capturing(void* /*queue*/) override { return device_.capturing; }
  std::optional<ring_contents> replays(std::uint64_t seen, bool /*wait*/) override {
    const ring_contents& all = device_.replayed;
    return seen >= all.count ? ring_contents{all.count, all.total_ns, {}, {}} : all;
  }

 private:
  scripted_device& device_;
};

class stopwatch_test : public testing::Test {
 protected:
  void time(std::int64_t ns) {
    watch->start(nullptr);
    device.now_ns += ns;
    watch->stop(nullptr, 0);
  }

  void TearDown() override {
    watch.reset();
    EXPECT_THAT(device.live, testing::IsEmpty());
  }

  scripted_device device;
  interval_log log{8};
  std::unique_ptr<stopwatch> watch =
      std::make_unique<stopwatch>(std::make_unique<scripted_backend>(device), 0, "stage", log);
};

TEST_F(stopwatch_test, ten_microseconds_keep_full_precision_an_hour_later) {
  time(5);
  device.now_ns += 3'600'000'000'000;
  time(10'001);
  watch->read(true);
  EXPECT_EQ(log.last_ns(), 10'001);
  EXPECT_EQ(log.total_ns(), 10'006);
}

TEST_F(stopwatch_test, only_a_blocking_read_waits) {
  for (std::size_t i = 0; i < 3 * stopwatch::unread_limit; ++i) time(100);
  EXPECT_FALSE(watch->read(false));
  EXPECT_EQ(device.waits, 0);
  EXPECT_TRUE(watch->read(true));
  EXPECT_EQ(log.total_ns(), 300 * stopwatch::unread_limit);
}

TEST_F(stopwatch_test, holds_few_events_when_nobody_reads) {
  for (int i = 0; i < 20'000; ++i) {
    time(100);
    device.reached_ns = device.now_ns - 1000;
    ASSERT_LE(device.live.size(), 2 * stopwatch::unread_limit);
  }
  watch->read(true);
  EXPECT_EQ(log.count(), 20'000);
  EXPECT_EQ(log.kept().size(), 8);
}

TEST_F(stopwatch_test, an_end_before_its_start_is_an_error_and_the_rest_stay) {
  time(100);
  time(-40);
  time(200);
  EXPECT_THAT([&] { watch->read(true); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("\"stage\" ended 40 ns before its start")));
  watch->read(true);
  EXPECT_EQ(log.count(), 2);
  EXPECT_EQ(log.total_ns(), 300);
}

TEST_F(stopwatch_test, an_error_that_a_stop_meets_waits_for_the_next_read) {
  device.reached_ns = 1'000'000'000;
  time(-1);
  for (std::size_t i = 0; i < 2 * stopwatch::unread_limit; ++i) time(1);
  EXPECT_THROW(watch->read(true), std::runtime_error);
  watch->read(true);
  EXPECT_EQ(log.count(), 2 * stopwatch::unread_limit);
}

TEST_F(stopwatch_test, replays_that_were_overwritten_still_count) {
  device.capturing = true;
  time(0);
  device.replayed = {5, 150, {1000, 2000}, {40e-9, 50e-9}};
  for (int reads = 0; reads < 2; ++reads) {
    watch->read(true);
    EXPECT_EQ(log.count(), 5);
    EXPECT_EQ(log.total_ns(), 150);
    EXPECT_EQ(log.find_ns(3), 40);
    EXPECT_EQ(log.find_ns(2), std::nullopt);
  }
}

TEST_F(stopwatch_test, an_interval_cannot_straddle_a_capture) {
  watch->start(nullptr);
  device.capturing = true;
  EXPECT_THAT([&] { watch->stop(nullptr, 0); }, throws_usage("inside a graph capture"));
  EXPECT_FALSE(watch->running());
}

TEST_F(stopwatch_test, any_order_of_calls_keeps_the_exact_total) {
  std::mt19937 random(3);
  double expected_ns = 0;
  for (int i = 0; i < 20'000; ++i) {
    const auto ns = static_cast<std::int64_t>(random() % 1000);
    switch (random() % 16) {
      case 0:
        watch->read(false);
        break;
      case 1:
        device.reached_ns = device.now_ns - ns;
        break;
      case 2:
        watch->start(nullptr);
        device.now_ns += ns;
        ASSERT_EQ(watch->running_ns(nullptr), ns);
        watch->cancel();
        break;
      case 3:
        watch->read(true);
        ASSERT_EQ(log.total_ns(), expected_ns);
        break;
      default:
        time(ns);
        expected_ns += static_cast<double>(ns);
    }
  }
}

}  // namespace
}  // namespace cutictoc::detail
