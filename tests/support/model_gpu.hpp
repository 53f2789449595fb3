// The ring model as a GPU that a reader, or a whole profiler, can use while the test writes to it.
#pragma once

#include <cutictoc/errors.hpp>
#include <mutex>

#include "host/live/decoded_batch.hpp"
#include "host/profiler/profiler_hooks.hpp"
#include "tests/support/ring_model.hpp"

namespace ring_model {

/// A device whose timer is the CPU's clock. Hold `mutex` to write to `rings`.
struct live_gpu {
  std::mutex mutex;
  gpu rings{{1, 8, 256, 16, 0}};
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

  void take_turn(u32 /*measure*/) override {}
  bool attach(probed_code /*added*/) override { return false; }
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

  bool read_site(u64 address, site& into) override { return drains_.read_site(address, into); }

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
  source drains_ = device_.rings.make_source(steady_ns);
  source snapshots_ = device_.rings.make_source(steady_ns);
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
