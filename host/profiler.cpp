#include <dlfcn.h>

#include <algorithm>
#include <cutictoc/errors.hpp>
#include <cutictoc/profiler.hpp>
#include <map>

#include "host/concatenate.hpp"
#include "host/cpu_recorder.hpp"
#include "host/gpu_collector.hpp"
#include "host/rank.hpp"
#include "host/ring_layout.hpp"

namespace cutictoc {
namespace detail {

#if !CUTICTOC_WITH_CUDA
std::unique_ptr<gpu_collector> open_gpu(const profiler_options& /*options*/, u64 /*origin_ns*/, std::string& why_not,
                                        u32& /*next_measure*/) {
  why_not = "the library was built without CUDA";
  return nullptr;
}
#endif

namespace {

/// Sets each measure's span from its launches: those on its own device, or failing that those on the CPU.
void set_spans(capture_info& info) {
  std::map<std::pair<u32, int>, std::pair<double, double>> extents;
  for (const launch_info& launch : info.launches) {
    if (!launch.measure) continue;
    auto& extent = extents.try_emplace({*launch.measure, launch.device}, launch.start_ns, launch.end_ns).first->second;
    extent = {std::min(extent.first, launch.start_ns), std::max(extent.second, launch.end_ns)};
  }
  std::sort(info.measures.begin(), info.measures.end(), [](const auto& a, const auto& b) { return a.id < b.id; });
  for (measure_info& measure : info.measures) {
    const auto found = extents.find({measure.id, measure.device});
    if (found != extents.end()) measure.span_ns = found->second.second - found->second.first;
  }
  for (launch_info& launch : info.launches) {  // A measure that is still open comes with a later collect.
    const auto at = std::partition_point(info.measures.begin(), info.measures.end(),
                                         [&](const auto& m) { return m.id < launch.measure; });
    if (at == info.measures.end() || at->id != launch.measure) launch.measure.reset();
  }
}

}  // namespace
}  // namespace detail

using detail::u32;

struct profiler::state {
  explicit state(const profiler_options& options)
      : cpu(std::make_shared<detail::cpu_recorder>(options, names, process.origin_steady_ns)),
        gpu(detail::open_gpu(options, process.origin_steady_ns, no_gpu, next_measure)) {}

  [[nodiscard]] double now_ns() const { return static_cast<double>(detail::steady_ns() - process.origin_steady_ns); }

  void keep_part(detail::capture_data part) {
    next_launch += static_cast<u32>(part.info.launches.size());
    parts.push_back(std::move(part));
  }

  void set_paused(bool now, stream_handle stream) {
    const std::lock_guard lock(mutex);
    if (gpu) gpu->set_recording(!now, stream);
    cpu->set_paused(now);
    paused = now;
  }

  void finish(u32 id, bool quietly) {
    cpu->close_measure(id);
    const std::lock_guard lock(mutex);
    auto span = open_measures.extract(id);
    span.mapped().end_ns = now_ns();
    if (!paused) closed_measures.push_back(std::move(span.mapped()));
    if (gpu) gpu->end_measure(id, quietly);
  }

  /// A measure is the GPU's, unless there is none or only CPU threads recorded in it.
  void add_cpu_measures(capture_info& info) {
    std::map<u32, bool> on_gpu;
    for (const launch_info& launch : info.launches) {
      if (launch.measure) on_gpu[*launch.measure] |= launch.device != cpu_device;
    }
    const auto cpu_only = [&](const measure_info& m) { return on_gpu.count(m.id) != 0 && !on_gpu[m.id]; };
    info.measures.erase(std::remove_if(info.measures.begin(), info.measures.end(), cpu_only), info.measures.end());
    for (measure_info& measure : std::exchange(closed_measures, {})) {
      if (!gpu || cpu_only(measure)) info.measures.push_back(std::move(measure));
    }
  }

  /// Runs `f` on the live profiler, from a library's constructor or destructor, where nothing may throw.
  template <class F>
  static void from_loader(const char* code, F f) noexcept {
    const std::lock_guard alive(live_mutex);
    if (live == nullptr || !live->gpu) return;
    const std::lock_guard lock(live->mutex);
    try {
      f(*live);
    } catch (const std::exception& error) {
      live->parts.emplace_back().info.notes.push_back({code, error.what()});
    }
  }

  static void loaded(const detail::unit* added) {
    from_loader("attach_failed", [&](state& s) { s.gpu->attach(*added); });
  }

