// Calls into the driver that the program has opened. Its types are spelt out, so that a build with no toolkit can still
// tell a user why kernels were not recorded.
#pragma once

#include <dlfcn.h>

#include <atomic>

namespace cutictoc::run {

using handle = void*;

/// The driver's library. The hooks set it before they hand out a wrapper.
inline std::atomic<void*> driver_library;

/// Calls a function of the driver, and returns whether it succeeded. Each place of call passes its own lambda, which
/// returns the name, and so has its own cached address.
template <class Name, class... Arguments>
bool call_driver(Name name, Arguments... arguments) {
  static const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver_library, name()));
  return function != nullptr && function(arguments...) == 0;
}
#define DRIVER(name, ...) call_driver([] { return #name; }, __VA_ARGS__)

/// Unlike the context's handle, its id is never used again.
inline unsigned long long current_context_id() {
  unsigned long long id = 0;
  DRIVER(cuCtxGetId, handle{}, &id);
  return id;
}

/// The runtime launches either a CUfunction or a CUkernel. Returns null if its name cannot be read.
inline const char* symbol_of(handle kernel) {
  const char* symbol = nullptr;
  return DRIVER(cuFuncGetName, &symbol, kernel) || DRIVER(cuKernelGetName, &symbol, kernel) ? symbol : nullptr;
}

}  // namespace cutictoc::run
