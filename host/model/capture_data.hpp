// The data that a `capture` shares among its copies.
#pragma once

#include <cutictoc/capture.hpp>
#include <map>
#include <optional>
#include <vector>

#include "host/model/rank.hpp"
#include "host/model/sample_table.hpp"
#include "host/model/summary_rows.hpp"

namespace cutictoc::detail {

struct capture_data {
  file_info info;
  sample_table samples;
  /// The results that the collector has already reduced on the GPU, over all of `samples`. An absent result is reduced
  /// on the host when it is asked for.
  std::optional<summary_rows> summary;
  std::map<std::vector<key>, std::vector<group>> groupings;
  /// True if the capture came from a file. The process that saves it is then not the rank that it names.
  bool loaded = false;

  /// Returns the file that this process should write for `path`; see `path_for_process`.
  [[nodiscard]] std::filesystem::path path_for(const std::filesystem::path& path) const {
    return loaded ? path : path_for_process(path, info);
  }

  static const capture_data& of(const capture& source) noexcept { return *source.data_; }
  static capture wrap(capture_data data) { return capture(std::make_shared<const capture_data>(std::move(data))); }
};

}  // namespace cutictoc::detail
