// The ring model as a GPU that a reader, or a whole profiler, can use while the test writes to it.
#pragma once

#include <cstring>
#include <cutictoc/errors.hpp>
#include <functional>
#include <mutex>

#include "host/live/decoded_batch.hpp"
#include "host/profiler/profiler_hooks.hpp"
#include "tests/support/ring_model.hpp"

namespace ring_model {

class source final : public buffer_source {
 public:
  source(gpu& device, std::function<u64()> timer)
      : device_(device),
        timer_(std::move(timer)),
        staging_(ring_reader::staging_bytes(device.layout) / sizeof(shard) + 1) {}

  char* staging() override { return reinterpret_cast<char*>(staging_.data()); }

  void copy(void* to, u64 offset, u64 bytes) override {
    const ring_layout& layout = device_.layout;
    auto* const out = static_cast<char*>(to);
    for (u64 at = offset; at < offset + bytes;) {
      if (meanwhile) meanwhile();
      const u64 size = std::min(offset + bytes - at, at < layout.state_offset() ? u64{128} : sizeof(ring_state));
      const auto take = [&](const void* from, u64 skipped) {
        std::memcpy(out + (at - offset), static_cast<const char*>(from) + skipped, size);
      };
      if (at < layout.bare_offset()) {
        take(device_.slots.data(), at);
      } else if (at < layout.shard_offset()) {
        take(device_.bare.data(), at - layout.bare_offset());
      } else if (at < layout.state_offset()) {
        take(device_.counters.data(), at - layout.shard_offset());
      } else {
        const u64 ring = (at - layout.state_offset()) / sizeof(ring_state);
        ring_state state = device_.holders[ring];
        state.word = device_.words[ring];
        take(&state, 0);
      }
      at += size;
    }
  }

  void wait() override {}
  u64 now_timer() override { return timer_(); }
  u64 timer_doubt_ns() override { return 50'000'000; }
  bool read_site(u64 address, site& into) override { return device_.read_site(address, into); }

  /// Runs between the pieces of each copy, as kernels do.
  std::function<void()> meanwhile;

 private:
  gpu& device_;
  std::function<u64()> timer_;
  std::vector<shard> staging_;
};

/// A device whose timer is the CPU's clock. Hold `mutex` to write to `rings`.
struct live_gpu {
  std::mutex mutex;
  gpu rings{{12, 8, 4}};
  bool in_use = false;
  bool crashed = false;
  bool recording = true;

  static reading now() {
    const u64 ns = steady_ns();
    return {2 * ns, ns / 32 * 32};
  }
};

class collector final : public gpu_collector {
 public:
  collector(int id, live_gpu& device, u64 origin_ns)
      : id_(id), device_(device), reader_(device.rings.layout, facts(origin_ns), drains_), facts_(facts(origin_ns)) {}

  [[nodiscard]] int id() const override { return id_; }

  gpu_health health(bool /*waiting*/) override {
    const std::lock_guard lock(device_.mutex);
    if (!device_.crashed) return {};
    return {gpu_health::state::crashed,
            std::make_exception_ptr(cutictoc::cuda_error(719, "crashed")),
            {"crashed", "It crashed."}};
  }

  void attach(probed_code /*added*/) override {}
  bool detach(probed_code /*leaving*/) override { return false; }
  void forget_sites() override {}
  void set_recording(bool on, cutictoc::stream_handle /*stream*/) override { device_.recording = on; }
  void begin_measure(u32 /*id*/, std::string_view /*label*/, cutictoc::stream_handle /*stream*/,
                     bool /*with_events*/) override {}
  void end_measure(u32 /*id*/, bool /*quietly*/) override {}
  void catch_up(bool /*works*/) override {}

  capture_data collect(catalog& names, u32 first_launch) override {
    look(0);
    const auto sites = [this](u64 at, site& into) { return read_site(at, into); };
    return decode_alone(drain(reach::everything, ~u64{0}), names, sites, first_launch);
  }

  ring_batch snapshot(u64 most_slots) override {
    const std::lock_guard lock(device_.mutex);
    ring_reader reader(device_.rings.layout, facts_, snapshots_);
    reader.look();
    return described(reader.read(reach::everything, most_slots));
  }

  std::vector<ring_holder> holders() override {
    const std::lock_guard lock(device_.mutex);
    return read_holders(device_.rings.layout, snapshots_);
  }

  bool read_site(u64 address, site& into) override { return device_.rings.read_site(address, into); }

  backlog look(i64 patience_ns) override {
    const std::lock_guard lock(device_.mutex);
    return reader_.look(patience_ns);
  }

  ring_batch drain(reach how_far, u64 most_slots) override {
    const std::lock_guard lock(device_.mutex);
    return described(reader_.read(how_far, most_slots));
  }

 private:
  [[nodiscard]] raw_facts facts(u64 origin_ns) const {
    raw_facts all = device_.rings.facts;
    all.device = id_;
    all.nominal_hz = 2e9;
    all.now_timer = origin_ns;
    return all;
  }

  [[nodiscard]] ring_batch described(ring_batch batch) const {
    batch.device.id = id_;
    batch.device.name = "Model " + std::to_string(id_);
    batch.device.nominal_hz = facts_.nominal_hz;
    batch.device.timer_step_ns = facts_.step_ns;
    return batch;
  }

  int id_;
  live_gpu& device_;
  source drains_{device_.rings, steady_ns};
  source snapshots_{device_.rings, steady_ns};
  ring_reader reader_;
  raw_facts facts_;
};

/// Two model GPUs, for a profiler that is given its `hooks`.
class platform final : public gpu_platform {
 public:
  [[nodiscard]] profiler_hooks hooks() { return {this, {}, {}}; }

  int current() override { return chosen; }

  std::vector<int> in_use() override {
    std::vector<int> ids;
    for (const int id : {0, 1}) {
      if (devices.at(id).in_use) ids.push_back(id);
    }
    return ids;
  }

  std::unique_ptr<gpu_collector> open(int id, const cutictoc::profiler_options& /*options*/, u64 origin_ns,
                                      std::atomic<u32>& /*next_measure*/,
                                      const collect_observer& /*observer*/) override {
    return std::make_unique<collector>(id, devices.at(id), origin_ns);
  }

  std::array<live_gpu, 2> devices;
  int chosen = 0;
};

}  // namespace ring_model
