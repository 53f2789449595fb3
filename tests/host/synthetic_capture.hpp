// Captures made of given samples, for tests of what reads them.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cutictoc/capture.hpp>
#include <fstream>
#include <sstream>
#include <vector>

#include "host/model/capture_data.hpp"

namespace cutictoc::test {

using detail::file_info;

/// One sample. A region has two sites: `2 * region` without a value, and the next with one.
struct row {
  std::uint16_t region = 0;
  double duration_ns = 0;
  double start_ns = 0;
  std::uint16_t role = 0;
  std::uint32_t launch = 0;
  std::int8_t device = 0;
  std::uint16_t sm = 0;
  std::uint32_t block = 0;
  std::uint8_t warp = 0;
  std::int64_t iteration = 0;
  std::int64_t value = -1;
};

/// A GPU with one launch, whose warps' lifetime is not known.
inline file_info gpu_info(std::vector<std::string> regions) {
  file_info info;
  info.regions = std::move(regions);
  for (std::size_t i = 0; i < 2 * info.regions.size(); ++i) {
    info.sites.push_back(
        {static_cast<std::uint16_t>(i / 2), site_kind::region, false, i % 2 == 1, "a.cu", 7, "kernel"});
  }
  info.devices.push_back({0, "Test GPU", 4, clock_model::measured, 1.98e9, 1.98e9, 32, 40, 1500, 8, 26, 396, {}});
  info.launches.emplace_back().device = 0;
  return info;
}

inline capture make_capture(file_info info, const std::vector<row>& rows) {
  detail::capture_data data;
  data.info = std::move(info);
  data.samples = detail::allocate_samples(rows.size());
  const detail::columns& to = data.samples.view;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const row& from = rows[i];
    to.region[i] = from.region;
    to.site[i] = 2 * from.region + (from.value >= 0 ? 1 : 0);
    to.role[i] = from.role;
    to.launch[i] = from.launch;
    to.device[i] = from.device;
    to.sm[i] = from.sm;
    to.block[i] = from.block;
    to.warp[i] = from.warp;
    to.iteration[i] = from.iteration;
    to.start_ns[i] = from.start_ns;
    to.duration_ns[i] = from.duration_ns;
    to.cycles[i] = static_cast<std::int64_t>(2 * from.duration_ns);
    to.value[i] = std::max<std::int64_t>(from.value, 0);
  }
  return detail::capture_data::wrap(std::move(data));
}

/// The summary as one line with single spaces, so that expectations do not depend on wrapping.
inline std::string words(const summary& value) {
  std::istringstream in(value.to_string());
  std::string text;
  for (std::string word; in >> word;) text += word + ' ';
  return text;
}

/// Gives each test an empty folder.
class folder_test : public testing::Test {
 protected:
  folder_test() { std::filesystem::create_directories(folder); }
  ~folder_test() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  static std::string contents(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
  }

  [[nodiscard]] auto file_count() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }

  std::filesystem::path folder = testing::TempDir() + "cutictoc résultats " + std::to_string(getpid());
};

}  // namespace cutictoc::test
