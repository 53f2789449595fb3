// What tests set and see of the stand-in for CUDA in driver/. The stand-in replaces both the runtime and the driver, so
// the library's real CUDA code runs with no GPU. It follows the CUDA documentation on contexts, graph captures and the
// last error. Kernels run on the calling thread as they are launched, in the model of tests/support.
#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

namespace stand_in {

struct machine {
  int devices = 4;
  int driver_version = CUDART_VERSION;
  cudaError_t start_status = cudaSuccess;    ///< What CUDA's first call returns.
  cudaError_t context_status = cudaSuccess;  ///< What making a primary context returns.
  bool one_context = false;                  ///< As in exclusive-process mode, or on a full MPS server.
  bool virtual_memory = true;
  /// A MIG instance, or a client with a share of an MPS server, has fewer SMs than `%nsmid` says.
  unsigned sm_count = 4, sm_ids = 4;
  /// A module that has a kernel with this in its symbol has no code for the GPUs.
  std::string without_code;
};

/// Ends all contexts, and starts anew on another machine.
void restart(const machine& next);

/// The devices that have a primary context.
std::vector<int> devices_in_use();

/// Returns the calls that have waited for a whole device since this was last asked.
std::vector<std::string> take_waits();

/// Each use of memory, a stream or an event that was freed, or that belongs to another context.
std::vector<std::string> faults();

}  // namespace stand_in
