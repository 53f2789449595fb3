#include "host/timers/backend.hpp"

#include <cutictoc/errors.hpp>

#include "host/model/rank.hpp"
#include "host/timers/interval_ring.hpp"
#if CUTICTOC_WITH_CUDA
#include "host/cuda/collector.hpp"
#include "host/timers/cuda_backend.hpp"
#endif
#if CUTICTOC_WITH_OPENCL
#include "host/timers/opencl_backend.hpp"
#endif

namespace cutictoc::detail {
namespace {

class cpu_timer_backend final : public timer_backend {
 public:
  void* mark(void* /*queue*/) override { return nullptr; }
  void release(void* /*event*/) noexcept override {}
  std::optional<double> between(const timer_mark& from, const timer_mark& to, bool /*wait*/) override {
    return static_cast<double>(to.host_ns - from.host_ns);
  }
};

[[noreturn, maybe_unused]] void throw_not_built(const std::string& api, const std::string& option) {
  throw usage_error("cutictoc: this timer needs " + api + ", and the library was built with " + option + "=OFF");
}

}  // namespace

#if !CUTICTOC_WITH_CUDA
int timer_gpu_count() { return 0; }
std::unique_ptr<interval_ring> make_interval_ring(int /*device*/, std::size_t /*capacity*/) {
  throw_not_built("CUDA", "CUTICTOC_WITH_CUDA");
}
#endif

int device_of(place where) {
  const timer_api api = place_data::of(where).api;
  if (api == timer_api::cuda) {
#if CUTICTOC_WITH_CUDA
    return current_cuda_device();
#else
    throw_not_built("CUDA", "CUTICTOC_WITH_CUDA");
#endif
  }
  if (api == timer_api::opencl) {
#if CUTICTOC_WITH_OPENCL
    return opencl_device_of(static_cast<queue_handle>(place_data::of(where).queue));
#else
    throw_not_built("OpenCL", "CUTICTOC_WITH_OPENCL");
#endif
  }
  return cpu_device;
}

std::unique_ptr<timer_backend> make_timer_backend([[maybe_unused]] int device) {
#if CUTICTOC_WITH_OPENCL
  if (device >= first_opencl_device) return make_marker_backend();
#endif
#if CUTICTOC_WITH_CUDA
  if (device != cpu_device) return make_event_backend(device);
#endif
  return std::make_unique<cpu_timer_backend>();
}

device_info describe_timer_device([[maybe_unused]] int device) {
#if CUTICTOC_WITH_OPENCL
  if (device >= first_opencl_device) return describe_opencl_device(device);
#endif
#if CUTICTOC_WITH_CUDA
  if (device != cpu_device) return describe_cuda_device(device);
#endif
  return describe_cpu();
}

}  // namespace cutictoc::detail
