// cutictoc._native: the library's statistics and writers over NumPy columns. tools/cutictoc/_native.pyi mirrors it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cutictoc/capture.hpp>
#include <cutictoc/errors.hpp>
#include <cutictoc/summary.hpp>
#include <cutictoc/trace.hpp>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "host/io/metadata.hpp"
#include "host/model/capture_data.hpp"
#include "host/model/validate.hpp"
#include "host/stats/run_statistics.hpp"
#include "host/stats/summary_bytes.hpp"
#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {
namespace {

using without_gil = nb::call_guard<nb::gil_scoped_release>;

/// Calls `f(name, member)` for each field of `statistics`.
template <class F>
void for_each_statistic(F f) {
  f("count", &statistics::count);
  f("sum_ns", &statistics::sum_ns);
  f("min_ns", &statistics::min_ns);
  f("max_ns", &statistics::max_ns);
  f("mean_ns", &statistics::mean_ns);
  f("stddev_ns", &statistics::stddev_ns);
  f("p10_ns", &statistics::p10_ns);
  f("p50_ns", &statistics::p50_ns);
  f("p90_ns", &statistics::p90_ns);
  f("p99_ns", &statistics::p99_ns);
  f("p999_ns", &statistics::p999_ns);
}

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  const auto raise = [](const char* type, const char* text, auto... further) {
    // The exception's type names the library already.
    const nb::object message = nb::str(text).attr("removeprefix")("cutictoc: ");
    PyErr_SetObject(nb::module_::import_("cutictoc._base.errors").attr(type).ptr(),
                    nb::make_tuple(message, further...).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const usage_error& error) {
    raise("UsageError", error.what());
  } catch (const format_error& error) {
    raise("FormatError", error.what());
  } catch (const cuda_error& error) {
    raise("CudaError", error.what(), error.code());
  } catch (const std::filesystem::filesystem_error& error) {
    const nb::tuple arguments =
        nb::make_tuple(error.code().value(), error.code().message(), nb::str(nb::cast(error.path1())));
    PyErr_SetObject(PyExc_OSError, arguments.ptr());
  }
}

/// Views the arrays of a `Columns` and keeps them alive. They must not change afterwards.
sample_table borrow_columns(const nb::handle source) {
  const auto arrays = std::make_shared<std::vector<nb::ndarray<nb::ro>>>();
  columns view;
  view.size = nb::len(nb::getattr(source, "region"));
  for_each_column([&](const char* name, auto member) {
    using element = std::remove_pointer_t<std::remove_reference_t<decltype(view.*member)>>;
    using column = nb::ndarray<const element, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
    column array;
    if (!nb::try_cast(source.attr(name), array, /*convert=*/false) || array.size() != view.size) {
      throw usage_error(std::string("the column ") + name + " has the wrong type or length");
    }
    // A capture only reads its columns.
    view.*member = const_cast<element*>(array.data());
    arrays->emplace_back(array);
  });
  return {view, arrays};
}

/// NumPy views of a capture's columns, in their order. They keep its memory alive.
nb::list lend_columns(const capture& source) {
  const sample_table& samples = capture_data::of(source).samples;
  const nb::capsule owner(new sample_table(samples),
                          [](void* held) noexcept { delete static_cast<sample_table*>(held); });
  nb::list arrays;
  for_each_column([&](const char* /*name*/, auto member) {
    using element = std::remove_pointer_t<std::remove_reference_t<decltype(samples.view.*member)>>;
    arrays.append(nb::ndarray<nb::numpy, const element, nb::ndim<1>>(samples.view.*member, {samples.view.size}, owner));
  });
  return arrays;
}

void construct_capture(capture* self, const file_info& info, const nb::handle source, const bool loaded) {
  capture_data data;
  data.samples = borrow_columns(source);
  data.loaded = loaded;
  {
    const nb::gil_scoped_release released;
    data.info = info;
    validate(data.info, data.samples.view);
  }
  new (self) capture(capture_data::wrap(std::move(data)));
}

file_info info_from_batches(std::string_view facts, const std::vector<nb::bytes>& launches,
                            const std::vector<nb::bytes>& measures) {
  const auto views = [](const std::vector<nb::bytes>& lists) {
    std::vector<std::string_view> result;
    result.reserve(lists.size());
    for (const nb::bytes& list : lists) result.emplace_back(list.c_str(), list.size());
    return result;
  };
  return from_batches(facts, views(launches), views(measures));
}

void add_batch(run_statistics& run, const file_info& part, const nb::handle source) {
  const sample_table rows = borrow_columns(source);
  validate(part, rows.view);
  run.add(part, rows.view);
}

/// A NumPy array of `field(group)` for each group.
template <class Field>
nb::object gather(const std::vector<group>& groups, Field field) {
  using element = decltype(field(groups.front()));
  auto values = std::make_unique<std::vector<element>>();
  values->reserve(groups.size());
  for (const group& each : groups) values->push_back(field(each));
  element* data = values->data();
  const nb::capsule owner(values.release(),
                          [](void* held) noexcept { delete static_cast<std::vector<element>*>(held); });
  return nb::ndarray<nb::numpy, element, nb::ndim<1>>(data, {groups.size()}, owner).cast();
}

nb::dict statistics_arrays(const capture& source, const std::vector<std::string>& names) {
  const std::vector<key> keys = keys_named(names);
  std::vector<group> groups;
  {
    const nb::gil_scoped_release released;
    groups = source.statistics(keys);
  }
  nb::dict arrays;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    arrays[names[k].c_str()] = gather(groups, [k](const group& each) { return each.keys[k]; });
  }
  for_each_statistic([&](const char* name, auto member) {
    // Counts are signed too, since NumPy turns a mix of signed and unsigned integers into floats.
    using element = std::conditional_t<std::is_same_v<decltype(member), double statistics::*>, double, std::int64_t>;
    arrays[name] = gather(groups, [member](const group& each) { return static_cast<element>(each.duration.*member); });
  });
  return arrays;
}

