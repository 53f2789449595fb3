// The exceptions that the library throws. Failed file operations throw std::filesystem::filesystem_error.
#pragma once

#include <stdexcept>
#include <string>

namespace cutictoc {

/// A call that cannot be right as written: a bad size, an unknown name, a wrong order of calls.
class usage_error : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Data that is not a capture, or not one that this version can read. Only Python reads files, and raises this error as
/// `FormatError`.
class format_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A failed CUDA call or launch.
class cuda_error : public std::runtime_error {
 public:
  cuda_error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}

  /// Returns the `cudaError_t`.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

}  // namespace cutictoc
