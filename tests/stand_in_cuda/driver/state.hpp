// The state that the stand-in's runtime, driver and kernels share. `lock` guards all of it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "tests/stand_in_cuda/machine.hpp"

struct CUctx_st {
  int device = 0;
  unsigned long long id = 0;  ///< Zero while the context is not active.
};

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
  bool invalidated = false;
};

struct CUstream_st {
  CUctx_st* context;
  bool blocking;
  std::unique_ptr<CUgraph_st> capture;
};

struct CUevent_st {
  CUctx_st* context;
  unsigned long long recorded_ns;
};

namespace stand_in {

struct allocation {
  std::size_t size;
  CUctx_st* context;  ///< Null for virtual memory, which belongs to no context.
  std::shared_ptr<char> pages;
  unsigned long long id;
};

/// A fat binary, as the program registers it.
struct module {
  struct variable {
    const void* host;
    std::string name;
    std::size_t size;
  };
  struct kernel {
    std::string symbol;
    std::size_t first_variable;  ///< Of those that its translation unit registered.
  };
  /// The module in one context.
  struct loaded {
    std::vector<char*> variables;
    char* sites;
  };

  std::vector<variable> variables;
  std::map<const void*, kernel> kernels;
  std::map<unsigned long long, loaded> by_context;
};

struct thread_state {
  std::vector<CUctx_st*> contexts;
  int device = 0;
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
};

struct state {
  machine is;
  std::vector<CUctx_st> primaries = std::vector<CUctx_st>(8);
  std::map<const char*, allocation> memory;
  std::map<CUstream_st*, std::unique_ptr<CUstream_st>> streams;
  std::map<CUevent_st*, std::unique_ptr<CUevent_st>> events;
  std::map<module*, std::unique_ptr<module>> modules;
  std::vector<std::string> waits, faults;
  unsigned long long next_id = 1;
  unsigned next_grid = 1;
};

state& all();
thread_state& own_thread();
std::unique_lock<std::recursive_mutex> lock();

/// Runs one call under the lock. `body` throws the status with which the call fails.
template <class Body>
cudaError_t status_of(Body body) {
  const auto held = lock();
  try {
    if (all().is.start_status != cudaSuccess) return all().is.start_status;
    body();
    return cudaSuccess;
  } catch (const cudaError_t status) {
    return status;
  }
}

CUctx_st* start_primary(int device);
/// As in the runtime, a thread with no context gets the primary context of its device.
CUctx_st* current();
/// Frees all that a context owns.
void end_context(CUctx_st* context);

/// Each of these invalidates the graph captures that forbid such a call, and then fails.
void potentially_unsafe();
void wait_for_device(const char* call);
/// Returns null for the legacy default stream.
CUstream_st* use_stream(cudaStream_t stream);
void enqueue(cudaStream_t stream, std::function<void()> work);
cudaStream_t create_stream(bool blocking);

/// Notes a fault, and fails.
[[noreturn]] void fault(std::string what);
char* allocate(std::size_t size, CUctx_st* context);
/// The allocation that holds an address, or the end of `state::memory`.
std::map<const char*, allocation>::iterator allocation_at(const void* address);
/// Notes a fault unless the current context can use the address.
void require_memory(const void* address, const char* user);

/// Loads the module into the current context, if need be.
module::loaded& load(module& code);
/// Returns the work of one launch.
std::function<void()> kernel_work(module& code, const module::kernel& kernel, dim3 blocks, void** arguments);

}  // namespace stand_in
