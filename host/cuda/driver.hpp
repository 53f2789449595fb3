// The few calls that only the driver API has. They are looked up at run time, so that no program links libcuda.
#pragma once

#include <cuda.h>

#include <optional>
#include <string_view>

namespace cutictoc::detail {

// Each is (member, exported name). cuda.h maps the plain names to versions that differ between toolkits.
#define CUTICTOC_DRIVER_CALLS(X)                               \
  X(error_name, cuGetErrorName)                                \
  X(error_text, cuGetErrorString)                              \
  X(primary_state, cuDevicePrimaryCtxGetState)                 \
  X(retain_primary, cuDevicePrimaryCtxRetain)                  \
  X(release_primary, cuDevicePrimaryCtxRelease_v2)             \
  X(device_attribute, cuDeviceGetAttribute)                    \
  X(current_context, cuCtxGetCurrent)                          \
  X(context_id, cuCtxGetId)                                    \
  X(push_context, cuCtxPushCurrent_v2)                         \
  X(pop_context, cuCtxPopCurrent_v2)                           \
  X(destroy_context, cuCtxDestroy_v2)                          \
  X(set_limit, cuCtxSetLimit)                                  \
  X(swap_capture_mode, cuThreadExchangeStreamCaptureMode)      \
  X(create_stream, cuStreamCreate)                             \
  X(destroy_stream, cuStreamDestroy_v2)                        \
  X(wait_for_stream, cuStreamSynchronize)                      \
  X(copy_to_host, cuMemcpyDtoHAsync_v2)                        \
  X(allocate_pinned, cuMemAllocHost_v2)                        \
  X(free_pinned, cuMemFreeHost)                                \
  X(address_range, cuMemGetAddressRange_v2)                    \
  X(pointer_attribute, cuPointerGetAttribute)                  \
  X(granularity, cuMemGetAllocationGranularity)                \
  X(create_memory, cuMemCreate)                                \
  X(release_memory, cuMemRelease)                              \
  X(reserve_addresses, cuMemAddressReserve)                    \
  X(free_addresses, cuMemAddressFree)                          \
  X(map_memory, cuMemMap)                                      \
  X(unmap_memory, cuMemUnmap)                                  \
  X(set_access, cuMemSetAccess)                                \
  X(module_global, cuModuleGetGlobal_v2)                       \
  X(module_of_library, cuLibraryGetModule)                     \
  X(module_of_function, cuFuncGetModule)                       \
  X(count_functions, cuModuleGetFunctionCount)                 \
  X(list_functions, cuModuleEnumerateFunctions)                \
  X(loading_state, cuFuncIsLoaded)                             \
  X(function_name, cuFuncGetName)                              \
  X(function_attribute, cuFuncGetAttribute)                    \
  X(blocks_an_sm, cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(library_global, cuLibraryGetGlobal)

struct driver_calls {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CUTICTOC_MEMBER(member, name) decltype(&(name)) member;
  CUTICTOC_DRIVER_CALLS(CUTICTOC_MEMBER)
#undef CUTICTOC_MEMBER
  CUresult (*create_context)(CUcontext* made, unsigned flags, CUdevice device);
};

/// Whether the stream's work goes into a graph.
bool is_capturing(CUstream stream, std::string_view doing);

/// Call it only once the runtime has found a GPU.
const driver_calls& driver();

/// As for a `cudaError_t`, whose codes these share.
void check(CUresult status, std::string_view doing);

/// Until the end of the scope, this thread's allocations, queries and waits for its own streams do not invalidate a
/// graph capture that is under way. Waiting for the whole device, and using the legacy default stream, still do.
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() { driver().swap_capture_mode(&mode_); }
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;
  ~relaxed_capture_mode() { driver().swap_capture_mode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Makes a context current for a scope, with a `relaxed_capture_mode`.
class in_context {
 public:
  explicit in_context(CUcontext context);
  in_context(const in_context&) = delete;
  in_context& operator=(const in_context&) = delete;
  ~in_context();

 private:
  relaxed_capture_mode relaxed_;
};

/// Makes a device current for a scope. Going back with `cudaSetDevice` would create a context on the earlier device, if
/// the thread has none yet, and would replace a context of the program's own.
class on_device {
 public:
  explicit on_device(int device);

 private:
  std::optional<in_context> other_;
};

/// The calling thread's context, and whether it is still there.
class context_watch {
 public:
  context_watch();

  [[nodiscard]] CUcontext get() const { return context_; }
  /// After `cudaDeviceReset`, everything that it owned is gone, and its addresses may be the program's.
  [[nodiscard]] bool is_gone() const;
  /// Throws `cuda_error` if it is gone.
  void require() const;

 private:
  CUcontext context_ = nullptr;
  unsigned long long id_ = 0;
};

}  // namespace cutictoc::detail
