// The library that `cutictoc run` preloads into every process under it. It does nothing in a process until that records
// a region or launches a kernel, so shells and launchers get no thread, file or CUDA context.
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cutictoc/errors.hpp>
#include <mutex>
#include <thread>

#include "host/base/images.hpp"
#include "host/base/signals_blocked.hpp"
#include "host/io/metadata.hpp"
#include "host/profiler/versions.hpp"
#include "tools/run/driver_filter.hpp"
#include "tools/run/driver_wrappers.hpp"
#include "tools/run/endings.hpp"
#include "tools/run/last_thread.hpp"
#include "tools/run/loaded_code.hpp"
#include "tools/run/recording.hpp"
#include "tools/run/settings.hpp"

namespace cutictoc::run {
namespace {

using detail::cpu_recorder;
using detail::unit;

const settings* command = nullptr;

/// The state of one process. It is never destroyed, since threads may record while the process exits.
struct process_state {
  enum class phase : std::uint8_t { waiting, recording, over };

  std::mutex mutex;
  std::atomic<phase> now{phase::waiting};
  std::unique_ptr<recording> active;
  const std::unique_ptr<detail::launch_filter> filter = command->make_filter();
  loaded_code code{*command, filter.get()};
  bool saw_launch = false;
  bool attached = false;  // To a GPU.
  std::vector<const unit*> units_at_launch;
};

process_state* own = nullptr;
detail::u64 loaded_ns = 0;

/// Runs `f` under the process's lock, with signals blocked. An exception goes to the journal, and errno is restored, so
/// the program sees neither.
template <class F>
void locked(F f) noexcept {
  if (own == nullptr) return;
  const int error_before = errno;
  {
    const detail::signals_blocked quiet;
    const std::lock_guard lock(own->mutex);
    try {
      f(*own);
    } catch (const std::exception& error) {
      command->report("error", error.what());
    }
  }
  errno = error_before;
}

/// Returns the program's translation units, without those of this library.
std::vector<const unit*> program_units() { return detail::all_units(&detail::this_image()); }

[[gnu::destructor]] void report_foreign_code() {
  if (command == nullptr) return;
  for (const note& each : detail::foreign_code_notes()) command->report("foreign", each.text);
}

void finish(const time_limits& limits) {
  const auto began = std::chrono::steady_clock::now();
  locked([&](process_state& s) {
    if (s.now.exchange(process_state::phase::over) != process_state::phase::recording) return;
    s.active->decode_until(began + limits.for_samples);
    report_foreign_code();
    for (const note& each : s.active->wait_for_kernels(limits.for_kernels)) command->report("error", each.text);
    if (s.filter) {
      s.active->add_note({"chosen_launches", s.filter->describe()});
      if (s.filter->chosen() == 0) command->report("none_chosen", s.filter->describe());
    }
    command->report("closed", detail::summary_json(s.active->close()));
  });
}

/// Starts the recording if it has not begun or ended yet. Returns whether the process is recording.
bool start(process_state& s) {
  if (s.now != process_state::phase::waiting) return s.now == process_state::phase::recording;
  try {
    const profiler_options options = command->claim_file();
    s.active = std::make_unique<recording>(options, loaded_ns);
    command->report("opened", s.active->path().native());
    if (options.watchdog) command->report("watchdog", options.watchdog->path.native());
    finish_at_end(finish);
  } catch (...) {
    s.now = process_state::phase::over;
    throw;
  }
  s.now = process_state::phase::recording;
  return true;
}

bool is_recording() {
  if (own->now == process_state::phase::waiting) locked(start);
  // While the process ends, its busy threads give their cores to those that end the file.
  if (is_finishing()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return own->now == process_state::phase::recording;
}

void record(const detail::site* where, detail::u64 start_ns, detail::u64 end_ns, const unsigned* value) {
  const busy_scope busy;
  if (is_recording()) cpu_recorder::record(where, start_ns, end_ns, value);
}

void lap(const detail::site* where, detail::u64 end_ns, const unsigned* value) {
  const busy_scope busy;
  if (is_recording()) cpu_recorder::lap(where, end_ns, value);
}

detail::thread_role enter(const detail::site* kernel, bool wanted) {
  const busy_scope busy;
  return is_recording() ? cpu_recorder::enter(kernel, wanted) : detail::thread_role{};
}

/// Notes a new unit, which is attached at the next launch. During static constructors its CUDA module may not be
/// registered yet.
void loaded(const unit* added) {
  if (added == detail::this_image().units) return;
  static std::atomic<bool> reported[2];
  const bool for_gpu = added->locate != nullptr;
  if (!reported[for_gpu ? 1 : 0].exchange(true)) command->report(for_gpu ? "device_code" : "host_code");
  renew_launch_notice();
}

void detach(detail::probed_code leaving) noexcept {
  if (own->now != process_state::phase::recording) return;
  locked([&](process_state& s) {
    if (s.now == process_state::phase::recording) s.active->detach(leaving);
  });
}

void unloading(const unit* leaving) { detach(leaving); }

constexpr detail::hooks entry_points{record, lap, enter, cpu_recorder::leave, loaded, unloading};

/// Gives a forked child a fresh state. The parent's state is left untouched, since its threads are gone and its locks
/// may be held.
void forget_parent() {
  const bool over = own->now == process_state::phase::over;
  own = new process_state;
  if (over) own->now = process_state::phase::over;
  renew_launch_notice();
  exit_with_last_program_thread();
}

[[gnu::constructor]] void begin() {
  if (!settings::given()) return;
  command = new settings;
  const bool is_first = command->is_first_process();
  if (is_first) prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that the command cannot pass on.
  try {
    command->check();
  } catch (const usage_error& error) {
    command->report("refused", error.what());
    if (is_first) _exit(EXIT_FAILURE);
    return;
  }
  if (is_first) command->report("preloaded", command->file_of_rank().native());
  own = new process_state;
  loaded_ns = detail::steady_ns();
  exit_with_last_program_thread();
  pthread_atfork(nullptr, nullptr, forget_parent);
  detail::set_hooks(&entry_points);
  for (const unit* each : program_units()) loaded(each);
}

}  // namespace

void before_launch() noexcept {
  locked([](process_state& s) {
    const std::vector<const unit*> units = program_units();
    if (!std::exchange(s.saw_launch, true)) command->report("launched");
    const bool any = std::any_of(units.begin(), units.end(), [](const unit* u) { return u->locate != nullptr; });
    const std::vector<handle> modules = s.code.take_modules();
    if (!modules.empty()) command->report("device_code");
    if ((!any && modules.empty()) || !start(s)) return;
    s.active->attach_to_current_gpu(units, modules);
    const bool is_first = !std::exchange(s.attached, true);
    // The driver, and the runtime that each unit brought, have registered their exit handlers by now.
    if (std::exchange(s.units_at_launch, units) != units || is_first) finish_before_other_handlers();
  });
}

detail::launch_filter* filter_of_process() noexcept {
  return own == nullptr || own->now == process_state::phase::over ? nullptr : own->filter.get();
}

loaded_code* code_of_process() noexcept {
  return own == nullptr || own->now == process_state::phase::over ? nullptr : &own->code;
}

void detach_module(handle module) noexcept { detach(static_cast<CUmod_st*>(module)); }

bool switch_recording(bool on, void* stream) noexcept {
  bool switched = false;
  locked([&](process_state& s) {
    if (s.now != process_state::phase::recording || !std::exchange(s.attached, false)) return;
    switched = s.active->set_recording(on, static_cast<stream_handle>(stream));
    s.attached = true;  // After a failure, the next try waits for another context.
  });
  return switched;
}

}  // namespace cutictoc::run

/// Ends the preloaded recording. A program's own profiler calls this function first. Every release keeps the signature.
extern "C" void cutictoc_detail_stand_aside() noexcept {
  using namespace cutictoc::run;
  static std::atomic<bool> done;
  if (own == nullptr || done.exchange(true)) return;
  cutictoc::detail::set_hooks(nullptr);
  using namespace std::chrono_literals;
  finish({1h, 2h, 3h});
  locked([](process_state& s) { s.active.reset(); });
  command->report("own_profiler");
}
