#include "host/trace/chrome_events.hpp"

#include <fmt/format.h>

#include <utility>

#include "host/io/metadata.hpp"

namespace cutictoc::detail {
namespace {

void append_number(std::string& out, std::string_view lead, std::int64_t value) {
  const fmt::format_int digits(value);
  out.append(lead).append(digits.data(), digits.size());
}

}  // namespace

chrome_event_writer::chrome_event_writer(byte_sink& sink, const trace_source& source, const char* first_separator)
    : out_(sink), source_(&source), separator_(first_separator) {
  for (const site_info& site : source.info.sites) {
    site_texts_.push_back(fmt::format(
        R"("name":{},"args":{{"source":{{"file_name":{},"line_number":{},"function_name":{}}})",
        json_string(source.info.regions[site.region]), json_string(site.file), site.line, json_string(site.function)));
  }
  for (const value_name& named : source.info.value_names) value_names_.push_back(json_string(named.name));
}

void chrome_event_writer::add_samples(const track_place& place, const lane& slices) {
  const std::string lane_text = begin_lane(place);
  const columns& rows = source_->rows;
  for (const timed_slice& slice : slices) {
    const std::uint32_t row = slice.index;
    std::string& out = begin_slice(lane_text, slice);
    out += site_texts_[rows.site[row]];
    if (rows.iteration[row] != unknown_iteration) append_number(out, R"(,"iteration":)", rows.iteration[row]);
    if (source_->warp_argument) append_number(out, R"(,"warp":)", rows.warp[row]);
    if (source_->info.sites[rows.site[row]].has_value) {
      append_number(out, R"(,"value":)", rows.value[row]);
      if (const auto name = source_->value_names.find(rows.region[row], rows.value[row])) {
        out.append(R"(,"value_name":)").append(value_names_[*name]);
      }
    }
    out += "}}";
  }
}

void chrome_event_writer::add_spans(const track_place& place, const lane& slices, const std::vector<span>& spans) {
  const std::string lane_text = begin_lane(place);
  for (const timed_slice& slice : slices) {
    const span& shown = spans[slice.index];
    std::string arguments;
    for (const auto& [name, value] : shown.arguments) {
      arguments += fmt::format(R"({}"{}":{})", arguments.empty() ? "" : ",", name, value);
    }
    append_arguments(arguments, shown);
    begin_slice(lane_text, slice) +=
        fmt::format(R"("cat":"{}","name":{},"args":{{{}}}}})", shown.category, json_string(shown.name), arguments);
  }
}

void chrome_event_writer::add_metadata(thread_id id, std::string_view name, std::string_view arguments) {
  begin_event() += fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}","args":{{{}}}}})", id.process, id.thread,
                               name, arguments);
}

void chrome_event_writer::append_microseconds(std::string& out, std::string_view lead, std::int64_t ns) {
  append_number(out, lead, ns / 1000);
  append_number(out, "", 1000 + ns % 1000);  // The leading 1 keeps the zeros, and then becomes the point.
  out[out.size() - 4] = '.';
}

std::string& chrome_event_writer::begin_event() { return out_.next() += std::exchange(separator_, ",\n"); }

std::string chrome_event_writer::begin_lane(const track_place& place) {
  const thread_id id = add_thread(place);
  return fmt::format(R"({{"ph":"X","pid":{},"tid":{})", id.process, id.thread);
}

std::string& chrome_event_writer::begin_slice(const std::string& lane_text, const timed_slice& slice) {
  std::string& out = begin_event() += lane_text;
  append_times(out, slice);
  return out += ',';
}

}  // namespace cutictoc::detail
