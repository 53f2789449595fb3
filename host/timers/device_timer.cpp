#include <array>
#include <atomic>
#include <cutictoc/device_timer.hpp>
#include <cutictoc/errors.hpp>
#include <map>

#include "host/profiler/versions.hpp"
#include "host/timers/stopwatch.hpp"

namespace cutictoc {
namespace {

constexpr std::string_view timer_name = "device_timer";

std::atomic<bool>& disabled(int device) {
  static std::array<std::atomic<bool>, detail::first_opencl_device + 1> flags{};
  return flags[device - cpu_device];
}

/// Asks CUDA only about GPUs, so that timing the CPU does not load the driver.
bool exists(int device) { return device == cpu_device || (device >= 0 && device < detail::timer_gpu_count()); }

std::vector<int> devices_in(int device) {
  if (exists(device)) return {device};
  if (device != any_device) {
    throw usage_error("cutictoc: there is no device " + std::to_string(device) + ": this process has the CPU and " +
                      std::to_string(detail::timer_gpu_count()) + " CUDA device(s)");
  }
  std::vector<int> all;
  for (int each = cpu_device; exists(each); ++each) all.push_back(each);
  return all;
}

struct device_watch {
  explicit device_watch(int device) : watch(device, timer_name, log) {}

  detail::interval_log log{1};
  detail::stopwatch watch;
};

}  // namespace

void enable_device(int device) {
  for (const int each : devices_in(device)) disabled(each) = false;
}

void disable_device(int device) {
  for (const int each : devices_in(device)) disabled(each) = true;
}

bool device_enabled(int device) {
  if (device != any_device) return exists(device) && !disabled(device);
  const std::vector<int> all = devices_in(device);
  return std::any_of(all.begin(), all.end(), [](int each) { return !disabled(each); });
}

device_scope::device_scope(int device, bool enabled) {
  for (const int each : devices_in(device)) before_.emplace_back(each, !disabled(each).exchange(!enabled));
}

device_scope::~device_scope() {
  for (const auto& [device, enabled] : before_) disabled(device) = !enabled;
}

struct device_timer::state {
  enum class phase : std::uint8_t { fresh, running, stopped };

  explicit state(int chosen) : device(chosen), devices(devices_in(chosen)) {}

  void forget() {
    for (auto& [id, each] : watches) {
      each.watch.cancel();
      each.watch.drop_unread();
      each.log.clear();
    }
    now = phase::fresh;
  }

  int device;
  std::vector<int> devices;
  std::map<int, device_watch> watches;  ///< Made at the first start that finds the device enabled.
  phase now = phase::fresh;
};

device_timer::device_timer(int device) : state_(std::make_unique<state>(device)) { detail::require_matching_headers(); }
device_timer::device_timer(device_timer&&) noexcept = default;
device_timer& device_timer::operator=(device_timer&&) noexcept = default;
device_timer::~device_timer() = default;

device_timer::state& device_timer::self() const { return detail::unless_moved_from(state_, timer_name); }

int device_timer::device() const { return self().device; }
bool device_timer::started() const { return self().now != state::phase::fresh; }
bool device_timer::stopped() const { return self().now == state::phase::stopped; }

void device_timer::start() {
  state& s = self();
  if (s.now == state::phase::running) detail::throw_timer_misuse(timer_name, detail::already_running);
  s.forget();
  // A GPU's first use takes long, and no device's clock may run meanwhile.
  for (const int id : s.devices) {
    if (!disabled(id)) s.watches.try_emplace(id, id);
  }
  for (auto& [id, each] : s.watches) {
    if (!disabled(id)) each.watch.start(nullptr);
  }
  s.now = state::phase::running;
}

void device_timer::stop() {
  const std::int64_t now_ns = detail::timer_now_ns();
  state& s = self();
  if (s.now != state::phase::running) detail::throw_timer_misuse(timer_name, detail::not_running);
  s.now = state::phase::stopped;
  for (auto& [id, each] : s.watches) {
    if (disabled(id)) each.watch.cancel();
    if (each.watch.running()) each.watch.stop(nullptr, now_ns);
  }
}

bool device_timer::ready() const {
  auto& watches = self().watches;
  return stopped() && std::all_of(watches.begin(), watches.end(), [](auto& it) { return it.second.watch.read(false); });
}

void device_timer::synchronize() const { static_cast<void>(elapsed()); }

seconds device_timer::elapsed() const {
  const bool has_stopped = stopped();
  double longest_ns = 0;
  for (auto& [id, each] : self().watches) {
    if (has_stopped) {
      each.watch.read(true);
      longest_ns = std::max(longest_ns, each.log.last_ns().value_or(0));
    } else if (each.watch.running() && !disabled(id)) {
      longest_ns = std::max(longest_ns, each.watch.running_ns(nullptr));
    }
  }
  return detail::from_ns(longest_ns);
}

void device_timer::reset() { self().forget(); }
void device_timer::reset(int device) { state_ = std::make_unique<state>(device); }

}  // namespace cutictoc
