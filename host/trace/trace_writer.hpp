// The interface between the layout of tracks and the writers of the trace formats.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/output_file.hpp"
#include "host/model/columns.hpp"
#include "host/model/file_info.hpp"
#include "host/trace/lanes.hpp"

namespace cutictoc::detail {

/// Finds the entry of `capture_info::value_names` for a sample. An entry for the sample's region goes before one for
/// all regions, and a later entry before an earlier one.
class value_name_index {
 public:
  explicit value_name_index(const capture_info& info);

  [[nodiscard]] std::optional<std::size_t> find(std::uint16_t region, std::uint32_t value) const {
    for (const auto* names : {&by_region_[region], &for_all_}) {
      if (const auto found = names->find(value); found != names->end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  std::vector<std::map<std::uint32_t, std::size_t>> by_region_;
  std::map<std::uint32_t, std::size_t> for_all_;
};

struct trace_source {
  const file_info& info;
  columns rows;
  value_name_index value_names;
  bool warp_argument;      ///< Each sample names its warp, because a track holds several warps.
  std::int64_t offset_ns;  ///< Was added to the time of every slice, so that none is negative.
};

/// The category of a launch's span, whose first argument is the launch's id.
inline constexpr const char* launch_category = "launch";

/// A slice that is not a sample: a measure, a launch or a note.
struct span {
  const char* category;
  std::string_view name;
  std::vector<std::pair<const char*, std::int64_t>> arguments;
};

struct track_place {
  std::uint64_t parent;  ///< A group's number, or zero for the top.
  std::string_view name;
  std::int32_t order;       ///< Sorts the track among its siblings.
  int device = cpu_device;  ///< For a group at the top: the device whose tracks it holds.
};

class trace_writer {
 public:
  virtual ~trace_writer() = default;

  /// Returns the group's number.
  virtual std::uint64_t add_group(const track_place& place) = 0;

  /// The lanes of one track are added with the same place.
  virtual void add_samples(const track_place& place, const lane& slices) = 0;
  virtual void add_spans(const track_place& place, const lane& slices, const std::vector<span>& spans) = 0;

  virtual void finish() = 0;
};

/// Gathers small pieces into writes that still fit the CPU's cache.
class write_buffer {
 public:
  explicit write_buffer(byte_sink& sink) : sink_(&sink) {}

  /// Returns the string to append the next piece to.
  std::string& next() {
    if (bytes_.size() >= std::size_t{1} << 18) flush();
    return bytes_;
  }

  void flush() {
    sink_->write(bytes_.data(), bytes_.size());
    bytes_.clear();
  }

 private:
  byte_sink* sink_;
  std::string bytes_;
};

/// `sink` and `source` must outlive the writer.
std::unique_ptr<trace_writer> make_perfetto_writer(byte_sink& sink, const trace_source& source);
std::unique_ptr<trace_writer> make_chrome_writer(byte_sink& sink, const trace_source& source);

}  // namespace cutictoc::detail
