// The calls of the CUDA driver that host/cuda/driver.hpp lists. Their statuses have the numbers of the runtime's.
#include <cstring>

#include "tests/stand_in_cuda/driver/state.hpp"

using namespace stand_in;

extern "C" {

int cuGetErrorName(cudaError_t status, const char** name) { return *name = cudaGetErrorName(status), 0; }
int cuGetErrorString(cudaError_t status, const char** text) { return *text = cudaGetErrorString(status), 0; }
int cuThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) { return cudaThreadExchangeStreamCaptureMode(mode); }

/// The library asks only for virtual memory.
int cuDeviceGetAttribute(int* value, int, int) { return *value = all().is.virtual_memory ? 1 : 0, 0; }

int cuDevicePrimaryCtxGetState(int device, unsigned*, int* active) {
  return status_of([&] { *active = all().primaries.at(device).id != 0 ? 1 : 0; });
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  return status_of([&] { *context = start_primary(device); });
}

int cuDevicePrimaryCtxRelease_v2(int) { return 0; }

int cuCtxGetCurrent(CUctx_st** context) {
  const std::vector<CUctx_st*>& own = own_thread().contexts;
  return *context = own.empty() ? nullptr : own.back(), 0;
}

int cuCtxGetId(const CUctx_st* context, unsigned long long* id) {
  return status_of([&] {
    if (context->id == 0) throw cudaErrorContextIsDestroyed;
    *id = context->id;
  });
}

int cuCtxPushCurrent_v2(CUctx_st* context) { return own_thread().contexts.push_back(context), 0; }

int cuCtxPopCurrent_v2(CUctx_st** context) {
  *context = own_thread().contexts.back();
  return own_thread().contexts.pop_back(), 0;
}

int cuCtxCreate_v2(CUctx_st** context, unsigned, int device) {
  return status_of([&] {
    if (all().is.one_context && all().primaries.at(device).id != 0) throw cudaErrorDevicesUnavailable;
    cuCtxPushCurrent_v2(*context = new CUctx_st{device, all().next_id++});
  });
}

int cuCtxDestroy_v2(CUctx_st* context) {
  return status_of([&] { end_context(std::unique_ptr<CUctx_st>(context).get()); });
}

int cuCtxSetLimit(int, std::size_t) { return 0; }

int cuStreamCreate(cudaStream_t* stream, unsigned flags) {
  return status_of([&] { *stream = create_stream(flags != cudaStreamNonBlocking); });
}

int cuStreamDestroy_v2(cudaStream_t stream) {
  return status_of([&] { all().streams.erase(use_stream(stream)); });
}

int cuStreamSynchronize(cudaStream_t stream) {
  return status_of([&] {
    potentially_unsafe();
    use_stream(stream);
  });
}

int cuMemcpyDtoHAsync_v2(void* to, const char* from, std::size_t bytes, cudaStream_t stream) {
  return status_of([&] {
    use_stream(stream);
    require_memory(from, "cuMemcpyDtoHAsync");
    std::memcpy(to, from, bytes);
  });
}

int cuMemAllocHost_v2(void** memory, std::size_t bytes) {
  return status_of([&] {
    potentially_unsafe();
    *memory = allocate(bytes, current());
  });
}

int cuMemFreeHost(const char* memory) {
  return status_of([&] { all().memory.erase(memory); });
}

int cuMemGetAddressRange_v2(const char** base, std::size_t* size, const char* address) {
  return status_of([&] {
    const auto found = allocation_at(address);
    if (found == all().memory.end()) throw cudaErrorSymbolNotFound;
    *base = found->first;
    *size = found->second.size;
  });
}

/// The library asks only for the buffer's id.
int cuPointerGetAttribute(unsigned long long* id, int, const char* address) {
  return status_of([&] {
    const auto found = allocation_at(address);
    if (found == all().memory.end()) throw cudaErrorInvalidValue;
    *id = found->second.id;
  });
}

int cuMemGetAllocationGranularity(std::size_t* bytes, const void*, int) {
  return *bytes = 2 << 20, all().is.virtual_memory ? cudaSuccess : cudaErrorNotSupported;
}

int cuMemAddressReserve(char** address, std::size_t bytes, std::size_t, const char*, unsigned long long) {
  return status_of([&] { *address = allocate(bytes, nullptr); });
}

int cuMemAddressFree(const char* address, std::size_t) { return cuMemFreeHost(address); }

// Reserved addresses have their memory already.
int cuMemCreate() { return 0; }
int cuMemRelease() { return 0; }
int cuMemMap() { return 0; }
int cuMemUnmap() { return 0; }
int cuMemSetAccess() { return 0; }

// The stand-in loads no code at run time, and knows no kernel's registers.
int cuModuleGetGlobal_v2() { return cudaErrorSymbolNotFound; }
int cuLibraryGetGlobal() { return cudaErrorSymbolNotFound; }
int cuLibraryGetModule() { return cudaErrorNotSupported; }
int cuFuncGetModule() { return cudaErrorNotSupported; }
int cuModuleGetFunctionCount() { return cudaErrorNotSupported; }
int cuModuleEnumerateFunctions() { return cudaErrorNotSupported; }
int cuFuncIsLoaded() { return cudaErrorNotSupported; }
int cuFuncGetName() { return cudaErrorNotSupported; }
int cuFuncGetAttribute() { return cudaErrorNotSupported; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor() { return cudaErrorNotSupported; }
}
