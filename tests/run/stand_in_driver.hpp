// A CUDA driver whose kernels print their symbols, and a runtime that reaches it as the real one does: through dlsym
// and cuGetProcAddress. A kernel's handle is its symbol, and so is that of a graph of that one kernel, and of its node.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

extern "C" {
[[gnu::used]] inline int cuCtxGetCurrent(void** context) { return *context = stdout, 0; }
[[gnu::used]] inline int cuStreamIsCapturing(void* /*stream*/, int* status) { return *status = 0; }
[[gnu::used]] inline int cuKernelGetName(const char** name, const char* kernel) { return *name = kernel, 0; }
[[gnu::used]] inline int cuGraphNodeGetType(void* /*node*/, int* type) { return *type = 0; }
[[gnu::used]] inline int cuGraphKernelNodeGetParams_v2(void* node, void** function) { return *function = node, 0; }
[[gnu::used]] inline int cuGraphLaunch(const char* graph, void* /*stream*/) { return std::puts(graph), 0; }

[[gnu::used]] inline int cuGraphGetNodes(void* graph, void** nodes, std::size_t* count) {
  if (nodes != nullptr) *nodes = graph;
  return *count = 1, 0;
}

[[gnu::used]] inline int cuGraphInstantiateWithFlags(const char** ready, const char* graph, std::uint64_t /*flags*/) {
  return *ready = graph, 0;
}

[[gnu::used]] inline int cuLaunchKernelEx(const void* /*config*/, const char* kernel, void** /*arguments*/,
                                          void** /*extra*/) {
  return std::puts(kernel), 0;
}

[[gnu::used]] inline int cuGetProcAddress_v2(const char* name, void** address, int /*version*/, std::uint64_t /*flags*/,
                                             int* /*found*/) {
  return *address = dlsym(dlopen(std::getenv("STAND_IN_DRIVER"), RTLD_NOW), name), 0;
}
}

namespace stand_in {

template <class Function>
Function* entry(const char* name) {
  void* address = dlsym(dlopen(std::getenv("STAND_IN_DRIVER"), RTLD_NOW), "cuGetProcAddress_v2");
  reinterpret_cast<decltype(cuGetProcAddress_v2)*>(address)(name, &address, 12040, 0, nullptr);
  return reinterpret_cast<Function*>(address);
}

inline void launch(const char* kernel) {
  const std::uint64_t config[8] = {};
  entry<decltype(cuLaunchKernelEx)>("cuLaunchKernelEx")(config, kernel, nullptr, nullptr);
}

inline void launch_graph(const char* kernel) {
  const char* ready = nullptr;
  entry<decltype(cuGraphInstantiateWithFlags)>("cuGraphInstantiateWithFlags")(&ready, kernel, 0);
  entry<decltype(cuGraphLaunch)>("cuGraphLaunch")(ready, nullptr);
}

}  // namespace stand_in
