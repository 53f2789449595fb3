// The calls of the CUDA runtime through which nvcc's code registers its modules and launches their kernels.
#include <cstring>

#include "tests/stand_in_cuda/driver/runtime_call.hpp"

using namespace stand_in;

namespace {

thread_local cudaLaunchConfig_t pushed;

module& module_of(void** handle) { return *reinterpret_cast<module*>(handle); }

module& module_with_kernel(const void* host) {
  for (const auto& [handle, code] : all().modules) {
    if (code->kernels.count(host) != 0) return *code;
  }
  throw cudaErrorInvalidDeviceFunction;
}

char* address_of(const void* host) {
  for (const auto& [handle, code] : all().modules) {
    for (std::size_t i = 0; i < code->variables.size(); ++i) {
      if (code->variables[i].host == host) return load(*code).variables[i];
    }
  }
  throw cudaErrorInvalidSymbol;
}

cudaError_t launch(const void* host, dim3 blocks, void** arguments, cudaStream_t stream) {
  return runtime_call([&] {
    module& code = module_with_kernel(host);
    enqueue(stream, kernel_work(code, code.kernels.at(host), blocks, arguments));
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void** __cudaRegisterFatBinary(void*) {
  const auto held = lock();
  auto made = std::make_unique<module>();
  module* const handle = made.get();
  all().modules[handle] = std::move(made);
  return reinterpret_cast<void**>(handle);
}

void __cudaRegisterFatBinaryEnd(void**) {}
char __cudaInitModule(void**) { return 1; }

void __cudaUnregisterFatBinary(void** handle) {
  const auto held = lock();
  for (const auto& [context, loaded] : module_of(handle).by_context) {
    for (const char* each : loaded.variables) all().memory.erase(each);
  }
  all().modules.erase(&module_of(handle));
}

void __cudaRegisterFunction(void** handle, const char* host, char*, const char* symbol, int, void*, void*, void*, void*,
                            int*) {
  const auto held = lock();
  module_of(handle).kernels[host] = {symbol, module_of(handle).variables.size()};
}

void __cudaRegisterVar(void** handle, const char* host, char*, const char* name, int, std::size_t size, int, int) {
  const auto held = lock();
  module_of(handle).variables.push_back({host, name, size});
}

unsigned __cudaPushCallConfiguration(dim3 blocks, dim3 threads, std::size_t shared, cudaStream_t stream) {
  pushed = {blocks, threads, shared, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* blocks, dim3* threads, std::size_t* shared, cudaStream_t* stream) {
  std::tie(*blocks, *threads, *shared, *stream) =
      std::tie(pushed.gridDim, pushed.blockDim, pushed.dynamicSmemBytes, pushed.stream);
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* host) { return *kernel = host, cudaSuccess; }

cudaError_t __cudaLaunchKernel(const void* host, dim3 blocks, dim3, void** arguments, std::size_t,
                               cudaStream_t stream) {
  return launch(host, blocks, arguments, stream);
}

cudaError_t cudaLaunchKernel(const void* host, dim3 blocks, dim3, void** arguments, std::size_t, cudaStream_t stream) {
  return launch(host, blocks, arguments, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* shape, const void* host, void** arguments) {
  return launch(host, shape->gridDim, arguments, shape->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* host) {
  *attributes = {};
  return runtime_call([&] { load(module_with_kernel(host)); });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t*, const void* host) {
  return runtime_call([&] { load(module_with_kernel(host)); });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* host) {
  return runtime_call([&] { *address = address_of(host); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* host, const void* from, std::size_t bytes, std::size_t offset,
                                    cudaMemcpyKind, cudaStream_t stream) {
  return runtime_call([&] { enqueue(stream, [=, to = address_of(host) + offset] { std::memcpy(to, from, bytes); }); });
}
}
// NOLINTEND(bugprone-reserved-identifier)
