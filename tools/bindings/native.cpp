// The module cutictoc._native. Its stub, tools/cutictoc/_native.pyi, is generated; tests/python/test_stub.py says how.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include <cutictoc/errors.hpp>
#include <exception>

#include "host/base/text.hpp"
#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {
namespace {

/// Raises the Python exception that stands for a C++ one.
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

}  // namespace
}  // namespace cutictoc::detail

NB_MODULE(_native, module) {
  using namespace cutictoc::detail;
  // Python does not free everything at exit, least of all with PyTorch, and the program's output must not say so.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(&translate);
  module.def("time_text", &time_text, nb::arg("ns"), "A time with three digits and a unit, as a summary prints it.");
  bind_metadata(module);
  bind_summary(module);
  bind_capture(module);
  bind_output_file(module);
  bind_trace(module);
  bind_profiler(module);
}
