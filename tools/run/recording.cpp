#include "tools/run/recording.hpp"

#include <cutictoc/errors.hpp>
#include <future>
#include <thread>

namespace cutictoc::run {
namespace {

using detail::gpu_collector;
using detail::gpu_health;

/// Starts CUDA at first use. Even asking whether there is a GPU starts the driver, after which a forked child cannot
/// use the GPU.
class cuda_on_demand final : public detail::gpu_platform {
 public:
  int current() override { return cuda().current(); }
  std::vector<int> in_use() override { return cuda().in_use(); }
  std::unique_ptr<gpu_collector> open(int id, const profiler_options& options, detail::u64 origin_ns,
                                      std::atomic<detail::u32>& next_measure,
                                      const detail::collect_observer& observer) override {
    return cuda().open(id, options, origin_ns, next_measure, observer);
  }

 private:
  static gpu_platform& cuda() {
    std::string why_not;
    gpu_platform* const found = detail::find_cuda(why_not);
    if (found == nullptr) throw usage_error("cutictoc: kernels were not recorded: " + why_not);
    return *found;
  }
};

detail::gpu_platform& on_demand() {
  static auto* const platform = new cuda_on_demand;
  return *platform;
}

}  // namespace

recording::recording(const profiler_options& options, detail::u64 origin_ns)
    : sources_(options, on_demand(), origin_ns),
      streamer_(sources_, options.streaming.value_or(streaming_options{}).path) {
  if (options.watchdog) watchdog_.emplace(sources_, *options.watchdog);
  detail::cpu_recorder::install(sources_.cpu);
}

recording::~recording() { detail::cpu_recorder::install(nullptr); }

void recording::attach_to_current_gpu(const std::vector<const detail::unit*>& units,
                                      const std::vector<void*>& modules) {
  if (gpu_collector* const gpu = sources_.open_current_gpu()) {
    for (const detail::unit* each : units) gpu->attach(each);
    for (void* each : modules) sources_.attach(*gpu, static_cast<CUmod_st*>(each));
  }
}

bool recording::set_recording(bool on, stream_handle stream) {
  gpu_collector* const gpu = sources_.open_current_gpu();
  if (gpu != nullptr) gpu->set_recording(on, stream);
  return gpu != nullptr;
}

void recording::detach(detail::probed_code leaving) {
  detail::cpu_recorder::forget_sites();
  streamer_.detach(leaving);
}

std::vector<note> recording::wait_for_kernels(std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::vector<note> troubles;
  for (gpu_collector* const gpu : sources_.gpus()) {
    std::packaged_task<gpu_health()> waiting([gpu] { return gpu->health(true); });
    std::future<gpu_health> answer = waiting.get_future();
    std::thread(std::move(waiting)).detach();
    if (answer.wait_until(deadline) == std::future_status::timeout) {
      troubles.push_back({"still_running", "A kernel on GPU " + std::to_string(gpu->id()) +
                                               " was still running when the program ended."});
    } else if (const gpu_health health = answer.get(); health.now == gpu_health::state::crashed) {
      troubles.push_back(health.remark);
      crashed_ = true;
    } else if (health.error) {
      sources_.add_note(health.remark);
    }
  }
  for (const note& each : troubles) sources_.add_note(each);
  return troubles;
}

summary recording::close() {
  watchdog_.reset();
  try {
    streamer_.close();
  } catch (const cuda_error&) {
    if (!crashed_) throw;  // A crash also fails the stream, whose error says less. The file is ended all the same.
  }
  return streamer_.summary();
}

}  // namespace cutictoc::run
