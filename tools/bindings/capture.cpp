// A capture over NumPy columns. Neither side copies the other's samples.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cutictoc/capture.hpp>
#include <cutictoc/errors.hpp>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "host/io/fields.hpp"
#include "host/model/capture_data.hpp"
#include "host/model/coverage.hpp"
#include "host/model/launch_groups.hpp"
#include "host/model/validate.hpp"
#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {
namespace {

using without_gil = nb::call_guard<nb::gil_scoped_release>;

/// NumPy views of a capture's columns, in their order. The views keep the capture's memory alive.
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

nb::dict statistics_arrays(const capture& source, const std::vector<std::string>& names) {
  const std::vector<key> keys = keys_named(names);
  std::vector<group> groups;
  {
    const nb::gil_scoped_release released;
    groups = source.statistics(keys);
  }
  nb::dict arrays;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    arrays[names[k].c_str()] = gather(groups, [k](const group& each) { return each.keys[k]; }).cast();
  }
  for_each_field<statistics>([&](const char* name, auto member) {
    // Counts are signed too, since NumPy turns a mix of signed and unsigned integers into floats.
    using element = std::conditional_t<std::is_same_v<decltype(member), double statistics::*>, double, std::int64_t>;
    arrays[name] =
        gather(groups, [member](const group& each) { return static_cast<element>(each.duration.*member); }).cast();
  });
  return arrays;
}

auto coverage_array(const capture& source) {
  const capture_data& data = capture_data::of(source);
  return gather(launch_coverage(data.info, data.samples.view),
                [](coverage each) { return static_cast<std::uint8_t>(each); });
}

auto group_array(const capture& source) {
  return gather(group_launches(source.info()).of_launch, [](std::uint32_t each) { return std::int64_t{each}; });
}

}  // namespace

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

std::vector<key> keys_named(const std::vector<std::string>& names) {
  static const std::map<std::string, key> known{
      {"region", key::region},       {"site", key::site},   {"role", key::role},     {"launch", key::launch},
      {"device", key::device},       {"sm", key::sm},       {"block", key::block},   {"warp", key::warp},
      {"iteration", key::iteration}, {"value", key::value}, {"kernel", key::kernel}, {"label", key::label}};
  std::vector<key> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) {
    const auto found = known.find(name);
    if (found == known.end()) throw usage_error("samples cannot be grouped by '" + name + "'");
    keys.push_back(found->second);
  }
  return keys;
}

void bind_capture(nb::module_& module) {
  nb::class_<capture>(module, "Capture")
      .def("__init__", &construct_capture, nb::arg("metadata"), nb::arg("columns"), nb::arg("loaded"))
      .def_prop_ro("loaded", [](const capture& self) { return capture_data::of(self).loaded; })
      .def("metadata", [](const capture& self) { return capture_data::of(self).info; })
      .def(
          "path_for",
          [](const capture& self, const std::filesystem::path& path) { return capture_data::of(self).path_for(path); },
          nb::arg("path"))
      .def("columns", &lend_columns, nb::sig("def columns(self) -> list[numpy.typing.NDArray[typing.Any]]"))
      .def("summary", &capture::summary, without_gil())
      .def("statistics", &statistics_arrays, nb::arg("keys"),
           nb::sig("def statistics(self, keys: collections.abc.Sequence[str]) -> dict[str, "
                   "numpy.typing.NDArray[typing.Any]]"))
      .def("coverage", &coverage_array, "For each launch, its value of host/model/coverage.hpp.")
      .def("launch_groups", &group_array, "For each launch, the number of its group by device, kernel and label.")
      .def("save", &capture::save, nb::arg("path"), without_gil());
}

}  // namespace cutictoc::detail
