// How much CPU time and memory a whole stream takes when its GPU writes faster than it can be drained. Needs no GPU:
// each drain reads the same model rings again, as new launches.
// Usage: stream_speed SECONDS [SHAPE] [FILE]. The shapes are those of decode_speed, by number.
#include <sys/resource.h>

#include <cstdio>
#include <thread>

#include "tests/support/model_gpu.hpp"
#include "tools/bench/model_launches.hpp"

namespace {

using namespace ring_model;

constexpr double most_mib = 700;  // CUDA and a second context take the rest of 1 GiB.

class endless_gpu final : public gpu_collector {
 public:
  explicit endless_gpu(const gpu& rings)
      : rings_(rings), bytes_(rings.make_source([&] { return rings.facts.now_timer + 1000; })) {}

  [[nodiscard]] int id() const override { return 0; }
  gpu_health health(bool /*waiting*/) override { return {}; }
  void take_turn(u32 /*measure*/) override {}
  bool attach(probed_code /*added*/) override { return false; }
  bool detach(probed_code /*leaving*/) override { return false; }
  void forget_sites() override {}
  void set_recording(bool /*on*/, cutictoc::stream_handle /*stream*/) override {}
  void begin_measure(u32 /*id*/, std::string_view /*label*/, cutictoc::stream_handle /*stream*/,
                     bool /*with_events*/) override {}
  void end_measure(u32 /*id*/, bool /*quietly*/) override {}
  void catch_up(bool /*works*/) override {}
  capture_data collect(catalog& /*names*/, u32 /*first_launch*/) override { return {}; }
  ring_batch snapshot(u64 /*most_slots*/) override { return {}; }
  std::vector<ring_holder> holders() override { return {}; }
  bool read_site(u64 address, site& into) override { return bytes_.read_site(address, into); }
  backlog look(i64 /*patience_ns*/) override { return {slots_, 1, 0}; }

  ring_batch drain(reach /*how_far*/, u64 most_slots) override {
    ring_reader reader(rings_.layout, rings_.facts, bytes_);
    reader.look();
    ring_batch batch = reader.read(reach::current, most_slots);
    batch.device.id = 0;
    slots_ = batch.slots.size();
    first_grid_ += 1000;
    for (slot& each : batch.slots) {
      if (each.kind() == record_kind::identity || each.kind() == record_kind::origin) each.a += first_grid_;
    }
    return batch;
  }

 private:
  const gpu& rings_;
  source bytes_;
  u64 slots_ = 0;
  u32 first_grid_ = 0;
};

class one_gpu final : public gpu_platform {
 public:
  explicit one_gpu(const gpu& rings) : rings_(rings) {}

  int current() override { return 0; }
  std::vector<int> in_use() override { return {}; }
  std::unique_ptr<gpu_collector> open(int /*id*/, const cutictoc::profiler_options& /*options*/, u64 /*origin_ns*/,
                                      std::atomic<u32>& /*next_measure*/,
                                      const collect_observer& /*observer*/) override {
    return std::make_unique<endless_gpu>(rings_);
  }

 private:
  const gpu& rings_;
};

rusage usage() {
  rusage now{};
  getrusage(RUSAGE_SELF, &now);
  return now;
}

int run(double seconds, shape kernel, const char* path) {
  kernel.launches *= kernel.fill;
  const gpu rings = record(kernel);
  one_gpu platform(rings);
  u64 kept = 0, lost = 0;
  const profiler_hooks hooks{&platform, {}, [&](const capture_data& part) {
                               kept += part.samples.view.size;
                               for (const auto& device : part.info.devices) lost += device.losses.total();
                             }};
  cutictoc::profiler_options options;
  options.streaming = {path};
  const rusage before = usage();
  const std::clock_t start = std::clock();
  cutictoc::profiler profiler(options, hooks);
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  profiler.close();
  const double cpu_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const double mib = static_cast<double>(usage().ru_maxrss - before.ru_maxrss) / 1024;
  std::printf("%s: %.1f million regions a CPU-second, %llu lost, %.0f page faults a million; %.0f MiB (at most %.0f)\n",
              kernel.name, static_cast<double>(kept) / cpu_seconds / 1e6, lost,
              1e6 * static_cast<double>(usage().ru_minflt - before.ru_minflt) / static_cast<double>(kept), mib,
              most_mib);
  return mib <= most_mib ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  return run(argc > 1 ? std::stod(argv[1]) : 5, shapes.at(argc > 2 ? std::stoul(argv[2]) : 1),
             argc > 3 ? argv[3] : "/dev/null");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
