#include "tools/run/driver_hooks.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "tools/run/driver_filter.hpp"

namespace cutictoc::run {
namespace {

// The driver's types, spelt out so that a build with no toolkit can still tell a user why kernels were not recorded.
using handle = void*;
struct launch_config {
  unsigned grid[3], block[3], shared_bytes;
  handle stream;
};
using get_address = int(const char* name, void** address, int version, std::uint64_t flags, int* found);
constexpr std::uint64_t per_thread_flag = 2;
constexpr std::uintptr_t per_thread_stream = 2;
constexpr int first_version = 12000;

std::atomic<get_address*> driver_get_address;
std::atomic<int (*)(handle*)> current_context;
std::atomic<int (*)(handle, int*)> is_capturing;
std::atomic<unsigned> notice{1};
thread_local std::pair<handle, unsigned> noticed;

/// Returns the status of `submit`, which launches `work` in `stream`. `Filter` is that for its kind of work.
template <auto Filter, class Submit>
int watch_launch(handle work, handle stream, bool per_thread, Submit submit) {
  std::pair<handle, unsigned> now{nullptr, notice.load()};
  detail::launch_filter* const filter = filter_of_process();
  if (current_context.load()(&now.first) != 0 || (now == noticed && filter == nullptr)) return submit();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (stream == nullptr && per_thread) stream = reinterpret_cast<handle>(per_thread_stream);
  int capturing = 0;
  if (is_capturing.load()(stream, &capturing) != 0 || capturing != 0) return submit();
  if (std::exchange(noticed, now) != now) before_launch();
  if (filter == nullptr) return submit();
  int status = 0;
  Filter(*filter, work, stream, [&] { status = submit(); });
  return status;
}

template <bool PerThread>
struct wrappers {
  template <auto Wrapper>
  static inline std::atomic<decltype(Wrapper)> real;

  static int launch(handle kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                    unsigned shared_bytes, handle stream, void** arguments, void** extra) {
    return watch_launch<filter_kernel_launch>(kernel, stream, PerThread, [&] {
      return real<launch>.load()(kernel, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments, extra);
    });
  }

  static int launch_cooperative(handle kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                unsigned bz, unsigned shared_bytes, handle stream, void** arguments) {
    return watch_launch<filter_kernel_launch>(kernel, stream, PerThread, [&] {
      return real<launch_cooperative>.load()(kernel, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments);
    });
  }

  static int launch_ex(const launch_config* config, handle kernel, void** arguments, void** extra) {
    const auto submit = [&] { return real<launch_ex>.load()(config, kernel, arguments, extra); };
    return config == nullptr ? submit() : watch_launch<filter_kernel_launch>(kernel, config->stream, PerThread, submit);
  }

  static int launch_graph(handle graph, handle stream) {
    return watch_launch<filter_graph_launch>(graph, stream, PerThread,
                                             [&] { return real<launch_graph>.load()(graph, stream); });
  }

  template <class Options>
  static int instantiate(handle* executable, handle graph, Options options) {
    const int status = real<instantiate<Options>>.load()(executable, graph, options);
    detail::launch_filter* const filter = filter_of_process();
    if (status == 0 && filter != nullptr) note_graph(*filter, *executable, graph);
    return status;
  }

  /// Replaces `address` with the wrapper. A wrapper serves one driver function, so a second version of the same entry
  /// point is left unwrapped.
  template <auto Wrapper>
  static void replace(void*& address) {
    const auto given = reinterpret_cast<decltype(Wrapper)>(address);
    decltype(Wrapper) known = nullptr;
    if (real<Wrapper>.compare_exchange_strong(known, given) || known == given) {
      address = reinterpret_cast<void*>(Wrapper);
    }
  }

  static void wrap(std::string_view name, void*& address) {
    if (name == "cuLaunchKernel") replace<launch>(address);
    if (name == "cuLaunchCooperativeKernel") replace<launch_cooperative>(address);
    if (name == "cuLaunchKernelEx") replace<launch_ex>(address);
    if (name == "cuGraphLaunch") replace<launch_graph>(address);
    if (name == "cuGraphInstantiateWithFlags") replace<instantiate<std::uint64_t>>(address);
    if (name == "cuGraphInstantiateWithParams") replace<instantiate<void*>>(address);
  }
};

int wrapped_get_address(const char* name, void** address, int version, std::uint64_t flags, int* found) {
  const int status = driver_get_address.load()(name, address, version, flags, found);
  if (status != 0 || *address == nullptr) return status;
  if (std::strcmp(name, "cuGetProcAddress") == 0 && version >= first_version) {
    *address = reinterpret_cast<void*>(wrapped_get_address);
  } else if ((flags & per_thread_flag) != 0) {
    wrappers<true>::wrap(name, *address);
  } else {
    wrappers<false>::wrap(name, *address);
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

[[gnu::noinline]] void* look_up_in_driver(void* driver, const char* name) {
  void* const address = system_dlsym()(driver, name);
  if (address == nullptr) return nullptr;
  void* const context = system_dlsym()(driver, "cuCtxGetCurrent");
  void* const capturing = system_dlsym()(driver, "cuStreamIsCapturing");
  if (context == nullptr || capturing == nullptr) return address;
  current_context = reinterpret_cast<int (*)(handle*)>(context);
  is_capturing = reinterpret_cast<int (*)(handle, int*)>(capturing);
  filter_through(driver);
  driver_get_address = reinterpret_cast<get_address*>(address);
  return reinterpret_cast<void*>(wrapped_get_address);
}

}  // namespace

void renew_launch_notice() noexcept { ++notice; }

}  // namespace cutictoc::run

extern "C" {

/// The result of the system's dlsym depends on its caller, so the call below must compile to a jump.
/// tools/cmake/wheel.cmake sets the flags for that.
void* dlsym(void* library, const char* name) noexcept {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  if (library != RTLD_NEXT && library != RTLD_DEFAULT && std::strcmp(name, "cuGetProcAddress_v2") == 0) {
    return cutictoc::run::look_up_in_driver(library, name);
  }
  return cutictoc::run::system_dlsym()(library, name);
}

/// The linker sends the profiler's own CUDA runtime here, so that its launches are not taken for the program's.
void* __wrap_dlsym(void* library, const char* name) noexcept {  // NOLINT(bugprone-reserved-identifier)
  return cutictoc::run::system_dlsym()(library, name);
}
}
