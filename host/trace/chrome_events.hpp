// Slices as events of Chrome's JSON format. A trace of our own and an overlay on another tool's both use it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/trace/trace_writer.hpp"

namespace cutictoc::detail {

/// Writes each lane as a thread. A subclass decides in which process the thread lies, and how times are written.
class chrome_event_writer : public trace_writer {
 public:
  void add_samples(const track_place& place, const lane& slices) final;
  void add_spans(const track_place& place, const lane& slices, const std::vector<span>& spans) final;

 protected:
  struct thread_id {
    std::int64_t process = 0;
    std::int64_t thread = 0;
  };

  /// `first_separator` is written before the first event.
  chrome_event_writer(byte_sink& sink, const trace_source& source, const char* first_separator);

  /// Makes and names the thread for a new lane.
  virtual thread_id add_thread(const track_place& place) = 0;
  /// Appends the members "ts" and "dur" of a slice on the latest thread, each after a comma.
  virtual void append_times(std::string& out, const timed_slice& slice) const = 0;
  /// Appends further members to a span's "args", each after a comma.
  virtual void append_arguments(std::string& /*out*/, const span& /*shown*/) const {}

  /// Writes an event that describes a process or a thread. `arguments` holds the members of its "args".
  void add_metadata(thread_id id, std::string_view name, std::string_view arguments);
  write_buffer& buffer() { return out_; }

  /// Appends `lead`, and `ns` in microseconds with three decimals. `ns` must not be negative.
  static void append_microseconds(std::string& out, std::string_view lead, std::int64_t ns);

 private:
  std::string& begin_event();
  /// Adds a thread, and returns the text with which each of its slices begins.
  std::string begin_lane(const track_place& place);
  std::string& begin_slice(const std::string& lane_text, const timed_slice& slice);

  write_buffer out_;
  const trace_source* source_;
  std::vector<std::string> site_texts_;
  std::vector<std::string> value_names_;
  const char* separator_;
};

}  // namespace cutictoc::detail
