// The library's way of replacing a file, for the files that Python writes.
#include "host/io/output_file.hpp"

#include <nanobind/stl/filesystem.h>

#include <cutictoc/errors.hpp>
#include <memory>

#include "tools/bindings/bindings.hpp"

namespace nb = nanobind;

namespace cutictoc::detail {
namespace {

/// An `output_file` that Python can close at a time of its choice, and not only when the last reference goes.
class closable_file {
 public:
  explicit closable_file(const std::filesystem::path& path) {
    const nb::gil_scoped_release released;  // Opening a named pipe waits for its reader.
    file_ = std::make_unique<output_file>(path);
  }

  int fileno() { return open_file().descriptor(); }

  void commit() {
    output_file& file = open_file();
    const nb::gil_scoped_release released;
    file.commit();
  }

  void close() { file_.reset(); }

 private:
  output_file& open_file() {
    if (!file_) throw usage_error("the output file is closed");
    return *file_;
  }

  std::unique_ptr<output_file> file_;
};

}  // namespace

void bind_output_file(nb::module_& module) {
  nb::class_<closable_file>(module, "OutputFile")
      .def(nb::init<const std::filesystem::path&>(), nb::arg("path"))
      .def("fileno", &closable_file::fileno)
      .def("commit", &closable_file::commit, "Flushes the file to disk, and gives it its name.")
      .def("close", &closable_file::close, "Removes the file, unless it was committed.");
}

}  // namespace cutictoc::detail