/// Calls `advance` with each further number of slices written. The GIL stays held, so Ctrl-C stops the writer there.
trace_result write_trace(const capture& source, const std::filesystem::path& path, const bool json, const bool by_role,
                         const std::optional<double> from_ns, const std::optional<double> to_ns,
                         const std::uint64_t max_slices, const nb::callable& advance) {
  trace_options options;
  options.format = json ? trace_format::chrome_json : trace_format::perfetto;
  options.tracks = by_role ? trace_tracks::role : trace_tracks::warp;
  options.from_ns = from_ns;
  options.to_ns = to_ns;
  options.max_slices = max_slices;
  std::uint64_t reported = 0;
  options.progress = [&](const std::uint64_t done, std::uint64_t /*total*/) {
    advance(done - std::exchange(reported, done));
  };
  return save_trace(source, path, options);
}

nb::object members_text(const nb::handle self) {
  return nb::module_::import_("cutictoc._base.text").attr("members_text")(self);
}

void bind_summary(nb::module_& module) {
  nb::class_<statistics> durations(module, "Statistics");
  durations.def("__repr__", &members_text);
  for_each_statistic([&](const char* name, auto member) { durations.def_ro(name, member); });

  nb::class_<summary_row>(module, "SummaryRow")
      .def("__repr__", &members_text)
      .def_ro("region", &summary_row::region)
      .def_ro("role", &summary_row::role)
      .def_ro("device", &summary_row::device)
      .def_ro("share", &summary_row::share)
      .def_ro("duration", &summary_row::duration)
      .def_ro("estimated_count", &summary_row::estimated_count)
      .def_ro("estimated_total_ns", &summary_row::estimated_total_ns)
      .def_ro("bare_count", &summary_row::bare_count)
      .def_ro("unknown_iterations", &summary_row::unknown_iterations);

  nb::class_<run_statistics>(module, "RunStatistics")
      .def(nb::init<>())
      .def("add", &add_batch)
      .def("summarize", &run_statistics::summarize);

  nb::class_<measure_row>(module, "MeasureRow")
      .def("__repr__", &members_text)
      .def_ro("label", &measure_row::label)
      .def_ro("calls", &measure_row::calls)
      .def_ro("empty_calls", &measure_row::empty_calls)
      .def_ro("event_ns", &measure_row::event_ns)
      .def_ro("span_ns", &measure_row::span_ns)
      .def_ro("outside_ns", &measure_row::outside_ns);

  nb::class_<summary>(module, "Summary")
      .def_prop_ro("rows", [](const summary& self) { return self.rows(); })
      .def_prop_ro("measures", &summary::measures)
      .def_prop_ro("_has_caveats", [](const summary& self) { return has_caveats(summary_data::of(self)); })
      .def("_merged", [](summary self, const summary& other) { return self.merge(other); })
      .def("__getstate__",
           [](const summary& self) {
             const std::string bytes = to_bytes(self);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__",
           [](summary* self, const nb::bytes& bytes) {
             new (self) summary(summary_from_bytes({bytes.c_str(), bytes.size()}));
           })
      .def("_repr_html_",
           [](const nb::handle self) { return nb::module_::import_("cutictoc._base.notebook").attr("summary_html")(self); })
      .def("__str__", &summary::to_string)
      .def("__repr__", &summary::to_string);
}

void bind_capture(nb::module_& module) {
  module.attr("DEFAULT_MAX_SLICES") = trace_options{}.max_slices;
  nb::class_<trace_result>(module, "TraceResult")
      .def_ro("slices", &trace_result::slices)
      .def_ro("left_out", &trace_result::left_out)
      .def_ro("bytes", &trace_result::bytes)
      .def_ro("offset_ns", &trace_result::offset_ns)
      .def_ro("note", &trace_result::note);

  nb::class_<capture>(module, "Capture")
      .def("__init__", &construct_capture)
      .def_prop_ro("loaded", [](const capture& self) { return capture_data::of(self).loaded; })
      .def("metadata", [](const capture& self) { return capture_data::of(self).info; })
      .def("path_for",
           [](const capture& self, const std::filesystem::path& path) { return capture_data::of(self).path_for(path); })
      .def("columns", &lend_columns)
      .def("summary", &capture::summary, without_gil())
      .def("statistics", &statistics_arrays)
      .def("trace", &write_trace, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
           nb::arg())
      .def("save", &capture::save, without_gil());
}

}  // namespace

