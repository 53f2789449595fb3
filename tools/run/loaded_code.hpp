// The device code that the program loads through the driver. A module that has the probe is found at its first launch,
// and under `--auto` a kernel that has PTX gets a copy with probes.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "host/profiler/launch_filter.hpp"
#include "tools/run/probed_copy.hpp"
#include "tools/run/settings.hpp"

namespace cutictoc::run {

/// Any thread may call the members.
class loaded_code {
 public:
  /// `filter` may be null.
  loaded_code(const settings& command, detail::launch_filter* filter) : command_(command), filter_(filter) {}

  /// `owner` is a module or a library that has just been loaded. `image` is called only under `--auto`.
  void note_load(handle owner, const std::function<std::shared_ptr<const code_image>()>& image);
  /// `part` is a library's kernel or module, or a kernel's function.
  void note_part(handle part, handle whole);

  /// Returns the kernel to launch in the current context. Sets `found` if there is a new module for `take_modules`.
  handle choose(const kernel_launch& launch, bool& found);
  /// Returns the current context's modules that have the probe, each once.
  std::vector<handle> take_modules();

  /// Forgets a module or a library that is about to be unloaded. Calls `detach` for each module with a probe in it.
  void unload(handle owner, const std::function<void(handle)>& detach);

 private:
  using context_id = unsigned long long;

  struct known_kernel {
    handle owner = nullptr;
    std::optional<probed_copy> copy;
  };
  struct probed_module {
    context_id context;
    handle owner;
    bool is_copy;
    bool taken = false;
  };

  [[nodiscard]] handle owner_of(handle part) const;
  void examine(const kernel_launch& launch, context_id context, known_kernel& known);

  const settings& command_;
  detail::launch_filter* const filter_;
  std::mutex mutex_;
  std::map<handle, handle> wholes_;
  std::map<handle, std::shared_ptr<const code_image>> images_;
  std::map<std::pair<context_id, handle>, known_kernel> kernels_;
  std::map<handle, probed_module> modules_;
};

/// preload.cpp defines these two. The first returns null once the process has stopped recording.
loaded_code* code_of_process() noexcept;
/// Decodes the regions of a module that is about to be unloaded.
void detach_module(handle module) noexcept;

}  // namespace cutictoc::run
