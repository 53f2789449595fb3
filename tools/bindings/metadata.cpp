// A capture's metadata. All but its launches and measures cross to Python as JSON, and
// tools/cutictoc/_data/info.py gives it types there.
#include "host/io/metadata.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <string_view>
#include <vector>

#include "host/io/fields.hpp"
#include "host/model/joined_devices.hpp"
#include "host/model/kernel_names.hpp"
#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {
namespace {

file_info info_from_batches(std::string_view fields, const std::vector<nb::bytes>& launches,
                            const std::vector<nb::bytes>& measures, const std::vector<nb::bytes>& totals,
                            const bool is_whole) {
  const auto views = [](const std::vector<nb::bytes>& lists) {
    std::vector<std::string_view> result;
    result.reserve(lists.size());
    for (const nb::bytes& list : lists) result.emplace_back(list.c_str(), list.size());
    return result;
  };
  return from_batches(fields, views(launches), views(measures), views(totals), is_whole);
}

std::pair<file_info, std::optional<std::int64_t>> read_header(std::string_view text) {
  metadata_in_file found = read_metadata(text);
  return {std::move(found.info), found.sample_count};
}

/// Makes Python's records straight from the structs, since JSON would take several times the time and memory. Records
/// share their equal names and shapes.
class record_maker {
 public:
  explicit record_maker(nb::dict classes) : classes_(std::move(classes)) {}

  template <class T>
  nb::list list_of(const std::vector<T>& all, const char* member) {
    const nb::object record = classes_[member];
    nb::list made;
    for (const T& each : all) {
      made.append(std::apply([&](auto... field) { return record(convert(each.*field.member, field.name)...); },
                             fields_of<T>()));
    }
    return made;
  }

 private:
  template <class T>
  static nb::object convert(const T& number, const char* /*member*/) {
    return nb::cast(number);
  }

  template <class T>
  nb::object convert(const std::vector<T>& all, const char* member) {
    return list_of(all, member);
  }

  nb::object convert(const std::string& text, const char* /*member*/) {
    nb::object& known = texts_[text];
    if (!known) known = nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
    return known;
  }

  nb::object convert(const std::array<std::uint32_t, 3>& shape, const char* /*member*/) {
    nb::object& known = shapes_[shape];
    if (!known) known = nb::cast(std::vector(shape.begin(), shape.end()));
    return known;
  }

  nb::dict classes_;
  std::map<std::string, nb::object> texts_;
  std::map<std::array<std::uint32_t, 3>, nb::object> shapes_;
};

nb::dict long_lists(const file_info& info, nb::dict classes) {
  record_maker maker(std::move(classes));
  nb::dict lists;
  lists["launches"] = maker.list_of(info.launches, "launches");
  lists["measures"] = maker.list_of(info.measures, "measures");
  return lists;
}

file_info without_totals(file_info info) {
  info.totals.clear();
  return info;
}

std::string joined_devices_json(std::string_view devices) {
  std::vector<device_info> joined;
  for (const device_info& device : devices_from_json(devices)) add_device(joined, device);
  return devices_json(joined);
}

bool throttled(const double nominal_hz, const double measured_hz) {
  device_info device;
  device.nominal_hz = nominal_hz;
  device.measured_hz = measured_hz;
  return device.throttled();
}

double sampling_weight(const std::uint32_t one_block_in, const std::uint32_t one_launch_in) {
  return sampling{one_block_in, one_launch_in, {}, {}}.weight();
}

}  // namespace

void bind_metadata(nb::module_& module) {
  module.attr("FORMAT_VERSION") = format_version;
  nb::class_<file_info>(module, "Metadata")
      .def_static("from_json", &from_json, nb::arg("text"))
      .def_static("from_batches", &info_from_batches, nb::arg("fields"), nb::arg("launches"), nb::arg("measures"),
                  nb::arg("totals"), nb::arg("is_whole") = true)
      .def_static("from_header", &read_header, nb::arg("text"), "Also returns the count of samples that were saved.")
      .def("short_fields_json", &short_fields_json)
      .def("long_lists", &long_lists, nb::arg("classes"),
           "The launches and measures. `classes` has the class of each list of records, by the member's name.")
      .def("without_totals", &without_totals)
      .def("to_json", &to_json);
  module.def("join_devices", &joined_devices_json, nb::arg("devices"),
             "Joins those devices of a JSON list that share an id.");
  module.def("plain_kernel_name", &plain_kernel_name, nb::arg("full"));
  module.def("short_kernel_names", &short_kernel_names, nb::arg("full"));
  module.def("throttled", &throttled, nb::arg("nominal_hz"), nb::arg("measured_hz"));
  module.def("sampling_weight", &sampling_weight, nb::arg("one_block_in"), nb::arg("one_launch_in"));
}

}  // namespace cutictoc::detail
