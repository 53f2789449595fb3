// Tells a machine with no GPU from one whose GPU cannot be used, and says what would cure that.
#pragma once

#include <cutictoc/errors.hpp>
#include <string>

namespace cutictoc::detail {

/// Returns zero, with the reason in `why_none`, if the machine has no GPU or the process is not to see one. Throws
/// `cuda_error` if there is a GPU that CUDA cannot use.
int count_gpus(std::string& why_none);

/// Returns an error from opening a GPU with its cure added, if one is known.
cuda_error with_cure(const cuda_error& error);

}  // namespace cutictoc::detail
