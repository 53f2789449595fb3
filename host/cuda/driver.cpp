#include "host/cuda/driver.hpp"

#include <dlfcn.h>

#include "kernels/check.hpp"

namespace cutictoc::detail {

const driver_calls& driver() {
  static const driver_calls calls = [] {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    const auto find = [&](auto& call, const char* name) {
      void* const address = library == nullptr ? nullptr : dlsym(library, name);
      if (address == nullptr)
        throw cuda_error(cudaErrorInsufficientDriver, std::string("cutictoc: the CUDA driver lacks ") + name);
      call = reinterpret_cast<std::remove_reference_t<decltype(call)>>(address);
    };
    driver_calls found{};
#define CUTICTOC_FIND(member, name) find(found.member, #name);
    CUTICTOC_DRIVER_CALLS(CUTICTOC_FIND)
#undef CUTICTOC_FIND
    find(found.create_context, "cuCtxCreate_v2");
    return found;
  }();
  return calls;
}

void check(CUresult status, std::string_view doing) {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  const char* name = nullptr;
  const bool known =
      driver().error_text(status, &text) == CUDA_SUCCESS && driver().error_name(status, &name) == CUDA_SUCCESS;
  throw cuda_error(status, "cutictoc: " + std::string(doing) +
                               " failed: " + (known ? std::string(text) + " (" + name + ")" : std::to_string(status)));
}

bool is_capturing(CUstream stream, std::string_view doing) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), doing);
  return status != cudaStreamCaptureStatusNone;
}

in_context::in_context(CUcontext context) { check(driver().push_context(context), "using a CUDA context"); }

in_context::~in_context() {
  CUcontext left = nullptr;
  driver().pop_context(&left);
}

on_device::on_device(int device) {
  int current = 0;
  CUTICTOC_CHECK(cudaGetDevice(&current));
  if (current == device) return;
  {
    const relaxed_capture_mode relaxed;
    CUTICTOC_CHECK(cudaInitDevice(device, 0, 0));
  }
  CUcontext primary = nullptr;
  check(driver().retain_primary(&primary, device), "finding a device's CUDA context");
  driver().release_primary(device);  // The runtime holds it.
  other_.emplace(primary);
}

context_watch::context_watch() {
  CUTICTOC_CHECK(cudaFree(nullptr));  // Makes the runtime create it.
  check(driver().current_context(&context_), "finding the CUDA context");
  check(driver().context_id(context_, &id_), "finding the CUDA context");
}

bool context_watch::is_gone() const {
  unsigned long long now = 0;
  return driver().context_id(context_, &now) != CUDA_SUCCESS || now != id_;
}

void context_watch::require() const {
  if (!is_gone()) return;
  throw cuda_error(cudaErrorContextIsDestroyed,
                   "cutictoc: the device was reset after this profiler began, and no kernel has recorded since; "
                   "destroy the profiler and make a new one");
}

}  // namespace cutictoc::detail