std::vector<key> keys_named(const std::vector<std::string>& names) {
  static const std::map<std::string, key> known{
      {"region", key::region},       {"site", key::site},  {"role", key::role},   {"launch", key::launch},
      {"device", key::device},       {"sm", key::sm},      {"block", key::block}, {"warp", key::warp},
      {"iteration", key::iteration}, {"value", key::value}};
  std::vector<key> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) {
    const auto found = known.find(name);
    if (found == known.end()) throw usage_error("samples cannot be grouped by '" + name + "'");
    keys.push_back(found->second);
  }
  return keys;
}

}  // namespace cutictoc::detail

NB_MODULE(_native, module) {
  using namespace cutictoc;
  nb::register_exception_translator(&detail::translate);
  module.attr("FORMAT_VERSION") = detail::format_version;
  nb::class_<detail::file_info>(module, "Metadata")
      .def_static("from_json", &detail::from_json)
      .def_static("from_batches", &detail::info_from_batches)
      .def("to_json", &detail::to_json);
  module.def("throttled", [](const double nominal_hz, const double measured_hz) {
    device_info device;
    device.nominal_hz = nominal_hz;
    device.measured_hz = measured_hz;
    return device.throttled();
  });
  detail::bind_summary(module);
  detail::bind_capture(module);
  detail::bind_profiler(module);
}
