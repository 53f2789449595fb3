#include "tools/run/driver_wrappers.hpp"

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "tools/run/driver_filter.hpp"
#include "tools/run/loaded_code.hpp"

namespace cutictoc::run {
namespace {

struct launch_config {
  unsigned grid[3], block[3], shared_bytes;
  handle stream;
};
constexpr std::uintptr_t per_thread_stream = 2;
constexpr std::string_view per_thread_ending = "_ptsz";

std::atomic<unsigned> notice{1};
thread_local std::pair<handle, unsigned> noticed;
/// One wrapper can be reached from inside another, by another route or through another tool's hook.
thread_local bool is_launching = false;

/// Returns the status of `submit`, which launches `work` in `stream`. `Filter` is that for its kind of work.
template <auto Filter, class Submit>
int watch_launch(handle work, handle stream, Submit submit) {
  std::pair<handle, unsigned> now{nullptr, notice.load()};
  detail::launch_filter* const filter = filter_of_process();
  if (!DRIVER(cuCtxGetCurrent, &now.first) || (now == noticed && filter == nullptr)) return submit();
  int capturing = 0;
  if (!DRIVER(cuStreamIsCapturing, stream, &capturing) || capturing != 0) return submit();
  if (std::exchange(noticed, now) != now) before_launch();
  if (filter == nullptr) return submit();
  int status = 0;
  Filter(*filter, work, stream, [&] { status = submit(); });
  return status;
}

/// `submit` takes the kernel. If the driver refuses a probed copy's launch, the program gets its own kernel's answer.
template <class Submit>
int watch_kernel(const kernel_launch& launch, Submit submit) {
  loaded_code* const code = code_of_process();
  if (code == nullptr || is_launching) return submit(launch.kernel);
  is_launching = true;
  bool found = false;
  const int error_before = errno;
  handle chosen = code->choose(launch, found);
  errno = error_before;
  if (found) renew_launch_notice();
  const int status = watch_launch<filter_kernel_launch>(launch.kernel, launch.stream, [&] {
    const int first = submit(chosen);
    return first == 0 || chosen == launch.kernel ? first : submit(launch.kernel);
  });
  is_launching = false;
  return status;
}

/// `BySymbol` only tells two sets of real functions apart.
template <bool PerThread, bool BySymbol>
struct wrappers {
  template <auto Wrapper>
  static inline std::atomic<decltype(Wrapper)> real;

  static handle meant(handle stream) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return stream == nullptr && PerThread ? reinterpret_cast<handle>(per_thread_stream) : stream;
  }

  static int launch(handle kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                    unsigned shared_bytes, handle stream, void** arguments, void** extra) {
    return watch_kernel({kernel, bx * by * bz, shared_bytes, meant(stream)}, [&](handle chosen) {
      return real<launch>.load()(chosen, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments, extra);
    });
  }

  static int launch_cooperative(handle kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                unsigned bz, unsigned shared_bytes, handle stream, void** arguments) {
    return watch_kernel({kernel, bx * by * bz, shared_bytes, meant(stream)}, [&](handle chosen) {
      return real<launch_cooperative>.load()(chosen, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments);
    });
  }

  static int launch_ex(const launch_config* config, handle kernel, void** arguments, void** extra) {
    const auto submit = [&](handle chosen) { return real<launch_ex>.load()(config, chosen, arguments, extra); };
    if (config == nullptr) return submit(kernel);
    const unsigned threads = config->block[0] * config->block[1] * config->block[2];
    return watch_kernel({kernel, threads, config->shared_bytes, meant(config->stream)}, submit);
  }

  static int launch_graph(handle graph, handle stream) {
    const auto submit = [&] { return real<launch_graph>.load()(graph, stream); };
    if (std::exchange(is_launching, true)) return submit();
    const int status = watch_launch<filter_graph_launch>(graph, meant(stream), submit);
    is_launching = false;
    return status;
  }

  template <class Options>
  struct instantiation {
    static int call(handle* executable, handle graph, Options options) {
      const int status = real<call>.load()(executable, graph, options);
      detail::launch_filter* const filter = filter_of_process();
      if (status == 0 && filter != nullptr) note_graph(*filter, *executable, graph);
      return status;
    }
  };