  /// A library's sites go with it, so whatever refers to them is decoded now. The program itself only goes at exit.
  static void unloading(const detail::unit* leaving) {
    detail::cpu_recorder::forget_sites();
    Dl_info object{};
    link_map* map = nullptr;
    const bool in_library =
        dladdr1(leaving, &object, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) != 0 && map->l_name[0] != 0;
    from_loader("unload_failed", [&](state& s) {
      if (s.gpu->detach(*leaving) && in_library) s.keep_part(s.gpu->collect(*s.names, s.next_launch));
    });
  }

  static constexpr detail::hooks entry_points{detail::cpu_recorder::record, detail::cpu_recorder::enter,
                                              detail::cpu_recorder::leave, loaded, unloading};
  static inline std::mutex live_mutex;
  static inline state* live = nullptr;

  std::mutex mutex;
  capture_info process = detail::describe_process();
  std::shared_ptr<detail::catalog> names = std::make_shared<detail::catalog>();
  std::string no_gpu;
  u32 next_measure = 0;
  std::shared_ptr<detail::cpu_recorder> cpu;
  std::unique_ptr<detail::gpu_collector> gpu;
  u32 next_launch = 0;
  bool paused = false;
  std::map<u32, measure_info> open_measures;
  std::vector<measure_info> closed_measures;
  std::vector<detail::capture_data> parts;  // Taken from the rings, and not yet handed out.
};

profiler::profiler(const profiler_options& options) {
  detail::check_options(options);
  const std::lock_guard alive(state::live_mutex);
  bool taken = false;  // Perhaps by another copy of this library.
  detail::for_each_image([&](const detail::image& each) { taken = taken || each.live != nullptr; });
  if (taken) throw usage_error("cutictoc: another profiler is alive, and there can be only one at a time");

  state_ = std::make_unique<state>(options);
  std::vector<const detail::unit*> units;
  detail::for_each_image([&](const detail::image& each) {
    for (const detail::unit* u = each.units; u != nullptr; u = u->next) units.push_back(u);
  });
  for (const detail::unit* each : units) {
    if (state_->gpu) state_->gpu->attach(*each);
  }
  state::live = state_.get();
  detail::cpu_recorder::install(state_->cpu);
  detail::for_each_image(
      [](detail::image& each) { __atomic_store_n(&each.live, &state::entry_points, __ATOMIC_RELEASE); });
}

profiler::~profiler() {
  const std::lock_guard alive(state::live_mutex);
  detail::for_each_image([](detail::image& each) { __atomic_store_n(&each.live, nullptr, __ATOMIC_RELEASE); });
  detail::cpu_recorder::install(nullptr);
  state::live = nullptr;
  state_.reset();
}

bool profiler::has_gpu() const noexcept { return state_->gpu != nullptr; }

std::uint32_t profiler::begin(std::string_view name, stream_handle stream, bool with_events) {
  const std::lock_guard lock(state_->mutex);
  const u32 id = state_->next_measure++;
  if (state_->gpu) state_->gpu->begin_measure(id, name, stream, with_events);
  state_->open_measures[id] = {id, std::string(name), cpu_device, state_->now_ns(), 0, std::nullopt, std::nullopt};
  state_->cpu->open_measure(id);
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
  const std::lock_guard lock(state_->mutex);
  auto& all = state_->process.value_names;
  all.erase(std::remove_if(all.begin(), all.end(),
                           [&](const value_name& v) { return v.region == region && v.value == value; }),
            all.end());
  all.push_back({std::string(region), value, std::string(name)});
}

capture profiler::collect() {
  state& s = *state_;
  const std::lock_guard lock(s.mutex);
  if (s.gpu) s.keep_part(s.gpu->collect(*s.names, s.next_launch));
  detail::capture_data threads = s.cpu->drain(s.next_launch);
  if (threads.samples.view.size != 0 || !s.gpu) s.keep_part(std::move(threads));

  auto data = std::make_shared<detail::capture_data>(detail::concatenate(std::exchange(s.parts, {})));
  capture_info joined = std::exchange(data->info, s.process);
  capture_info& info = data->info;
  info.devices = std::move(joined.devices);
  info.launches = std::move(joined.launches);
  info.measures = std::move(joined.measures);
  info.notes = std::move(joined.notes);
  if (!s.gpu) info.notes.push_back({"no_gpu", "Only CPU threads were recorded: " + s.no_gpu + "."});
  s.names->describe(info);
  s.add_cpu_measures(info);
  detail::set_spans(info);
  return capture(std::move(data));
}

}  // namespace cutictoc
