// For `cutictoc run --auto`: the copy of a kernel to which the PTX pass has given probes. The pass runs in the
// command's process, and tools/cutictoc/_recording/pass_server.py is the other end of the talk with it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "tools/run/driver_calls.hpp"
#include "tools/run/images.hpp"

namespace cutictoc::run {

struct kernel_launch {
  handle kernel;
  unsigned threads, shared_bytes;
  handle stream;
};

/// The copy is a module of its own, in the context that was current when it was made. It uses the original's variables.
class probed_copy {
 public:
  /// `function` is the CUfunction of the launch's kernel, which lies in `module`. Returns nothing if the kernel is to
  /// run as it is; the command then knows why. `folder` is the command's.
  static std::optional<probed_copy> make(const std::filesystem::path& folder, const code_image& image, handle module,
                                         handle function, const kernel_launch& first);

  /// Returns the function to launch, after queueing what must precede it. Returns null if it cannot take this launch.
  handle prepare(const kernel_launch& launch);

  [[nodiscard]] handle module() const { return module_; }

 private:
  struct constant {
    std::uint64_t from, to;
    std::size_t bytes;
  };

  void take_attributes() const;

  handle original_ = nullptr, module_ = nullptr, function_ = nullptr;
  unsigned most_threads_ = 0, shared_bytes_ = 0;
  std::vector<constant> constants_;  // A module cannot read another's constant bank, so each launch copies these.
};

}  // namespace cutictoc::run
