#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cutictoc/errors.hpp>
#include <cutictoc/profiler.hpp>
#include <map>

#include "host/base/images.hpp"
#include "host/model/options.hpp"
#include "host/profiler/streamer.hpp"
#include "host/profiler/versions.hpp"
#include "host/profiler/watchdog.hpp"

namespace cutictoc {

using detail::gpu_collector;
using detail::u32;

struct profiler::state {
  struct open_measure {
    measure_info on_cpu;
    gpu_collector* gpu;
  };

  state(const profiler_options& options, const detail::profiler_hooks& hooks) : sources(options, hooks) {
    if (options.watchdog) watchdog.emplace(sources, *options.watchdog);
    if (options.streaming) streamer.emplace(sources, options.streaming->path);
  }

  [[nodiscard]] double now_ns() const { return static_cast<double>(detail::steady_ns() - origin_ns); }

  /// Returns whether any unit was new to a GPU. CUDA knows the units of a library that was built with -rdc only once
  /// the library's last unit has been constructed, so each newcomer is a reason to try the earlier ones again.
  bool attach_newcomers() {
    bool any = false;
    for (gpu_collector* const gpu : sources.gpus()) {
      for (const detail::unit* each : newcomers) any = gpu->attach(each) || any;
    }
    return any;
  }

  /// Tries the newcomers for the last time, in a call of the program. `mutex` must be held.
  void settle_newcomers(bool before_launches) {
    if (newcomers.empty()) return;
    try {
      if (attach_newcomers() && !before_launches) {
        sources.add_note(
            {"late_library",
             "A library that was built with -rdc was opened after the profiler began, and could not be "
             "attached at once, so its earliest kernels may be missing. Open it first, or use a measure."});
      }
    } catch (const cuda_error& error) {
      sources.add_note({"attach_failed", error.what()});
    }
    newcomers.clear();
  }

  void set_paused(bool now, stream_handle stream) {
    const std::lock_guard lock(mutex);
    settle_newcomers(true);
    sources.set_recording(!now, stream);
    paused = now;
  }

  void finish(u32 id, bool quietly) {
    sources.cpu->close_measure(id);
    const std::lock_guard lock(mutex);
    auto [on_cpu, gpu] = std::move(open_measures.extract(id).mapped());
    on_cpu.end_ns = now_ns();
    if (!paused) sources.measures.add(std::move(on_cpu), gpu != nullptr);
    if (gpu != nullptr) gpu->end_measure(id, quietly);
  }

  void attach(detail::probed_code code) {
    const std::lock_guard lock(mutex);
    gpu_collector* const gpu = sources.open_current_gpu();
    if (gpu == nullptr) throw usage_error("cutictoc: attach needs a current device that the profiler covers");
    sources.attach(*gpu, code);
  }

  void detach(detail::probed_code code) {
    if (streamer) return streamer->detach(code);
    sources.detach(code, [this](gpu_collector& gpu) { sources.decode_for_collect(gpu); });
  }

  detail::streamer& stream(const char* call) {
    if (!streamer) throw usage_error(std::string("cutictoc: ") + call + "() needs the option `streaming`");
    return *streamer;
  }

  /// Reads the finished measures of each GPU before a drain, after waiting for its kernels if `waiting` is true.
  /// Returns the error of a GPU that has crashed, or null.
  std::exception_ptr catch_up(bool waiting) {
    std::exception_ptr crash;
    for (gpu_collector* const gpu : sources.gpus()) {
      const detail::gpu_health health = gpu->health(waiting);
      if (health.error) sources.add_note(health.remark);
      if (health.now == detail::gpu_health::state::crashed) crash = health.error;
      // Another thread may hold the lock while it waits for a kernel. The GPU's measures are then read later.
      const std::unique_lock lock = waiting ? std::unique_lock(mutex) : std::unique_lock(mutex, std::try_to_lock);
      if (!lock) continue;
      gpu->catch_up(!health.error);
      if (waiting && !health.error) settle_newcomers(false);
    }
    return crash;
  }

