// The CUDA runtime's devices, memory, streams, events and graphs.
#include <cstring>
#include <cutictoc/detail/image.hpp>
#include <utility>

#include "tests/stand_in_cuda/driver/runtime_call.hpp"

using namespace stand_in;

namespace {

cudaError_t allocate_in_context(void** memory, std::size_t bytes) {
  return runtime_call([&] {
    potentially_unsafe();
    *memory = allocate(bytes, current());
  });
}

cudaError_t free_memory(void* memory, const char* call) {
  return runtime_call([&] {
    potentially_unsafe();
    current();
    if (memory == nullptr) return;
    all().waits.emplace_back(call);
    if (all().memory.erase(static_cast<char*>(memory)) == 0) fault(std::string(call) + " of memory that is gone");
  });
}

CUevent_st& use_event(cudaEvent_t event) {
  if (all().events.count(event) == 0) fault("an event that is gone");
  return *event;
}

cudaError_t wait_for_stream(cudaStream_t stream) {
  return runtime_call([&] {
    potentially_unsafe();
    use_stream(stream);
  });
}

cudaError_t wait_for_event(cudaEvent_t event) {
  return runtime_call([&] {
    potentially_unsafe();
    use_event(event);
  });
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(own_thread().last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return own_thread().last_error; }
const char* cudaGetErrorString(cudaError_t) { return "a stand-in's error"; }

const char* cudaGetErrorName(cudaError_t status) {
  thread_local std::string name;
  return (name = status == cudaSuccess ? "cudaSuccess" : "error " + std::to_string(status)).c_str();
}

cudaError_t cudaDriverGetVersion(int* version) { return *version = all().is.driver_version, cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call([&] { *count = all().is.devices; });
}

cudaError_t cudaGetDevice(int* device) {
  const thread_state& own = own_thread();
  return runtime_call([&] { *device = own.contexts.empty() ? own.device : own.contexts.back()->device; });
}

cudaError_t cudaInitDevice(int device, unsigned, unsigned) {
  return runtime_call([&] { start_primary(device); });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call([&] {
    CUctx_st* const primary = start_primary(device);
    thread_state& own = own_thread();
    (own.contexts.empty() ? own.contexts.emplace_back() : own.contexts.back()) = primary;
    own.device = device;
  });
}

cudaError_t cudaDeviceReset() {
  return runtime_call([] { end_context(current()); });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call([] { wait_for_device("cudaDeviceSynchronize"); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) {
  return runtime_call([&] { *value = which == cudaDevAttrClockRate ? 2'000'000 : 256; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  properties->major = 9;
  std::string_view("Stand-in").copy(properties->name, sizeof properties->name);
  return runtime_call([&] { properties->multiProcessorCount = static_cast<int>(all().is.sm_count); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return std::swap(*mode, own_thread().mode), cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) { return allocate_in_context(memory, bytes); }
cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned) { return allocate_in_context(memory, bytes); }
cudaError_t cudaFree(void* memory) { return free_memory(memory, "cudaFree"); }
cudaError_t cudaFreeHost(void* memory) { return free_memory(memory, "cudaFreeHost"); }
cudaError_t cudaHostUnregister(void* memory) { return free_memory(memory, "cudaHostUnregister"); }

cudaError_t cudaHostRegister(void* memory, std::size_t bytes, unsigned) {
  return runtime_call([&] {
    potentially_unsafe();
    all().memory[static_cast<char*>(memory)] = {bytes, current(), nullptr, all().next_id++};
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    enqueue(stream, [=] {
      require_memory(to, "cudaMemsetAsync");
      std::memset(to, value, bytes);
    });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call([&] {
    enqueue(stream, [=] {
      require_memory(kind == cudaMemcpyHostToDevice ? to : from, "cudaMemcpyAsync");
      std::memcpy(to, from, bytes);
    });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call([&] { *stream = create_stream(flags != cudaStreamNonBlocking); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call([&] {
    if (all().streams.erase(stream) == 0) fault("a stream that is gone");
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_for_stream(stream); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return wait_for_stream(stream); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return runtime_call([&] {
    auto made = std::make_unique<CUevent_st>(CUevent_st{current(), 0});
    *event = made.get();
    all().events[*event] = std::move(made);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&] { all().events.erase(&use_event(event)); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return runtime_call([&] {
    if (use_event(event).context != current()) throw cudaErrorInvalidResourceHandle;
    enqueue(stream, [=] { use_event(event).recorded_ns = cutictoc::detail::steady_ns(); });
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return wait_for_event(event); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_for_event(event); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return runtime_call([&] {
    potentially_unsafe();
    *milliseconds = static_cast<float>(use_event(stop).recorded_ns - use_event(start).recorded_ns) / 1e6F;
  });
}

/// Every capture is of the strictest kind, cudaStreamCaptureModeGlobal.
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return runtime_call([&] { use_stream(stream)->capture = std::make_unique<CUgraph_st>(); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call([&] {
    for (const auto& [handle, other] : all().streams) {
      if (stream == nullptr && other->capture && other->blocking && other->context == current())
        throw cudaErrorStreamCaptureImplicit;
    }
    const bool captures = stream != nullptr && use_stream(stream)->capture;
    *status = captures ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return runtime_call([&] {
    std::unique_ptr<CUgraph_st> ended = std::move(use_stream(stream)->capture);
    if (ended->invalidated) throw cudaErrorStreamCaptureInvalidated;
    *graph = ended.release();
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, std::size_t* count) {
  return *count = graph->nodes.size(), cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long) {
  return *ready = reinterpret_cast<cudaGraphExec_t>(new CUgraph_st(*graph)), cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
  return runtime_call([&] {
    for (const auto& node : reinterpret_cast<CUgraph_st*>(ready)->nodes) enqueue(stream, node);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
  return cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(ready));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int*, const void*, int, std::size_t, unsigned) {
  return cudaErrorNotSupported;  // Only CUB asks, and the stand-in does not run CUB's kernels.
}
}
