// Choosing launches, against a driver whose streams run their work in any order that their events allow.
#include "host/profiler/launch_filter.hpp"

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <random>
#include <set>

namespace {

using namespace cutictoc::detail;

/// A step returns false while it must wait.
using stream = std::deque<std::function<bool()>>;

struct model_driver final : stream_driver {
  using event = std::shared_ptr<bool>;  // Whether its latest record has been reached.

  static stream& queue(void* handle) { return *static_cast<stream*>(handle); }

  std::uint64_t context_id() override { return 1; }
  std::uint64_t stream_id(void* handle) override { return reinterpret_cast<std::uintptr_t>(handle); }

  void record(void*& handle, void* in) override {
    if (handle == nullptr) handle = &events.emplace_back();
    const event reached = *static_cast<event*>(handle) = std::make_shared<bool>(false);
    queue(in).emplace_back([reached] { return *reached = true; });
  }

  void wait(void* in, void* handle) override {
    ASSERT_NE(*static_cast<event*>(handle), nullptr);
    queue(in).emplace_back([reached = *static_cast<event*>(handle)] { return *reached; });
  }

  void destroy(void* handle) override { static_cast<event*>(handle)->reset(); }

  bool set_recording(bool on, void* in) override {
    queue(in).emplace_back([this, on] { return recording = on, true; });
    return true;
  }

  std::deque<event> events;
  bool recording = true;
};

TEST(LaunchFilter, ExactlyTheChosenLaunchesRecordFromStartToEndHoweverStreamsOverlap) {
  constexpr int launches = 60;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const std::uint64_t skip = random() % 10, count = 1 + random() % 30;
    launch_filter filter({"a", skip, count});
    model_driver driver;
    std::array<stream, 3> streams;
    std::multiset<int> wanted, recorded;
    std::uint64_t matched = 0;
    for (int i = 0; i < launches; ++i) {
      const bool matching = random() % 3 != 0;
      matched += matching ? 1 : 0;
      if (matching && matched > skip && matched <= skip + count) wanted.insert({i, i});
      stream& own = streams.at(random() % streams.size());
      const auto start_or_end = [&, i] {
        if (driver.recording) recorded.insert(i);
        return true;
      };
      filter.launch(driver, filter.matches(matching ? "_Z3barv" : "_Z3foov"), &own,
                    [&] { own.insert(own.end(), {start_or_end, start_or_end}); });
    }
    for (int turn = 0; turn < 100 * launches; ++turn) {
      stream& own = streams.at(random() % streams.size());
      if (!own.empty() && own.front()()) own.pop_front();
    }
    for (const stream& each : streams) ASSERT_TRUE(each.empty()) << seed;
    ASSERT_EQ(recorded, wanted) << seed;
  }
}

TEST(LaunchFilter, ANameIsTheFunctionsAlone) {
  for (const char* symbol : {"step", "_Z4stepv", "_Z4step5Thing", "_ZL4stepPf", "_ZN1a1bL4stepEPi",
                             "_ZN1a4stepIN1b1TEEEvT_", "_ZN1a42_GLOBAL__N__6231fa17_12_kernels_1_cu__Z1fv4stepIiEEvT_",
                             "__nv_static_31__6231fa17_12_kernels_1_cu__Z1fv__ZN1a4stepEPi"}) {
    EXPECT_EQ(function_in(symbol), "step") << symbol;
  }
}

}  // namespace
