#include <algorithm>

#include "host/cuda/collector.hpp"
#include "host/cuda/driver.hpp"
#include "host/cuda/resources.hpp"
#include "host/cuda/usable_gpus.hpp"

namespace cutictoc::detail {
namespace {

class cuda_platform final : public gpu_platform {
 public:
  int current() override {
    int id = 0;
    CUTICTOC_CHECK(cudaGetDevice(&id));
    CUcontext context = nullptr;
    if (driver().current_context(&context) == CUDA_SUCCESS && context != nullptr) return id;
    // This thread has not used CUDA, so its device is only the default, which may be another rank's.
    const std::vector<int> used = in_use();
    return used.empty() || std::find(used.begin(), used.end(), id) != used.end() ? id : used.front();
  }

  std::vector<int> in_use() override {
    std::vector<int> ids;
    for (int id = 0; id < count(); ++id) {
      unsigned flags = 0;
      int active = 0;
      if (driver().primary_state(id, &flags, &active) == CUDA_SUCCESS && active != 0) ids.push_back(id);
    }
    return ids;
  }

  std::unique_ptr<gpu_collector> open(int id, const profiler_options& options, u64 origin_ns,
                                      std::atomic<u32>& next_measure, const collect_observer& observer) override {
    if (id < 0 || id >= count()) {
      throw usage_error("cutictoc: there is no device " + std::to_string(id) + "; this process sees " +
                        std::to_string(count()));
    }
    try {
      const on_device chosen(id);
      const relaxed_capture_mode relaxed;
      return open_cuda_collector(id, options, origin_ns, next_measure, observer);
    } catch (const cuda_error& error) {
      throw with_cure(error);
    }
  }

 private:
  static int count() {
    int devices = 0;
    CUTICTOC_CHECK(cudaGetDeviceCount(&devices));
    return devices;
  }
};

}  // namespace

gpu_platform* find_cuda(std::string& why_not) {
  static auto* const platform = new cuda_platform;  // Never destroyed: a profiler may outlive other statics.
  return count_gpus(why_not) > 0 ? platform : nullptr;
}

}  // namespace cutictoc::detail
