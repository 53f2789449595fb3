// Asks the driver for the registers and the occupancy of the kernels that have recorded.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "host/cuda/driver.hpp"

namespace cutictoc::detail {

/// A site knows only the name of its function, so a kernel is found by name among those that the driver has loaded.
/// That fails for a cursor in a called function, and for instances whose names the two compilers spell differently.
class kernel_resources {
 public:
  /// The context of `modules` must be current.
  kernel_resources(const std::vector<CUmodule>& modules, int threads_an_sm);

  /// Sets the launch's registers and occupancy, if all kernels that may be its own agree on them.
  void describe(launch_info& launch, std::size_t dynamic_shared_bytes);

 private:
  struct kernel {
    CUfunction function;
    std::string instance;
  };
  using resources = std::pair<std::uint32_t, float>;

  [[nodiscard]] resources look_up(const std::string& name, int threads, std::size_t dynamic_shared_bytes) const;

  int threads_an_sm_;
  std::multimap<std::string, kernel> by_plain_name_;
  std::map<std::tuple<std::string, int, std::size_t>, resources, std::less<>> known_;
};

}  // namespace cutictoc::detail
