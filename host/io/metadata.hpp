// Metadata as JSON: in a capture file, and on its way to Python or to another process. fields.hpp names the fields.
#pragma once

#include <cutictoc/summary.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

inline constexpr int format_version = 3;

/// The key of the JSON in the Arrow schema's metadata.
inline constexpr const char* metadata_key = "cutictoc";

/// Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const file_info& info);

/// Like `to_json`, with a `sample_count` if one is given. By that count a reader can tell that rows were removed.
std::string file_metadata(const file_info& info, std::optional<std::size_t> sample_count);

/// Like `to_json`, without the launches and measures.
std::string short_fields_json(const file_info& info);

/// The changes that a batch of a streamed file carries: the names and notes that `now` has beyond those of `before`,
/// and the devices, value names, sampling and running warps if those differ. Returns "{}" if nothing changed.
std::string changes_json(const file_info& before, const file_info& now);

std::string launches_json(const file_info& info);
std::string measures_json(const file_info& info);
std::string totals_json(const file_info& info);

std::string devices_json(const std::vector<device_info>& devices);
/// Throws `format_error` if `text` is not a list of devices.
std::vector<device_info> devices_from_json(std::string_view text);

/// Reads an object that has only `sources` and `line_spans`. Throws `format_error` for a field of the wrong type.
file_info sources_from_json(std::string_view text);

/// A summary with all its sums, for another process that runs the same build. This is not a file format.
std::string summary_json(const summary& value);
/// Throws `format_error` for a field of the wrong type. It trusts the figures to agree with each other.
summary summary_from_json(std::string_view text);

/// `text` as a JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// Throws `format_error` for foreign, newer or inconsistent metadata.
file_info from_json(std::string_view text);

struct metadata_in_file {
  file_info info;
  std::optional<std::int64_t> sample_count;
};

/// Like `from_json`, for what `file_metadata` wrote.
metadata_in_file read_metadata(std::string_view text);

/// Like `from_json`, for a streamed file. `fields` holds everything but the launches, measures and totals, which
/// are joined from the lists that the batches carry. Unless `is_whole`, a launch may name a measure of a later batch.
file_info from_batches(std::string_view fields, const std::vector<std::string_view>& launches,
                       const std::vector<std::string_view>& measures, const std::vector<std::string_view>& totals,
                       bool is_whole);

}  // namespace cutictoc::detail
