// What needs no Arrow reader. tests/python reads saved files with pyarrow.
#include <gmock/gmock.h>

#include <cmath>
#include <cutictoc/errors.hpp>
#include <cutictoc/trace.hpp>

#include "host/io/metadata.hpp"
#include "host/model/validate.hpp"
#include "tests/host/synthetic_capture.hpp"
#include "tests/support/small_disk.hpp"

namespace cutictoc::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

capture of_size(std::size_t rows) { return make_capture(gpu_info({"a"}), std::vector<row>(rows, {0, 5})); }

auto cannot_write(const std::string& cause) { return ThrowsMessage<fs::filesystem_error>(HasSubstr(cause)); }

using capture_file = folder_test;

TEST_F(capture_file, a_disk_that_fills_leaves_the_earlier_file) {
  const fs::path path = folder / "run é.arrows";
  of_size(1).save(path);
  const std::string earlier = contents(path);
  {
    const small_disk disk;
    EXPECT_THAT([&] { of_size(1000).save(path); }, AllOf(cannot_write("File too large"), cannot_write("run é.arrows")));
    EXPECT_THAT([&] { save_trace(of_size(1000), path); }, cannot_write("File too large"));
  }
  EXPECT_EQ(contents(path), earlier);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(capture_file, an_unwritable_path_names_the_cause) {
  EXPECT_THAT([&] { of_size(1).save(folder / "missing" / "a"); }, cannot_write("No such file or directory"));
  EXPECT_THAT([&] { of_size(1).save(""); }, cannot_write("No such file or directory"));
  EXPECT_THAT([&] { of_size(1).save(folder); }, cannot_write("Is a directory"));
  fs::create_symlink("loop", folder / "loop");
  EXPECT_THAT([&] { of_size(1).save(folder / "loop"); }, cannot_write("symbolic links"));
  EXPECT_EQ(file_count(), 1);
}

TEST_F(capture_file, replacing_keeps_links_and_permissions) {
  const fs::path target = folder / std::string(255, 'n');
  constexpr fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  of_size(1).save(target);
  const auto earlier_size = fs::file_size(target);
  fs::permissions(target, private_file);
  fs::create_symlink(target.filename(), folder / "latest");
  of_size(100).save(folder / "latest");
  EXPECT_TRUE(fs::is_symlink(folder / "latest"));
  EXPECT_GT(fs::file_size(target), earlier_size);
  EXPECT_EQ(fs::status(target).permissions(), private_file);
}

TEST_F(capture_file, an_interrupted_trace_leaves_nothing) {
  trace_options options;
  options.progress = [](std::uint64_t done, std::uint64_t total) {
    throw std::runtime_error(std::to_string(done) + " of " + std::to_string(total));
  };
  EXPECT_THAT([&] { save_trace(of_size(3), folder / "trace", options); }, ThrowsMessage<std::runtime_error>("3 of 3"));
  EXPECT_EQ(file_count(), 0);
}

TEST(metadata, round_trips) {
  file_info info = gpu_info({"=\"a\",\n$<加载>", std::string(100, '[')});
  info.rank = 3;
  info.origin_unix_ns = 1'800'000'000'123'456'789;
  info.sites[1].kind = site_kind::token;
  info.devices[0].model = clock_model::nominal;
  info.devices[0].losses.overflowed = UINT64_MAX;
  info.launches[0].roles = {{0, 2, 0.1}};
  info.measures = {{5, "m", 0, -1.5, 2, std::nullopt, 3.5}};
  const std::string json = detail::to_json(info);
  EXPECT_THAT(
      json, AllOf(HasSubstr(R"("format_version":3)"), HasSubstr(R"("kind":"token")"), HasSubstr(R"("event_ns":null)")));
  const file_info read = detail::from_json(json);
  EXPECT_EQ(detail::to_json(read), json);
  EXPECT_EQ(read.regions, info.regions);
  EXPECT_EQ(read.origin_unix_ns, info.origin_unix_ns);
  EXPECT_EQ(read.devices[0].losses.overflowed, UINT64_MAX);
  EXPECT_EQ(read.launches[0].roles[0].lifetime_ns, 0.1);
}

TEST(metadata, invalid_utf8_is_replaced) {
  EXPECT_EQ(detail::from_json(detail::to_json(gpu_info({"caf\xe9!"}))).regions[0], "caf\uFFFD!");
}

TEST(metadata, refuses_with_the_cause) {
  const auto with = [](const std::string& fields) { return R"({"format_version":1,)" + fields + "}"; };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a capture"},
      {"[1]", "not a capture"},
      {R"({"pandas":1})", "no format_version"},
      {R"({"format_version":4,"regions":7})", "version 4, newer"},
      {R"({"format_version":"1"})", "positive integer"},
      {std::string(1'000'000, '['), "nests deeper"},
      {with(R"("regions":[1])"), R"("regions" must be a string)"},
      {with(R"("sites":[{"region":65536}])"), R"("region" must be an integer in range)"},
      {with(R"("sites":[{"line":-1}])"), R"("line" must be an integer in range)"},
      {with(R"("sites":[{"kind":"loop"}])"), R"("kind" must be)"},
      {with(R"("sites":[{"region":0}])"), "a site's region is not listed"},
      {with(R"("devices":[{"id":1},{"id":1}])"), "two devices"},
      {with(R"("launches":[{"id":2},{"id":1}])"), "do not rise"},
      {with(R"("launches":[{"roles":[{"role":1}]}])"), "role is not listed"},
      {with(R"("measures":[{"start_ns":1e20}])"), "out of range"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { return detail::from_json(bad.first); }, ThrowsMessage<format_error>(HasSubstr(bad.second)));
  }
  EXPECT_EQ(detail::from_json(with(R"("host":"h","added_later":[{}])")).host, "h");
}

TEST(metadata, validate_names_the_row_and_column) {
  const auto refused = [](auto member, auto value, const char* message) {
    const capture recorded = make_capture(gpu_info({"a", "b"}), {{0, 1}, {0, 2}});
    const detail::columns& rows = detail::capture_data::of(recorded).samples.view;
    detail::validate(detail::capture_data::of(recorded).info, rows);
    (rows.*member)[1] = value;
    EXPECT_THAT([&] { detail::validate(detail::capture_data::of(recorded).info, rows); },
                ThrowsMessage<format_error>(HasSubstr(message)));
  };
  using detail::columns;
  refused(&columns::region, 2, "row 1 has region 2");
  refused(&columns::site, 4, "row 1 has site 4");
  refused(&columns::site, 2, "another region's");
  refused(&columns::role, 1, "role 1");
  refused(&columns::launch, 7, "launch 7");
  refused(&columns::device, std::int8_t{-5}, "device -5");
  refused(&columns::iteration, -2, "iteration -2");
  refused(&columns::start_ns, INFINITY, "start_ns inf");
  refused(&columns::duration_ns, NAN, "duration_ns nan");
}

}  // namespace
}  // namespace cutictoc::test
