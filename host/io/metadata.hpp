// `file_info` as the JSON that a capture file holds.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

inline constexpr int format_version = 2;

/// The key of the JSON in the Arrow schema's metadata.
inline constexpr const char* metadata_key = "cutictoc";

/// Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const file_info& info);

/// The same with a `sample_count`, if one is given, by which a reader can tell that rows were removed.
std::string file_metadata(const file_info& info, std::optional<std::size_t> sample_count);

/// What a batch of a streamed file says has changed: the names and notes that `now` has more than `before`, and its
/// devices, value names, sampling and running warps if those are new. "{}" if nothing has.
std::string changes_json(const file_info& before, const file_info& now);

std::string launches_json(const file_info& info);
std::string measures_json(const file_info& info);

/// `text` as a JSON string, with its quotes, treated in the same way.
std::string json_string(std::string_view text);

/// Throws `format_error` for foreign, newer or inconsistent metadata.
file_info from_json(std::string_view text);

/// The same for a streamed file: `facts` is all but the launches and measures, which are joined from its batches'
/// lists.
file_info from_batches(std::string_view facts, const std::vector<std::string_view>& launches,
                       const std::vector<std::string_view>& measures);

}  // namespace cutictoc::detail
