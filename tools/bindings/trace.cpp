// Traces and overlays, and the rules for nesting and lanes that the plots share with them.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <cutictoc/errors.hpp>
#include <cutictoc/trace.hpp>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "host/trace/lanes.hpp"
#include "host/trace/nesting.hpp"
#include "host/trace/overlay.hpp"
#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {
namespace {

using ticks = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using advance_function = nb::typed<nb::callable, nb::object(std::uint64_t)>;
using write_function = nb::typed<nb::callable, nb::object(nb::bytes)>;

class python_sink final : public byte_sink {
 public:
  explicit python_sink(nb::handle function) : write_(function) {}
  void write(const void* data, std::size_t bytes) override { write_(nb::bytes(data, bytes)); }

 private:
  nb::handle write_;
};

void construct_options(trace_options* self, const bool json, const bool by_role, const std::optional<double> from_ns,
                       const std::optional<double> to_ns, const std::uint64_t max_slices) {
  trace_options& options = *new (self) trace_options();
  options.format = json ? trace_format::chrome_json : trace_format::perfetto;
  options.tracks = by_role ? trace_tracks::role : trace_tracks::warp;
  options.from_ns = from_ns;
  options.to_ns = to_ns;
  options.max_slices = max_slices;
}

/// Makes a writer call `advance` with each further number of slices. The GIL stays held, so Ctrl-C stops it there.
trace_options with_progress(trace_options options, const nb::handle advance) {
  options.progress = [advance, reported = std::uint64_t{0}](const std::uint64_t done, std::uint64_t /*total*/) mutable {
    advance(done - std::exchange(reported, done));
  };
  return options;
}

trace_result trace_to_file(const capture& source, const std::filesystem::path& path, const trace_options& options,
                           const advance_function& advance) {
  return save_trace(source, path, with_progress(options, advance));
}

trace_result overlay_to_function(const capture& source, const overlay_placement& placement,
                                 const trace_options& options, const write_function& write,
                                 const advance_function& advance) {
  python_sink sink(write);
  return write_overlay(source, placement, with_progress(options, advance), sink);
}

std::size_t common_size(const ticks& begins, const ticks& ends) {
  if (begins.size() != ends.size()) throw usage_error("each interval needs a begin and an end");
  return begins.size();
}

auto covered_arrays(const ticks& begins, const ticks& ends) {
  const auto covered = covered_stretches(begins.data(), ends.data(), common_size(begins, ends));
  return std::tuple(
      gather(covered, [](const covered_stretch& each) { return static_cast<std::int64_t>(each.interval); }),
      gather(covered, [](const covered_stretch& each) { return each.begin; }),
      gather(covered, [](const covered_stretch& each) { return each.end; }));
}

auto lane_numbers(const ticks& begins, const ticks& ends) {
  std::vector<timed_slice> slices(common_size(begins, ends));
  for (std::uint32_t i = 0; i < slices.size(); ++i) slices[i] = {begins(i), ends(i), i, 0};
  std::vector<std::size_t> lane_of(slices.size());
  lane_packer packer;
  const std::size_t lanes = packer.pack(slices, /*nesting=*/false);
  for (std::size_t number = 0; number < lanes; ++number) {
    for (const timed_slice& slice : packer[number]) lane_of[slice.index] = number;
  }
  return gather(lane_of, [](const std::size_t number) { return static_cast<std::int64_t>(number); });
}

}  // namespace

void bind_trace(nb::module_& module) {
  module.attr("DEFAULT_MAX_SLICES") = trace_options{}.max_slices;
  nb::class_<trace_options>(module, "TraceOptions")
      .def("__init__", &construct_options, nb::arg("json"), nb::arg("by_role"), nb::arg("from_ns").none(),
           nb::arg("to_ns").none(), nb::arg("max_slices"));
  nb::class_<trace_result>(module, "TraceResult")
      .def_ro("path", &trace_result::path)
      .def_ro("slices", &trace_result::slices)
      .def_ro("left_out", &trace_result::left_out)
      .def_ro("bytes", &trace_result::bytes)
      .def_ro("offset_ns", &trace_result::offset_ns)
      .def_ro("note", &trace_result::note);
  module.def("save_trace", &trace_to_file, nb::arg("capture"), nb::arg("path"), nb::arg("options"), nb::arg("advance"));

  nb::class_<clock_correction>(module, "ClockCorrection")
      .def(nb::init<double, double>(), nb::arg("offset_ns"), nb::arg("drift"));
  nb::class_<overlay_placement>(module, "OverlayPlacement")
      .def(nb::init<std::int64_t, std::int64_t, std::int64_t, decltype(overlay_placement::clocks),
                    decltype(overlay_placement::launch_arguments)>(),
           nb::arg("cpu_process"), nb::arg("last_id"), nb::arg("origin_ns"), nb::arg("clocks"),
           nb::arg("launch_arguments"));
  module.def("write_overlay", &overlay_to_function, nb::arg("capture"), nb::arg("placement"), nb::arg("options"),
             nb::arg("write"), nb::arg("advance"));

  module.def("covered_stretches", &covered_arrays, nb::arg("begins"), nb::arg("ends"),
             "Returns the interval, begin and end of each stretch. See host/trace/nesting.hpp.");
  module.def("lane_numbers", &lane_numbers, nb::arg("begins"), nb::arg("ends"),
             "Returns for each interval the first lane that is free at its begin.");
}

}  // namespace cutictoc::detail
