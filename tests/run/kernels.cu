// A CUDA program whose only change is its macros. Each argument is one step; each launch of `kernel` records
// 8 regions.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cutictoc/cutictoc.cuh>
#include <string>

#include "../support/demanding_program.cuh"

namespace {

__device__ int launches;

__global__ void kernel(long long cycles) {
  TICTOC_KERNEL();
  for (int i = 0; i < 4; ++i) {
    TIC(on_gpu);
    TOC(on_gpu);
  }
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  if (threadIdx.x + blockIdx.x == 0) atomicAdd(&launches, 1);
}

template <class T>
__global__ void other(T cycles) {
  TICTOC_KERNEL();
  TIC(in_other);
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  TOC(in_other);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver ? 77 : 1);
}

void launch(cudaStream_t stream = nullptr, long long cycles = 0) {
  kernel<<<2, 32, 0, stream>>>(cycles);
  check(cudaGetLastError());
}

void launch_in_two_streams() {
  cudaStream_t streams[2] = {};
  for (cudaStream_t& each : streams) check(cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking));
  for (int i = 0; i < 20; ++i) {
    launch(streams[0], 300'000);
    other<<<2, 32, 0, streams[1]>>>(100'000);
  }
}

void replay_graph() {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch(stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&ready, graph));
  check(cudaGraphLaunch(ready, stream));
}

}  // namespace

int main(int count, char** words) {
  for (int i = 1; i < count; ++i) {
    const std::string step = words[i];
    long long none = 0;
    void* arguments[] = {&none};
    const cudaLaunchConfig_t config{2, 32, 0, nullptr, nullptr, 0};
    if (step == "launch") launch();
    if (step == "other") other<<<2, 32>>>(0);
    if (step == "streams") launch_in_two_streams();
    if (step == "slow") launch(nullptr, 200'000'000);
    if (step == "hang") launch(nullptr, 8'000'000'000);
    if (step == "graph") replay_graph();
    if (step == "cooperative") check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(kernel), 2, 32, arguments));
    if (step == "ex") check(cudaLaunchKernelEx(&config, kernel, none));
    if (step == "demanding") std::fputs(demanding::run({}).c_str(), stdout);
    if (step == "sync") check(cudaDeviceSynchronize());
    if (step == "reset") check(cudaDeviceReset());
    if (step == "term") std::raise(SIGTERM);
    if (step == "_exit") _exit(0);
    if (step == "cpu") TICTOC_MARK(on_cpu);
    if (step == "fork" && fork() != 0) wait(nullptr);
    if (step == "print") {
      int done = 0;
      check(cudaMemcpyFromSymbol(&done, launches, sizeof done));
      std::printf("%d launches\n", done);
    }
  }
}
