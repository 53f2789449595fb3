// Summaries and their rows.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cutictoc/summary.hpp>
#include <string>
#include <string_view>

#include "host/io/fields.hpp"
#include "host/io/metadata.hpp"
#include "host/model/validate.hpp"
#include "host/stats/run_statistics.hpp"
#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {
namespace {

void add_batch(run_statistics& run, const file_info& part, const nb::handle source) {
  const sample_table rows = borrow_columns(source);
  validate(part, rows.view);
  run.add(part, rows.view);
}

/// Calls a function of the Python package that turns `self` into text.
nb::str text_from(const char* module, const char* function, const nb::handle self) {
  return nb::str(nb::module_::import_(module).attr(function)(self));
}

/// The summary, whose advice names options as Python does.
nb::str python_text(const summary& self) {
  return text_from("cutictoc._base.option_names", "as_python", nb::cast(self.to_string()));
}

/// Binds a struct as a class with a read-only attribute for each field.
template <class T>
void bind_record(nb::module_& module, const char* class_name) {
  nb::class_<T> record(module, class_name);
  record.def("__repr__", [](const nb::handle self) { return text_from("cutictoc._base.text", "members_text", self); });
  for_each_field<T>([&](const char* name, auto member) { record.def_ro(name, member); });
}

}  // namespace

void bind_summary(nb::module_& module) {
  bind_record<statistics>(module, "Statistics");
  bind_record<summary_row>(module, "SummaryRow");
  bind_record<role_share>(module, "RoleShare");
  bind_record<kernel_row>(module, "KernelRow");
  bind_record<measure_row>(module, "MeasureRow");

  nb::class_<summary>(module, "Summary")
      .def_prop_ro("rows", [](const summary& self) { return self.rows(); })
      .def_prop_ro("kept_rows", &summary::kept_rows)
      .def_prop_ro("kernels", &summary::kernels)
      .def_prop_ro(
          "table",
          [](const summary& self) {
            return nb::module_::import_("cutictoc._base.summary_table").attr("summary_table")(nb::find(self));
          },
          nb::sig("def table(self) -> pyarrow.Table"))
      .def_prop_ro("measures", &summary::measures)
      .def("__getstate__", &summary_json)
      .def("__setstate__", [](summary* self, std::string_view text) { new (self) summary(summary_from_json(text)); })
      .def("_repr_html_",
           [](const summary& self) { return text_from("cutictoc._base.notebook", "summary_html", nb::find(self)); })
      .def("__str__", &python_text)
      .def("__repr__", &python_text);
  module.def(
      "has_caveats", [](const summary& value) { return has_caveats(summary_data::of(value)); }, nb::arg("summary"));
  module.def(
      "merge_summaries", [](summary first, const summary& second) { return first.merge(second); }, nb::arg("first"),
      nb::arg("second"));

  nb::class_<run_statistics>(module, "RunStatistics")
      .def(nb::init<>())
      .def("add", &add_batch, nb::arg("part"), nb::arg("columns"))
      .def("summarize", &run_statistics::summarize, nb::arg("whole"));
}

}  // namespace cutictoc::detail
