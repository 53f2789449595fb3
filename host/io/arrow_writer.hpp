// Writes samples as an Arrow IPC stream. docs/reference.md describes the result.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "host/io/output_file.hpp"
#include "host/model/columns.hpp"
#include "host/model/file_info.hpp"

namespace cutictoc::detail {

using key_values = std::vector<std::pair<std::string, std::string>>;

class arrow_writer {
 public:
  /// Bounds what a cut file loses, and what a reader must hold at once.
  static constexpr std::size_t max_batch_rows = 65536;

  /// Writes the schema, with `info` as its metadata. `sink` must outlive the writer.
  /// `sample_count` is the number of rows to come, where that is known.
  arrow_writer(byte_sink& sink, const file_info& info, std::optional<std::size_t> sample_count);

  /// Writes `rows` as whole batches, so that the stream can be read after each call. `info` must list the rows' sites.
  void append(const columns& rows, const capture_info& info);

  /// Writes `rows`, however many or few, as one batch that carries `metadata`.
  void append_batch(const columns& rows, const capture_info& info, const key_values& metadata);

  /// Writes the end-of-stream marker, by which a reader knows that nothing was cut off.
  void finish();

 private:
  byte_sink* sink_;
};

}  // namespace cutictoc::detail
