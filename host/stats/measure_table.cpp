#include "host/stats/measure_table.hpp"

#include <algorithm>
#include <optional>

namespace cutictoc::detail {
namespace {

std::optional<double> mean(const time_sum& sum) {
  if (sum.count == 0) return std::nullopt;
  return sum.ns / static_cast<double>(sum.count);
}

}  // namespace

measure_row measure_data::means() const {
  measure_row row;
  row.label = label;
  row.on_cpu = on_cpu;
  row.calls = elapsed.count;
  row.empty_calls = row.calls - span.count;
  row.elapsed_ns = mean(elapsed).value_or(0);
  const bool paired = paired_event.count > 0;
  row.event_ns = mean(paired ? paired_event : event);
  row.span_ns = mean(paired ? paired_span : span);
  // Events tick more coarsely than the in-kernel clock, so the span can read longer than the event time.
  if (paired) row.outside_ns = std::max(0.0, row.event_ns.value_or(0) - row.span_ns.value_or(0));
  return row;
}

void measure_table::add(const measure_info& call) {
  measure_data one;
  one.label = call.label;
  one.on_cpu = call.device == cpu_device;
  one.elapsed = {1, call.end_ns - call.start_ns};
  if (call.event_ns) one.event = {1, *call.event_ns};
  if (call.span_ns) one.span = {1, *call.span_ns};
  if (call.event_ns && call.span_ns) {
    one.paired_event = one.event;
    one.paired_span = one.span;
  }
  add(std::move(one));
}

void measure_table::add(measure_data calls) {
  if (sums_.size() >= max_labels_ && index_.count({calls.label, calls.on_cpu}) == 0) calls.label = other_labels;
  const auto [place, is_new] = index_.try_emplace({calls.label, calls.on_cpu}, sums_.size());
  if (is_new) return sums_.push_back(std::move(calls));
  measure_data& sum = sums_[place->second];
  sum.elapsed += calls.elapsed;
  sum.event += calls.event;
  sum.span += calls.span;
  sum.paired_event += calls.paired_event;
  sum.paired_span += calls.paired_span;
}

}  // namespace cutictoc::detail
