#include "host/cuda/usable_gpus.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

namespace cutictoc::detail {
namespace {

/// Zero if the driver's library is missing.
int driver_version() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

std::string cure_for(cudaError_t status) {
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
      if (const int version = driver_version(); version != 0) {
        return fmt::format(
            "The driver supports CUDA {}.{}, and cutictoc was built with CUDA {}.{}. Update the driver, or build "
            "cutictoc with a toolkit of the driver's major version. The oldest supported driver is that of CUDA 12.4.",
            version / 1000, version % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
      }
      return "The driver's libcuda.so.1 was not found. Put it on the library path, or start the container with --gpus.";
    case cudaErrorStubLibrary:
      return "The toolkit's stub of libcuda.so was loaded. Take its `stubs` folder off LD_LIBRARY_PATH.";
    case cudaErrorSystemDriverMismatch:
      return "The driver's library and its kernel module differ in version. Reboot, as after updating the driver.";
    case cudaErrorCompatNotSupportedOnDevice:
      return "This GPU does not support the cuda-compat package. Take its folder off the library path.";
    case cudaErrorSystemNotReady:
      return "Start nvidia-fabricmanager, or whichever of the driver's services is not running.";
    case cudaErrorInitializationError:
      return "CUDA does not work in a child that was forked after its parent used CUDA. Start the process with exec.";
    case cudaErrorDevicesUnavailable:
      return "Another process may hold the GPU in exclusive-process mode. Choose a free GPU with CUDA_VISIBLE_DEVICES.";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "cutictoc was built with no code that this GPU and driver can run. Build it with CUDAARCHS=native.";
    case cudaErrorMpsConnectionFailed:
    case cudaErrorMpsRpcFailure:
    case cudaErrorMpsServerNotReady:
    case cudaErrorMpsMaxClientsReached:
    case cudaErrorMpsMaxConnectionsReached:
      return "The MPS server did not take this process. Its log, in CUDA_MPS_LOG_DIRECTORY, says why.";
    default:
      return "";
  }
}

}  // namespace

int count_gpus(std::string& why_none) {
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess) return devices;
  cudaGetLastError();
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool hidden = visible != nullptr && (*visible == 0 || *visible == '-');
  // Without the driver's library, only the kernel module's device file shows a GPU.
  const bool no_library =
      status == cudaErrorStubLibrary || (status == cudaErrorInsufficientDriver && driver_version() == 0);
  if (hidden || status == cudaErrorNoDevice || (no_library && access("/dev/nvidiactl", F_OK) != 0)) {
    why_none = hidden ? "CUDA_VISIBLE_DEVICES hides every GPU"
                      : fmt::format("there is no GPU ({})",
                                    no_library ? "no driver is installed" : cudaGetErrorString(status));
    return 0;
  }
  const std::string cure = cure_for(status);
  throw cuda_error(status, fmt::format("cutictoc: CUDA cannot use this machine's GPU: {} ({}). {} To record only CPU "
                                       "threads, set CUDA_VISIBLE_DEVICES to the empty string.",
                                       cudaGetErrorString(status), cudaGetErrorName(status),
                                       cure.empty() ? "See whether nvidia-smi works." : cure));
}

cuda_error with_cure(const cuda_error& error) {
  const std::string cure = cure_for(static_cast<cudaError_t>(error.code()));
  return cure.empty() ? error : cuda_error(error.code(), fmt::format("{}. {}", error.what(), cure));
}

}  // namespace cutictoc::detail
