// What stands behind a `capture`.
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
  /// What the collector has reduced on the GPU, over all of `samples`. Whatever is absent is reduced on demand.
  std::optional<summary_rows> summary;
  std::map<std::vector<key>, std::vector<group>> groupings;
  /// It came from a file, so whoever saves it is not the rank that it names.
  bool loaded = false;

  [[nodiscard]] std::filesystem::path path_for(const std::filesystem::path& path) const {
    return loaded ? path : path_for_process(path, info);
  }

  static const capture_data& of(const capture& source) noexcept { return *source.data_; }
  static capture wrap(capture_data data) { return capture(std::make_shared<const capture_data>(std::move(data))); }
};

}  // namespace cutictoc::detail
