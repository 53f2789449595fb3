// A program that leans on CUDA's state as far as the documentation allows. It must see the same with any profiler.
#pragma once

#include <dlfcn.h>

#include <csignal>
#include <cutictoc/cutictoc.cuh>
#include <functional>
#include <string>
#include <thread>

namespace demanding {

/// How many times the program's kernel runs, with one warp and one region.
inline constexpr unsigned launches = 9;

static __global__ void program_kernel() {
  TICTOC_KERNEL();
  TICTOC_SCOPE(work);
}

/// Where a program with a profiler of its own would call it.
struct profiler_calls {
  std::function<void()> begin = [] {};
  std::function<void(cudaStream_t, const std::function<void()>&)> measure = [](cudaStream_t, const auto& f) { f(); };
  std::function<void()> end = [] {};
};

/// All that the calling thread can see of CUDA and of its signals.
inline std::string describe_thread(const void* own_context) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  int device = 0, devices = 0;
  cudaGetDevice(&device);
  cudaGetDeviceCount(&devices);
  void* context = nullptr;
  reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"))(&context);
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  cudaThreadExchangeStreamCaptureMode(&mode);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::string text = std::string(cudaGetErrorName(cudaPeekAtLastError())) + ", device " + std::to_string(device) +
                     (context == own_context ? ", same context" : ", another context") + ", mode " +
                     std::to_string(mode) + (sigisemptyset(&blocked) != 0 ? "" : ", signals blocked") + ", in use:";
  for (int each = 0; each < devices; ++each) {
    unsigned flags = 0;
    int active = 0;
    reinterpret_cast<int (*)(int, unsigned*, int*)>(dlsym(driver, "cuDevicePrimaryCtxGetState"))(each, &flags, &active);
    if (active != 0) text += ' ' + std::to_string(each);
  }
  return text + '\n';
}

/// Runs on the last GPU, and returns what it saw.
inline std::string run(const profiler_calls& profiler) {
  int devices = 0;
  cudaGetDeviceCount(&devices);
  cudaSetDevice(devices - 1);
  void* context = nullptr;
  reinterpret_cast<int (*)(void**)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent"))(&context);
  cudaStream_t captured = nullptr, side = nullptr;
  cudaStreamCreateWithFlags(&captured, cudaStreamDefault);
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  void* memory = nullptr;
  cudaMalloc(&memory, std::size_t{1} << 60);  // The error stays unread to the end.

  // The first launch comes during a capture of the strictest kind, and another thread launches meanwhile.
  cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal);
  profiler.begin();
  const auto launch_aside = [&] { profiler.measure(side, [&] { program_kernel<<<1, 32, 0, side>>>(); }); };
  launch_aside();
  std::string seen = describe_thread(context);
  program_kernel<<<1, 32, 0, captured>>>();
  std::thread([&] {
    cudaSetDevice(devices - 1);
    launch_aside();
    launch_aside();
    seen += describe_thread(context);
  }).join();
  program_kernel<<<1, 32, 0, captured>>>();
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(captured, &graph);
  if (ended != cudaSuccess) return seen + "capture: " + cudaGetErrorName(ended) + '\n';
  std::size_t nodes = 0;
  cudaGraphGetNodes(graph, nullptr, &nodes);
  seen += "captured " + std::to_string(nodes) + " nodes\n";

  cudaGraphExec_t ready = nullptr;
  cudaGraphInstantiate(&ready, graph, 0);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(ready, captured);
  seen += std::string(cudaGetErrorName(cudaDeviceSynchronize())) + '\n';
  // A thread that never chose a device ends the recording.
  std::thread([&] {
    profiler.end();
    seen += describe_thread(nullptr);
  }).join();
  cudaGraphExecDestroy(ready);
  cudaGraphDestroy(graph);
  for (cudaStream_t each : {captured, side}) cudaStreamDestroy(each);
  seen += describe_thread(context);
  cudaGetLastError();
  return seen;
}

}  // namespace demanding
