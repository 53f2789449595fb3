// Puts the wrappers of driver_wrappers.hpp between the program and the CUDA driver.
//
// A runtime, static or shared, opens the driver, takes cuGetProcAddress from dlsym, and takes all else from that
// function. Other programs take each function from dlsym, or link to the driver. So the library stands in for dlsym,
// and exports the functions that it wraps.
#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstring>

#include "tools/run/driver_calls.hpp"
#include "tools/run/driver_wrappers.hpp"

namespace cutictoc::run {
namespace {

using get_address = int(const char* name, void** address, int version, std::uint64_t flags, int* found);
constexpr const char* get_address_symbol = "cuGetProcAddress_v2";
constexpr std::uint64_t per_thread_flag = 2;
constexpr int first_version = 12000, not_initialised = 3;

std::atomic<get_address*> driver_get_address;

int wrapped_get_address(const char* name, void** address, int version, std::uint64_t flags, int* found) {
  const int status = driver_get_address.load()(name, address, version, flags, found);
  if (status != 0 || *address == nullptr) return status;
  if (std::strcmp(name, "cuGetProcAddress") == 0 && version >= first_version) {
    *address = reinterpret_cast<void*>(wrapped_get_address);
  } else {
    *address = wrap((flags & per_thread_flag) != 0 ? route::looked_up_per_thread : route::looked_up, name, *address);
  }
  return status;
}

using lookup = void*(void* library, const char* name) noexcept;

[[gnu::noinline]] lookup* system_dlsym() {
#ifdef __x86_64__
  constexpr const char* version = "GLIBC_2.2.5";
#else
  constexpr const char* version = "GLIBC_2.17";
#endif
  static std::atomic<lookup*> found;
  if (found.load() == nullptr) found = reinterpret_cast<lookup*>(dlvsym(RTLD_NEXT, "dlsym", version));
  return found;
}

bool is_in_this_library(void* address) {
  Dl_info own{}, other{};
  return dladdr(&driver_get_address, &own) != 0 && dladdr(address, &other) != 0 && own.dli_fbase == other.dli_fbase;
}

[[gnu::noinline]] bool is_hooked(const char* name) {
  return name[0] == 'c' && name[1] == 'u' && (std::strcmp(name, get_address_symbol) == 0 || is_wrapped(name));
}

[[gnu::noinline]] void* look_up_in_driver(void* driver, const char* name) {
  const bool is_driver = system_dlsym()(driver, "cuCtxGetCurrent") != nullptr;
  void* const address = system_dlsym()(driver, name);
  if (address == nullptr || !is_driver || is_in_this_library(address)) return address;
  driver_library = driver;
  if (std::strcmp(name, get_address_symbol) != 0) return wrap(route::symbol, name, address);
  driver_get_address = reinterpret_cast<get_address*>(address);
  return reinterpret_cast<void*>(wrapped_get_address);
}

/// Every exported function takes at most eleven integers or pointers, which the ABI passes alike.
using word = std::uintptr_t;
using forwarded = int(word, word, word, word, word, word, word, word, word, word, word);

forwarded* find_linked(std::atomic<forwarded*>& known, const char* name) {
  if (known.load() != nullptr) return known;
  if (void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD))
    known = reinterpret_cast<forwarded*>(look_up_in_driver(driver, name));
  return known;
}

}  // namespace
}  // namespace cutictoc::run

extern "C" {

/// The result of the system's dlsym depends on its caller, so the call below must compile to a jump.
/// tools/cmake/wheel.cmake sets the flags for that.
void* dlsym(void* library, const char* name) noexcept {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  if (library != RTLD_NEXT && library != RTLD_DEFAULT && cutictoc::run::is_hooked(name)) {
    return cutictoc::run::look_up_in_driver(library, name);
  }
  return cutictoc::run::system_dlsym()(library, name);
}

/// The linker sends the profiler's own CUDA runtime here, so that its launches are not taken for the program's.
void* __wrap_dlsym(void* library, const char* name) noexcept {  // NOLINT(bugprone-reserved-identifier)
  return cutictoc::run::system_dlsym()(library, name);
}

using cutictoc::run::word;
#define EXPORT(name)                                                                                         \
  int name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k) {         \
    static std::atomic<cutictoc::run::forwarded*> known;                                                     \
    cutictoc::run::forwarded* const function = cutictoc::run::find_linked(known, #name);                     \
    return function == nullptr ? cutictoc::run::not_initialised : function(a, b, c, d, e, f, g, h, i, j, k); \
  }
#define EXPORT_FOR_BOTH_STREAMS(name) EXPORT(name) EXPORT(name##_ptsz)
// NOLINTBEGIN(readability-identifier-naming)
EXPORT(cuGetProcAddress_v2)
EXPORT_FOR_BOTH_STREAMS(cuLaunchKernel)
EXPORT_FOR_BOTH_STREAMS(cuLaunchCooperativeKernel)
EXPORT_FOR_BOTH_STREAMS(cuLaunchKernelEx)
EXPORT_FOR_BOTH_STREAMS(cuGraphLaunch)
EXPORT(cuGraphInstantiateWithFlags)
EXPORT_FOR_BOTH_STREAMS(cuGraphInstantiateWithParams)
EXPORT(cuModuleLoad)
EXPORT(cuModuleLoadData)
EXPORT(cuModuleLoadFatBinary)
EXPORT(cuModuleLoadDataEx)
EXPORT(cuLibraryLoadData)
EXPORT(cuLibraryLoadFromFile)
EXPORT(cuLibraryGetKernel)
EXPORT(cuLibraryGetModule)
EXPORT(cuKernelGetFunction)
EXPORT(cuModuleUnload)
EXPORT(cuLibraryUnload)
// NOLINTEND(readability-identifier-naming)
}