  /// Runs `f`, and then throws `crash` if it is set. A crash also fails the stream, but the stream's error says less.
  template <class F>
  static void throw_crash_first(const std::exception_ptr& crash, F f) {
    try {
      f();
    } catch (const cuda_error&) {
      if (!crash) throw;
    }
    if (crash) std::rethrow_exception(crash);
  }

  void close(bool waiting) {
    detail::streamer& own = stream("close");
    const std::exception_ptr crash = catch_up(waiting);
    throw_crash_first(crash, [&] { own.close(); });
  }

  void close_quietly(bool waiting) noexcept {
    try {
      if (streamer) close(waiting);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the file has a note, if it can be written.
    }
  }

  /// Stops the threads of a profiler that is never destroyed, before CUDA shuts down. It waits for no kernel.
  static void at_exit() {
    if (getpid() != owner) return;  // A forked child has none of the threads.
    const std::lock_guard alive(live_mutex);
    exiting = true;
    if (live == nullptr) return;
    live->close_quietly(false);
    live->watchdog.reset();
  }

  /// Runs `f` on the live profiler, from a library's constructor or destructor. Nothing may throw there, so an error
  /// becomes a note with this `code`.
  template <class F>
  static void from_loader(const char* code, F f) noexcept {
    if (getpid() != owner) return;
    const std::lock_guard alive(live_mutex);
    if (live == nullptr) return;
    const std::lock_guard lock(live->mutex);
    try {
      f(*live);
    } catch (const std::exception& error) {
      live->sources.add_note({code, error.what()});
    }
  }

  static void loaded(const detail::unit* added) {
    from_loader("attach_failed", [&](state& s) {
      s.sources.note_binaries();
      s.newcomers.push_back(added);
      s.attach_newcomers();
    });
  }

  /// Detaches a unit. Its regions are decoded first only if a library is closed before exit; the units of the
  /// executable itself are unloaded only at exit.
  static void unloading(const detail::unit* leaving) {
    detail::cpu_recorder::forget_sites();
    Dl_info object{};
    link_map* map = nullptr;
    const bool in_library =
        dladdr1(leaving, &object, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) != 0 && map->l_name[0] != 0;
    from_loader("unload_failed", [&](state& s) {
      s.newcomers.erase(std::remove(s.newcomers.begin(), s.newcomers.end(), leaving), s.newcomers.end());
      if (in_library && !exiting) return s.detach(leaving);
      for (gpu_collector* const gpu : s.sources.gpus()) gpu->detach(leaving);
    });
  }

  static constexpr detail::hooks entry_points{detail::cpu_recorder::record,
                                              detail::cpu_recorder::lap,
                                              detail::cpu_recorder::enter,
                                              detail::cpu_recorder::leave,
                                              loaded,
                                              unloading};
  static inline std::mutex live_mutex;
  static inline state* live = nullptr;
  static inline std::atomic<pid_t> owner{0};
  static inline std::atomic<bool> exiting{false};

