// Chrome's JSON has two levels only. Devices and SMs become processes, and each lane a thread.
#include <fmt/format.h>

#include <utility>

#include "host/io/metadata.hpp"
#include "host/trace/trace_writer.hpp"

namespace cutictoc::detail {
namespace {

class chrome_writer final : public trace_writer {
 public:
  chrome_writer(byte_sink& sink, const trace_source& source) : out_(sink), source_(&source) {
    for (const site_info& site : source.info.sites) {
      sites_.push_back(
          fmt::format(R"("name":{},"args":{{"source":{{"file_name":{},"line_number":{},"function_name":{}}})",
                      json_string(source.info.regions[site.region]), json_string(site.file), site.line,
                      json_string(site.function)));
    }
    for (const value_name& named : source.info.value_names) value_names_.push_back(json_string(named.name));
    out_.next() += R"({"displayTimeUnit":"ns","traceEvents":[)";
  }

  std::uint64_t add_group(const track_place& place) override {
    const group& parent = groups_[place.parent];
    group added{parent.process, parent.depth + 1,
                fmt::format("{}{}, ", parent.depth == 2 ? "" : parent.path, place.name)};
    if (added.depth <= 2) {
      added.process = ++ids_;
      add_name("process", added.process, added.process, parent.path + std::string(place.name));
    }
    groups_.push_back(std::move(added));
    return groups_.size() - 1;
  }

  void add_samples(const track_place& place, const lane& slices) override {
    const std::string thread = add_thread(place);
    const columns& rows = source_->rows;
    for (const timed_slice& slice : slices) {
      const std::uint32_t row = slice.index;
      std::string& out = begin_slice(thread, slice);
      out += sites_[rows.site[row]];
      if (rows.iteration[row] != unknown_iteration) add_number(out, R"(,"iteration":)", rows.iteration[row]);
      if (source_->warp_argument) add_number(out, R"(,"warp":)", rows.warp[row]);
      if (source_->info.sites[rows.site[row]].has_value) {
        add_number(out, R"(,"value":)", rows.value[row]);
        if (const auto name = source_->value_names.find(rows.region[row], rows.value[row])) {
          out.append(R"(,"value_name":)").append(value_names_[*name]);
        }
      }
      out += "}}";
    }
  }

  void add_spans(const track_place& place, const lane& slices, const std::vector<span>& spans) override {
    const std::string thread = add_thread(place);
    for (const timed_slice& slice : slices) {
      const span& shown = spans[slice.index];
      std::string arguments;
      for (const auto& [name, value] : shown.arguments) {
        arguments += fmt::format(R"({}"{}":{})", arguments.empty() ? "" : ",", name, value);
      }
      begin_slice(thread, slice) +=
          fmt::format(R"("cat":"{}","name":{},"args":{{{}}}}})", shown.category, json_string(shown.name), arguments);
    }
  }

  void finish() override {
    out_.next() += "\n]}\n";
    out_.flush();
  }

 private:
  struct group {
    std::uint64_t process = 0;
    int depth = 0;
    std::string path;  ///< What its children's names begin with.
  };

  static void add_number(std::string& out, std::string_view lead, std::int64_t value) {
    const fmt::format_int digits(value);
    out.append(lead).append(digits.data(), digits.size());
  }

  /// In microseconds. The extra tenth of a nanosecond lets a reader that truncates arrive at the right one.
  static void add_time(std::string& out, std::string_view lead, std::int64_t ns) {
    add_number(out, lead, ns / 1000);
    add_number(out, "", 10001 + ns % 1000 * 10);
    out[out.size() - 5] = '.';
  }

  std::string& begin_event() { return out_.next() += std::exchange(separator_, ",\n"); }

  std::string& begin_slice(const std::string& thread, const timed_slice& slice) {
    std::string& out = begin_event() += thread;
    add_time(out, R"(,"ts":)", slice.begin);
    add_time(out, R"(,"dur":)", slice.end - slice.begin);
    return out += ',';
  }

  void add_name(const char* kind, std::uint64_t process, std::uint64_t thread, const std::string& name) {
    begin_event() += fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}_name","args":{{"name":{}}}}})", process,
                                 thread, kind, json_string(name));
  }

  /// Returns how its events begin.
  std::string add_thread(const track_place& place) {
    const group& parent = groups_[place.parent];
    add_name("thread", parent.process, ++ids_, (parent.depth > 2 ? parent.path : "") + std::string(place.name));
    return fmt::format(R"({{"ph":"X","pid":{},"tid":{})", parent.process, ids_);
  }

  write_buffer out_;
  const trace_source* source_;
  std::vector<std::string> sites_;
  std::vector<std::string> value_names_;
  std::vector<group> groups_ = std::vector<group>(1);
  std::uint64_t ids_ = 0;
  const char* separator_ = "\n";
};

}  // namespace

std::unique_ptr<trace_writer> make_chrome_writer(byte_sink& sink, const trace_source& source) {
  return std::make_unique<chrome_writer>(sink, source);
}

}  // namespace cutictoc::detail
