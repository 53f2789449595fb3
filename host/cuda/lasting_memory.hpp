// Memory that kernels can write, and that is still there after their context is gone.
#pragma once

#include <memory>

namespace cutictoc::detail {

/// Pinned host memory, all zero, at an address that kernels can use too.
std::shared_ptr<char> allocate_lasting_host(std::size_t bytes);

/// Some virtual GPUs lack the calls that `allocate_lasting_device` needs.
bool has_lasting_memory(int device);

/// Device memory that belongs to no context, so that another can copy from it whatever the program's is waiting for.
std::shared_ptr<char> allocate_lasting_device(int device, std::size_t bytes);

}  // namespace cutictoc::detail