  /// Held during the program's calls to the profiler. Snapshots and background threads never take it, since those calls
  /// can hang.
  std::mutex mutex;
  detail::recorders sources;
  const detail::u64 origin_ns = static_cast<detail::u64>(sources.process().origin_steady_ns);
  bool paused = false;
  std::vector<const detail::unit*> newcomers;  ///< Loaded since the program last called the profiler.
  std::map<u32, open_measure> open_measures;
  std::optional<detail::watchdog> watchdog;
  std::optional<detail::streamer> streamer;
};

profiler::profiler(const profiler_options& options) : profiler(options, {}) {}

profiler::profiler(const profiler_options& options, const detail::profiler_hooks& hooks) {
  detail::require_matching_headers();
  detail::check_options(options);
  // Under `cutictoc run`, the program's own profiler takes over.
  if (void* const stand_aside = dlsym(RTLD_DEFAULT, "cutictoc_detail_stand_aside"))
    reinterpret_cast<void (*)()>(stand_aside)();
  const std::lock_guard alive(state::live_mutex);
  bool taken = false;  // Perhaps by another copy of this library.
  detail::for_each_image([&](const detail::image& each) { taken = taken || each.live != nullptr; });
  if (taken) throw usage_error("cutictoc: another profiler is alive, and there can be only one at a time");

  state_ = std::make_unique<state>(options, hooks);
  state::live = state_.get();
  state::owner = getpid();
  if (options.streaming || options.watchdog) std::atexit(state::at_exit);
  detail::cpu_recorder::install(state_->sources.cpu);
  detail::set_hooks(&state::entry_points);
}

profiler::~profiler() {
  if (getpid() != state::owner) {  // In a forked child, the threads, the devices and the file are the parent's.
    [[maybe_unused]] const state* const left_alone = state_.release();
    return;
  }
  const std::lock_guard alive(state::live_mutex);
  detail::set_hooks(nullptr);
  detail::cpu_recorder::install(nullptr);
  state::live = nullptr;
  // The watchdog still runs during this wait.
  wait_for_devices();
  state_->close_quietly(true);
  state_.reset();
}

void profiler::wait_for_devices() const {
  if (getpid() != state::owner) return;
  for (gpu_collector* const gpu : state_->sources.gpus()) gpu->health(true);
}

bool profiler::has_gpu() const noexcept { return state_->sources.has_gpu(); }

std::uint32_t profiler::begin(std::string_view name, stream_handle stream, bool with_events) {
  state& s = *state_;
  std::unique_lock lock(s.mutex);
  s.settle_newcomers(true);
  gpu_collector* const gpu = s.sources.open_current_gpu();
  const u32 id = s.sources.next_measure++;
  if (gpu != nullptr) {
    lock.unlock();  // The thread whose turn it is needs the lock to end its measure.
    gpu->take_turn(id);
    lock.lock();
    gpu->begin_measure(id, name, stream, with_events);
  }
  s.open_measures[id] = {{id, std::string(name), cpu_device, s.now_ns(), 0, std::nullopt, std::nullopt}, gpu};
  s.sources.cpu->open_measure(id);
  return id;
}

void profiler::end(std::uint32_t span) { state_->finish(span, false); }

void profiler::abandon(std::uint32_t span) noexcept {
  try {
    state_->finish(span, true);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller's own exception is on its way.
  }
}

void profiler::pause(stream_handle stream) { state_->set_paused(true, stream); }

void profiler::resume(stream_handle stream) { state_->set_paused(false, stream); }

void profiler::name_value(std::string_view region, std::uint32_t value, std::string_view name) {
  state_->sources.name_value({std::string(region), value, std::string(name)});
}

void profiler::attach(CUmod_st* module) { state_->attach(module); }

void profiler::attach(CUlib_st* library) { state_->attach(library); }

void profiler::detach(CUmod_st* module) {
  const std::lock_guard lock(state_->mutex);
  state_->detach(module);
}

void profiler::detach(CUlib_st* library) {
  const std::lock_guard lock(state_->mutex);
  state_->detach(library);
}

capture profiler::collect() {
  state& s = *state_;
  if (s.streamer) {
    throw usage_error("cutictoc: collect() has nothing to take while streaming; use summary(), snapshot() or the file");
  }
  // The long wait comes outside the lock, so that other threads' measures go on. The collect waits again inside the
  // lock, for whatever those threads have launched meanwhile.
  wait_for_devices();
  const std::lock_guard lock(s.mutex);
  s.settle_newcomers(false);
  s.sources.open_gpus_in_use();
  return s.sources.collect();
}

capture profiler::snapshot(std::optional<std::size_t> max_regions) { return state_->sources.snapshot(max_regions); }

cutictoc::summary profiler::summary() const { return state_->stream("summary").summary(); }

void profiler::flush() {
  detail::streamer& stream = state_->stream("flush");
  const std::exception_ptr crash = state_->catch_up(false);
  state::throw_crash_first(crash, [&] { stream.flush(); });
}

void profiler::close() { state_->close(true); }

void profiler::close_without_waiting() { state_->close(false); }

}  // namespace cutictoc