  /// `Which` tells apart the driver's functions that have the same parameters.
  template <int Which, class Image, class... Options>
  struct loading {
    static int call(handle* owner, const Image* image, Options... options) {
      const int status = real<call>.load()(owner, image, options...);
      loaded_code* const code = code_of_process();
      if (status != 0 || code == nullptr) return status;
      code->note_load(*owner, [&] {
        if constexpr (std::is_same_v<Image, char>) return code_image::in_file(image);
        return code_image::at(image);
      });
      return status;
    }
  };

  template <int Which, class... Name>
  struct lookup {
    static int call(handle* part, handle whole, Name... name) {
      const int status = real<call>.load()(part, whole, name...);
      if (loaded_code* const code = code_of_process(); status == 0 && code != nullptr) code->note_part(*part, whole);
      return status;
    }
  };

  template <int Which>
  struct unloading {
    static int call(handle owner) {
      if (loaded_code* const code = code_of_process()) code->unload(owner, detach_module);
      return real<call>.load()(owner);
    }
  };

  template <auto Wrapper>
  struct entry {
    /// A wrapper serves one driver function, so a second version of the same entry point is left unwrapped.
    static void* around(void* address) {
      const auto given = reinterpret_cast<decltype(Wrapper)>(address);
      decltype(Wrapper) known = nullptr;
      const bool is_own = real<Wrapper>.compare_exchange_strong(known, given) || known == given;
      return is_own ? reinterpret_cast<void*>(Wrapper) : address;
    }
  };

  /// driver_hooks.cpp exports the same names.
  static auto find(std::string_view name) -> void* (*)(void*) {
    using count = unsigned;
    if (name == "cuLaunchKernel") return entry<launch>::around;
    if (name == "cuLaunchCooperativeKernel") return entry<launch_cooperative>::around;
    if (name == "cuLaunchKernelEx") return entry<launch_ex>::around;
    if (name == "cuGraphLaunch") return entry<launch_graph>::around;
    if (name == "cuGraphInstantiateWithFlags") return entry<instantiation<std::uint64_t>::call>::around;
    if (name == "cuGraphInstantiateWithParams") return entry<instantiation<void*>::call>::around;
    if (name == "cuModuleLoad") return entry<loading<0, char>::call>::around;
    if (name == "cuModuleLoadData") return entry<loading<0, void>::call>::around;
    if (name == "cuModuleLoadFatBinary") return entry<loading<1, void>::call>::around;
    if (name == "cuModuleLoadDataEx") return entry<loading<0, void, count, void*, void*>::call>::around;
    if (name == "cuLibraryLoadData")
      return entry<loading<0, void, void*, void*, count, void*, void*, count>::call>::around;
    if (name == "cuLibraryLoadFromFile")
      return entry<loading<0, char, void*, void*, count, void*, void*, count>::call>::around;
    if (name == "cuLibraryGetKernel") return entry<lookup<0, const char*>::call>::around;
    if (name == "cuLibraryGetModule") return entry<lookup<0>::call>::around;
    if (name == "cuKernelGetFunction") return entry<lookup<1>::call>::around;
    if (name == "cuModuleUnload") return entry<unloading<0>::call>::around;
    if (name == "cuLibraryUnload") return entry<unloading<1>::call>::around;
    return nullptr;
  }
};

auto find_wrapper(route way, std::string_view name) -> void* (*)(void*) {
  if (way == route::looked_up) return wrappers<false, false>::find(name);
  if (way == route::looked_up_per_thread) return wrappers<true, false>::find(name);
  const std::size_t plain = name.size() - std::min(name.size(), per_thread_ending.size());
  return name.substr(plain) == per_thread_ending ? wrappers<true, true>::find(name.substr(0, plain))
                                                 : wrappers<false, true>::find(name);
}

}  // namespace

bool is_wrapped(std::string_view symbol) noexcept { return find_wrapper(route::symbol, symbol) != nullptr; }

void* wrap(route way, std::string_view name, void* address) noexcept {
  const auto around = find_wrapper(way, name);
  return around == nullptr ? address : around(address);
}

void renew_launch_notice() noexcept { ++notice; }

}  // namespace cutictoc::run
