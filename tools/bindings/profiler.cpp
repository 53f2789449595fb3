// The profiler for Python. tools/cutictoc/_recording turns other packages' objects into the handles taken here.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstdint>
#include <cutictoc/detail/image.hpp>
#include <cutictoc/errors.hpp>
#include <cutictoc/profiler.hpp>
#include <future>
#include <memory>
#include <thread>
#include <utility>

#include "host/base/signals_blocked.hpp"
#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {

/// A `with` block begins and ends a measure in separate calls, and Ctrl-C must be able to end a wait for the device.
struct python_access {
  static constexpr auto begin = &profiler::begin;
  static constexpr auto end = &profiler::end;
  static constexpr auto abandon = &profiler::abandon;
  static constexpr auto wait_for_devices = &profiler::wait_for_devices;
  static constexpr auto close_without_waiting = &profiler::close_without_waiting;
};

namespace {

template <class T>
T* handle_at(const std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// A wait for a profiler's devices on a thread of its own, since no signal ends a wait in CUDA. The thread keeps the
/// profiler alive until the kernels have ended.
class device_wait {
 public:
  explicit device_wait(std::shared_ptr<profiler> live) {
    std::promise<void> ended;
    ended_ = ended.get_future();
    if (!live || !live->has_gpu()) {
      ended.set_value();
      return;
    }
    const signals_blocked inherited;
    std::thread([held = std::move(live), own = std::move(ended)]() mutable {
      ((*held).*python_access::wait_for_devices)();
      held.reset();
      own.set_value();
    }).detach();
  }

  [[nodiscard]] bool ends_within(double seconds) const {
    const nb::gil_scoped_release released;
    return ended_.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
  }

 private:
  std::future<void> ended_;
};

/// A profiler that one thread may release while others are in its calls: the last thread to leave destroys it.
class shared_profiler {
 public:
  explicit shared_profiler(const profiler_options& options) {
    const nb::gil_scoped_release released;
    live_ = std::make_shared<profiler>(options);
  }

  /// Runs `f(profiler&)` without the GIL. Any call may have to wait, if only for another thread's call.
  template <class F>
  auto call(F f) {
    if (!live_) throw usage_error("the profiler is closed");
    std::shared_ptr<profiler> copy = live_;
    const nb::gil_scoped_release released;
    const std::shared_ptr<profiler> held = std::move(copy);
    return f(*held);
  }

  [[nodiscard]] bool is_open() const noexcept { return live_ != nullptr; }

  [[nodiscard]] device_wait begin_wait() const { return device_wait(live_); }

  void release() {
    std::shared_ptr<profiler> last = std::move(live_);
    const nb::gil_scoped_release released;
    last.reset();
  }

 private:
  std::shared_ptr<profiler> live_;  ///< Guarded by the GIL.
};

template <auto Member, class... Arguments>
auto forward_to(shared_profiler& self, const Arguments&... arguments) {
  return self.call([&](profiler& live) { return (live.*Member)(arguments...); });
}

template <auto Member>
void in_stream(shared_profiler& self, const std::uintptr_t stream) {
  forward_to<Member>(self, handle_at<CUstream_st>(stream));
}

template <class T>
void def_sampling(nb::class_<profiler_options>& options, const char* name, T sampling::* member) {
  options.def_prop_rw(
      name, [member](const profiler_options& self) { return self.sampling.*member; },
      [member](profiler_options& self, T value) { self.sampling.*member = std::move(value); });
}

void set_watchdog(profiler_options& self, const double seconds, const std::filesystem::path& path) {
  using std::chrono::nanoseconds;
  const std::chrono::duration<double> limit(seconds);
  if (!(seconds > 0 && limit < nanoseconds::max())) {
    throw usage_error("the watchdog's limit must be a positive, finite number of seconds");
  }
  self.watchdog = watchdog_options{std::chrono::ceil<nanoseconds>(limit), path};
}

/// Whether any library of the process but this module has instrumented kernels.
bool any_library_has_kernels() {
  bool found = false;
  for_each_image([&](const image& each) {
    if (&each == &this_image()) return;
    for (const unit* u = each.units; u != nullptr; u = u->next) found = found || u->locate != nullptr;
  });
  return found;
}

void bind_options(nb::module_& module) {
  nb::enum_<keep>(module, "Keep").value("latest", keep::latest).value("first", keep::first);
  nb::enum_<clock_model>(module, "Clock")
      .value("measured", clock_model::measured)
      .value("nominal", clock_model::nominal);
  nb::enum_<ring_memory>(module, "Memory").value("device", ring_memory::device).value("host", ring_memory::host);

  nb::class_<profiler_options> options(module, "ProfilerOptions");
  options.def(nb::init<>())
      .def_rw("bytes", &profiler_options::bytes, nb::for_setter(nb::arg("value").none()))
      .def_rw("regions_per_warp", &profiler_options::regions_per_warp, nb::for_setter(nb::arg("value").none()))
      .def_rw("keep", &profiler_options::keep)
      .def_rw("clock", &profiler_options::clock)
      .def_rw("devices", &profiler_options::devices)
      .def_rw("memory", &profiler_options::memory)
      .def("add_grouping", [](profiler_options& self,
                              const std::vector<std::string>& names) { self.groupings.push_back(keys_named(names)); })
      .def("set_streaming",
           [](profiler_options& self, const std::filesystem::path& path) { self.streaming = streaming_options{path}; })
      .def("set_watchdog", &set_watchdog);
  def_sampling(options, "one_block_in", &sampling::one_block_in);
  def_sampling(options, "one_launch_in", &sampling::one_launch_in);
  def_sampling(options, "blocks", &sampling::blocks);
  def_sampling(options, "warps", &sampling::warps);
}

}  // namespace

void bind_profiler(nb::module_& module) {
  bind_options(module);
  module.def("any_library_has_kernels", &any_library_has_kernels);
  nb::class_<device_wait>(module, "DeviceWait").def("ends_within", &device_wait::ends_within);
  nb::class_<shared_profiler>(module, "Profiler")
      .def(nb::init<const profiler_options&>())
      .def("release", &shared_profiler::release)
      .def("begin_wait", &shared_profiler::begin_wait)
      .def("has_gpu", &forward_to<&profiler::has_gpu>)
      .def("begin",
           [](shared_profiler& self, const std::string& label, const std::uintptr_t stream, const bool with_events) {
             return forward_to<python_access::begin>(self, label, handle_at<CUstream_st>(stream), with_events);
           })
      .def("end", &forward_to<python_access::end, std::uint32_t>)
      .def("abandon",
           [](shared_profiler& self, const std::uint32_t span) {
             if (self.is_open()) forward_to<python_access::abandon>(self, span);
           })
      .def("pause", &in_stream<&profiler::pause>)
      .def("resume", &in_stream<&profiler::resume>)
      .def("name_value", &forward_to<&profiler::name_value, std::string, std::uint32_t, std::string>)
      .def("attach",
           [](shared_profiler& self, const std::uintptr_t code, const bool is_library) {
             self.call([&](profiler& live) {
               is_library ? live.attach(handle_at<CUlib_st>(code)) : live.attach(handle_at<CUmod_st>(code));
             });
           })
      .def("detach",
           [](shared_profiler& self, const std::uintptr_t code, const bool is_library) {
             self.call([&](profiler& live) {
               is_library ? live.detach(handle_at<CUlib_st>(code)) : live.detach(handle_at<CUmod_st>(code));
             });
           })
      .def("collect", &forward_to<&profiler::collect>)
      .def("snapshot", &forward_to<&profiler::snapshot, std::optional<std::size_t>>, nb::arg().none())
      .def("summary", &forward_to<&profiler::summary>)
      .def("flush", &forward_to<&profiler::flush>)
      .def("close_without_waiting", &forward_to<python_access::close_without_waiting>)
      .def("close", &forward_to<&profiler::close>);
}

}  // namespace cutictoc::detail
