#include <cutictoc/trace.hpp>
#include <optional>

#include "host/io/output_file.hpp"
#include "host/model/capture_data.hpp"
#include "host/trace/layout.hpp"

namespace cutictoc {

trace_result save_trace(const capture& source, const std::filesystem::path& path, const trace_options& options) {
  const std::filesystem::path own_path = detail::capture_data::of(source).path_for(path);
  std::optional<detail::output_file> file;
  trace_result result = detail::write_tracks(source, options, [&](const detail::trace_source& from) {
    detail::byte_sink& sink = file.emplace(own_path);
    return options.format == trace_format::perfetto ? detail::make_perfetto_writer(sink, from)
                                                    : detail::make_chrome_writer(sink, from);
  });
  detail::output_file& written = file.value();  // NOLINT(bugprone-unchecked-optional-access)
  written.commit();
  result.path = own_path;
  result.bytes = written.size();
  return result;
}

}  // namespace cutictoc
