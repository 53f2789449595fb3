// A whole trace in Chrome's JSON, which has only two levels. Devices and SMs become processes, and each lane a thread.
#include <fmt/format.h>

#include <utility>

#include "host/io/metadata.hpp"
#include "host/trace/chrome_events.hpp"

namespace cutictoc::detail {
namespace {

class chrome_writer final : public chrome_event_writer {
 public:
  chrome_writer(byte_sink& sink, const trace_source& source) : chrome_event_writer(sink, source, "\n") {
    buffer().next() += R"({"displayTimeUnit":"ns","traceEvents":[)";
  }

  std::uint64_t add_group(const track_place& place) override {
    const group& parent = groups_[place.parent];
    group added{parent.process, parent.depth + 1,
                fmt::format("{}{}, ", parent.depth == 2 ? "" : parent.path, place.name)};
    if (added.depth <= 2) {
      added.process = ++last_id_;
      add_name({added.process, added.process}, "process_name", parent.path + std::string(place.name));
    }
    groups_.push_back(std::move(added));
    return groups_.size() - 1;
  }

  void finish() override {
    buffer().next() += "\n]}\n";
    buffer().flush();
  }

 private:
  struct group {
    std::int64_t process = 0;
    int depth = 0;
    std::string path;  ///< What the names of the group's children begin with.
  };

  thread_id add_thread(const track_place& place) override {
    const group& parent = groups_[place.parent];
    const thread_id id{parent.process, ++last_id_};
    add_name(id, "thread_name", (parent.depth > 2 ? parent.path : "") + std::string(place.name));
    return id;
  }

  /// Each time gets an extra tenth of a nanosecond, so that a reader that truncates arrives at the right nanosecond.
  void append_times(std::string& out, const timed_slice& slice) const override {
    append_microseconds(out, R"(,"ts":)", slice.begin);
    append_microseconds(out, R"(1,"dur":)", slice.end - slice.begin);
    out += '1';
  }

  void add_name(thread_id id, std::string_view event, const std::string& name) {
    add_metadata(id, event, R"("name":)" + json_string(name));
  }

  std::vector<group> groups_ = std::vector<group>(1);
  std::int64_t last_id_ = 0;
};

}  // namespace

std::unique_ptr<trace_writer> make_chrome_writer(byte_sink& sink, const trace_source& source) {
  return std::make_unique<chrome_writer>(sink, source);
}

}  // namespace cutictoc::detail
