#include "host/trace/overlay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/io/metadata.hpp"
#include "host/trace/chrome_events.hpp"
#include "host/trace/layout.hpp"

namespace cutictoc::detail {
namespace {

class overlay_writer final : public chrome_event_writer {
 public:
  overlay_writer(byte_sink& sink, const trace_source& source, const overlay_placement& placement)
      : chrome_event_writer(sink, source, ",\n"),
        placement_(&placement),
        trace_offset_ns_(source.offset_ns),
        last_id_(placement.last_id) {}

  std::uint64_t add_group(const track_place& place) override {
    const group& parent = groups_[place.parent];
    group added{place.device, ""};
    if (place.parent != 0) added = {parent.device, fmt::format("{}{}, ", parent.path, place.name)};
    groups_.push_back(std::move(added));
    return groups_.size() - 1;
  }

  void finish() override { buffer().flush(); }

 private:
  struct group {
    int device = cpu_device;
    std::string path;  ///< The group's place under its device, such as "SM 3, block 5, ".
  };

  thread_id add_thread(const track_place& place) override {
    const group& parent = groups_[place.parent];
    const auto clock = placement_->clocks.find(parent.device);
    clock_ = clock == placement_->clocks.end() ? clock_correction{} : clock->second;

    const thread_id id{parent.device == cpu_device ? placement_->cpu_process : parent.device, ++last_id_};
    const std::string name = (parent.path.empty() ? "cutictoc " : parent.path) + std::string(place.name);
    add_metadata(id, "thread_name", R"("name":)" + json_string(name));
    add_metadata(id, "thread_sort_index", fmt::format(R"("sort_index":{})", id.thread));
    return id;
  }

  void append_times(std::string& out, const timed_slice& slice) const override {
    const std::int64_t begin = moved(slice.begin);
    append_microseconds(out, R"(,"ts":)", begin);
    append_microseconds(out, R"(,"dur":)", moved(slice.end) - begin);
  }

  void append_arguments(std::string& out, const span& shown) const override {
    if (std::string_view(shown.category) != launch_category) return;
    const auto found = placement_->launch_arguments.find(shown.arguments.front().second);
    if (found == placement_->launch_arguments.end()) return;
    for (const auto& [name, value] : found->second) out += fmt::format(",{}:{}", json_string(name), value);
  }

  /// Moves a slice's time to the other trace's clock. Two times never swap, so slices that nest stay nested.
  [[nodiscard]] std::int64_t moved(std::int64_t slice_ns) const {
    const std::int64_t ns = slice_ns - trace_offset_ns_;
    const std::int64_t correction = std::llrint(clock_.offset_ns + clock_.drift * static_cast<double>(ns));
    return std::max<std::int64_t>(placement_->origin_ns + ns + correction, 0);
  }

  const overlay_placement* placement_;
  std::int64_t trace_offset_ns_;
  std::int64_t last_id_;
  std::vector<group> groups_ = std::vector<group>(1);
  clock_correction clock_;  ///< That of the latest thread's device.
};

}  // namespace

trace_result write_overlay(const capture& source, const overlay_placement& placement, const trace_options& options,
                           byte_sink& sink) {
  return write_tracks(source, options, [&](const trace_source& from) -> std::unique_ptr<trace_writer> {
    return std::make_unique<overlay_writer>(sink, from, placement);
  });
}

}  // namespace cutictoc::detail
