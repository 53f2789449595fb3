#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/base/names.hpp"
#include "host/base/text.hpp"
#include "host/model/notes.hpp"
#include "host/stats/kernels_text.hpp"
#include "host/stats/running_warps_text.hpp"
#include "host/stats/sampling_text.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {
namespace {

using table = std::vector<std::vector<std::string>>;

constexpr std::size_t max_measures = 20;
constexpr std::size_t max_notes = 20;

/// The summary mentions the cost of a region with no cursor once it exceeds this share of the region's mean.
constexpr double notable_cost = 0.05;

std::string remark(std::string_view topic, std::string_view text) {
  return paragraph(fmt::format("  {:<8}", topic), text);
}

std::string time_or_dash(const std::optional<double>& ns) { return ns ? time_text(*ns) : "-"; }

std::string rate_text(double hz) { return fmt::format("{:.0f} MHz", hz / 1e6); }

double cycles_to_ns(const device_info& device, double cycles) {
  const bool measured = device.model == clock_model::measured && device.measured_hz > 0;
  const double hz = measured ? device.measured_hz : device.nominal_hz;
  return hz >= 1 ? cycles * 1e9 / hz : 0;
}

/// A CPU's cycle is a nanosecond, so a CPU gets only the time.
std::string cycles_text(const device_info& device, double cycles) {
  if (device.id == cpu_device) return time_text(cycles);
  return fmt::format("{:.0f} cycles ({})", cycles, time_text(cycles_to_ns(device, cycles)));
}

std::string device_heading(const device_info& device) {
  std::string text = device.id == cpu_device ? "CPU" : fmt::format("GPU {}", device.id);
  if (!device.name.empty() && device.name != text) text += ": " + printable(device.name);
  if (device.id != cpu_device && device.sm_count > 0) text += ", " + count_text(device.sm_count, "SM", "SMs");
  return text + '\n';
}

bool all_have_totals(const row_list& rows) {
  return !rows.empty() && std::all_of(rows.begin(), rows.end(), [](const row_data* row) { return row->has_totals; });
}

/// Says what the percentiles cover, where that is not every pass.
std::string coverage_remark(const row_list& rows) {
  if (!any_row(rows, lacks_samples)) return "";
  if (!any_row(rows, has_samples)) return remark("totals", "there are no samples, and so no percentiles");
  std::uint64_t samples = 0;
  std::uint64_t passes = 0;
  for (const row_data* row : rows) {
    samples += row->shown.samples;
    passes += row->shown.duration.count;
  }
  return remark("totals", fmt::format("p50 and p99 cover only the {} kept of {}",
                                      count_text(samples, "sample", "samples"), count_text(passes, "pass", "passes")));
}

std::string clock_remarks(const device_info& device, bool merged) {
  const std::string steps = device.timer_step_ns > 0 ? "in steps of " + time_text(device.timer_step_ns) : "";
  if (device.id == cpu_device) return remark("clock", "the steady clock" + (steps.empty() ? "" : ", " + steps));
  if (device.nominal_hz == 0) return "";  // Timers count no cycles.

  std::string clock = rate_text(device.nominal_hz) + " nominal, ";
  clock += device.measured_hz > 0 ? rate_text(device.measured_hz) + " measured" : "no measured rate";
  if (merged && device.measured_hz > 0) clock += " at the lowest";
  if (device.throttled()) clock += fmt::format(": throttled to {:.0f}%", 100 * device.measured_hz / device.nominal_hz);
  if (device.model == clock_model::measured) {
    clock += "; times use the measured clock";
  } else {
    clock +=
        device.throttled() ? "; times use the nominal rate, so they read too short" : "; times use the nominal rate";
  }
  std::string error = fmt::format("within {} on this GPU and {} against the CPU", time_text(device.fit_error_ns),
                                  time_text(device.host_error_ns));
  if (!steps.empty()) error += "; %globaltimer runs " + steps;
  return remark("clock", clock) + remark("error", error);
}

std::string probe_remark(const device_info& device) {
  if (device.empty_region_cycles <= 0) return "";
  std::string text = "an empty region reads " + cycles_text(device, device.empty_region_cycles) + ", not subtracted";
  if (device.probe_cycles > 0) text += "; each region costs " + cycles_text(device, device.probe_cycles);
  return remark("probe", text);
}

/// Says what lost samples mean for the figures. `with_no_totals` is the answer if some row has only samples.
std::string loss_effect(const row_list& rows, const char* with_no_totals) {
  if (!all_have_totals(rows)) return with_no_totals;
  const bool bare_share = any_row(rows, [](const summary_row& row) { return row.bare_count > 0 && row.share; });
  return std::string("counts, totals, means, maxima and shares still cover every pass") +
         (bare_share ? ", except the shares of regions that ran outside every TICTOC_KERNEL()." : ".");
}

/// Describes the losses of a stream. It suggests no sizes, since those of a part would have held only that part.
std::string missed_remark(const loss_info& losses, const row_list& rows) {
  if (losses.total() == 0 && losses.exact) return "";
  auto ran = static_cast<double>(losses.total());
  for (const row_data* row : rows) ran += static_cast<double>(row->shown.samples);
  std::string text = fmt::format("{}{}, {:.3g}% of those that ran; {}", losses.exact ? "" : "at least ",
                                 count_text(losses.total(), "region", "regions"),
                                 100 * static_cast<double>(losses.total()) / std::max(ran, 1.0),
                                 loss_effect(rows, "the figures are over kept regions only."));
  if (losses.overflowed > 0) {
    text += fmt::format(
        " {} came faster than the rings were drained. If that was in bursts, raise regions_per_warp and "
        "bytes in profiler_options; if all the time, record fewer regions, set sampling, or build with "
        "-DCUTICTOC_TOTALS_ONLY.",
        count_text(losses.overflowed));
  }
  return remark("missed", text);
}

std::string loss_remark(const loss_info& losses, const row_list& rows) {
  if (losses.total() == 0 && losses.exact) return "";
  std::string text = (losses.exact ? "" : "at least ") + count_text(losses.total(), "region", "regions");
  if (losses.no_ring == 0) {
    text += " did not fit the rings";
  } else if (losses.overflowed == 0) {
    text += " ran while a collect held the rings";
  } else {
    text += fmt::format(": {} did not fit the rings, and {} ran while a collect held the rings",
                        count_text(losses.overflowed), count_text(losses.no_ring));
  }
  text += "; " + loss_effect(rows, "the figures cover the rest.");
  std::vector<std::string> options;
  if (losses.needed_regions_per_warp > 0) {
    options.push_back(fmt::format("regions_per_warp = {}", losses.needed_regions_per_warp));
  }
  if (losses.needed_bytes > 0) {
    options.push_back(fmt::format("bytes = {} ({:.0f} MiB)", losses.needed_bytes,
                                  std::ceil(static_cast<double>(losses.needed_bytes) / (1 << 20))));
  }
  if (!options.empty())
    text += fmt::format(" To keep all samples, set {} in profiler_options.", fmt::join(options, " and "));
  return remark("lost", text);
}

/// Returns the distinct regions of the rows that `chosen` picks, sorted.
template <class Chosen>
std::vector<std::string> regions_where(const row_list& rows, Chosen chosen) {
  std::vector<std::string> names;
  for (const row_data* row : rows) {
    if (chosen(*row)) names.push_back(row->shown.region);
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string bare_remark(const device_info& device, const row_list& rows) {
  const double cost_ns = cycles_to_ns(device, device.bare_probe_cycles);
  const auto names = regions_where(rows, [&](const row_data& row) {
    return row.totals.marks < row.sampled.count &&
           cost_ns * static_cast<double>(row.totals.bare) > notable_cost * std::abs(row.sampled.sum_ns);
  });
  if (names.empty()) return "";
  return remark("bare",
                fmt::format("with no cursor in scope a region costs {}, over {:.0f}% of: {}. Put "
                            "TICTOC_KERNEL() at the top of the kernel, and TICTOC_USE() in functions it calls.",
                            cycles_text(device, device.bare_probe_cycles), 100 * notable_cost, list_names(names)));
}

std::string iteration_remark(const row_list& rows) {
  std::uint64_t unknown = 0;
  for (const row_data* row : rows) unknown += row->totals.unknown_iterations;
  if (unknown == 0) return "";
  const auto names = regions_where(rows, [](const row_data& row) { return row.totals.unknown_iterations > 0; });
  return remark("note", fmt::format("the iteration is unknown for {}, since earlier samples were lost: {}",
                                    count_text(unknown, "sample", "samples"), list_names(names)));
}

row_list rows_of(const summary_data& data, const device_info& device) {
  row_list rows;
  for (const section& each : data.sections) {
    if (each.device != device.id || each.kept_only) continue;
    for (const row_data& row : each.rows) rows.push_back(&row);
  }
  return rows;
}

std::string device_section(const summary_data& data, const device_info& device) {
  const row_list rows = rows_of(data, device);
  const std::string losses = data.streamed ? missed_remark(device.losses, rows) : loss_remark(device.losses, rows);
  if (rows.empty() && losses.empty() && device.id == cpu_device) return "";
  return '\n' + device_heading(device) + (rows.empty() ? "  no samples\n" : kernels_text(data, device.id) + '\n') +
         coverage_remark(rows) + clock_remarks(device, data.captures > 1) + probe_remark(device) + losses +
         bare_remark(device, rows) + iteration_remark(rows);
}

std::string measures_section(std::vector<measure_row> rows, bool on_cpu) {
  rows.erase(std::remove_if(rows.begin(), rows.end(), [&](const measure_row& row) { return row.on_cpu != on_cpu; }),
             rows.end());
  if (rows.empty()) return "";
  std::string remarks;
  std::vector<std::string> empty;
  for (const measure_row& row : rows) {
    if (row.empty_calls == 0) continue;
    empty.push_back(
        fmt::format("{} ({} of {})", row.label, count_text(row.empty_calls), count_text(row.calls, "call", "calls")));
  }
  if (rows.size() > max_measures) {
    const auto total = [](const measure_row& row) {
      return row.event_ns.value_or(row.elapsed_ns) * static_cast<double>(row.calls);
    };
    std::stable_sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) { return total(a) > total(b); });
    remarks = fmt::format("  and {} with less time\n", count_text(rows.size() - max_measures, "label", "labels"));
    rows.resize(max_measures);
  }
  if (!empty.empty()) {
    const char* const hint = on_cpu ? "" : ". Code loaded at run time records only after attach().";
    remarks += remark("note", "kept no region: " + list_names(empty) + hint);
  }

  table lines = on_cpu ? table{{"label", "calls", "elapsed", "recorded span"}}
                       : table{{"label", "calls", "cudaEvent", "in-kernel span", "outside kernels"}};
  for (const measure_row& row : rows) {
    lines.push_back({printable(row.label), count_text(row.calls), time_or_dash(on_cpu ? row.elapsed_ns : row.event_ns),
                     time_or_dash(row.span_ns)});
    if (!on_cpu) lines.back().push_back(time_or_dash(row.outside_ns));
  }
  return fmt::format("\nMeasures{}, mean of a call\n{}{}", on_cpu ? " on the CPU" : "", table_text(lines), remarks);
}

std::string notes_section(const summary& value, const std::vector<note>& notes) {
  std::string text;
  for (std::size_t i = 0; i < std::min(notes.size(), max_notes); ++i)
    text += paragraph("  - ", printable(notes[i].text));
  if (notes.size() > max_notes) text += fmt::format("  and {} more\n", count_text(notes.size() - max_notes));
  if (value.percentile_error() > 0) {
    text +=
        fmt::format("  - Percentiles come from histograms, and are within {:.1f}%.\n", 100 * value.percentile_error());
  }
  return text.empty() ? text : "\nNotes\n" + text;
}

bool has_losses(const summary_data& data) {
  const auto lost = [](const device_info& device) { return device.losses.total() > 0; };
  return std::any_of(data.devices.begin(), data.devices.end(), lost);
}

std::string no_data(const summary_data& data) {
  if (has_losses(data)) return "cutictoc: no data: every region was lost\n";
  if (!data.running.empty()) return "cutictoc: no samples so far\n";
  if (count_notes(data.notes, "not_attached") > 0) return "cutictoc: no data; see the notes\n";
  std::string text = "cutictoc: no data. Likely causes:\n";
  const auto is_cpu = [](const device_info& device) { return device.id == cpu_device; };
  if (!data.devices.empty() && std::all_of(data.devices.begin(), data.devices.end(), is_cpu)) {
    text += "  - no GPU was in use, so only CPU threads could record\n";
  }
  return text +
         "  - no code with TIC and TOC ran after the profiler was made, or after the last collect()\n"
         "  - that code was built with -DCUTICTOC_DISABLE, or recording was paused\n"
         "  - that code was loaded at run time (NVRTC, CuPy, a cubin), and not given to attach()\n"
         "  - no warp met the condition of TICTOC_KERNEL_IF, or was chosen by sampling\n";
}

std::string headline(const summary_data& data) {
  std::uint64_t samples = 0;
  std::uint64_t passes = 0;
  bool has_share = false;
  for (const summary_row& row : data.shown_rows) {
    samples += row.samples;
    passes += row.duration.count;
    has_share = has_share || row.share;
  }
  std::string held = samples == 0 ? "no samples; totals" : count_text(samples, "sample", "samples");
  if (passes > samples) held += " of " + count_text(passes, "pass", "passes");
  std::string text = fmt::format("cutictoc: {} from {}", held, count_text(data.launches, "launch", "launches"));
  if (data.captures > 1) text += fmt::format(" in {} captures", count_text(data.captures));
  text += has_share ? "; a share is of the lifetime of the role's warps\n" : "\n";
  std::uint64_t missed = 0;
  for (const device_info& device : data.devices) {
    if (!all_have_totals(rows_of(data, device))) missed += device.losses.total();
  }
  if (data.streamed && missed > 0) {
    text += fmt::format("Streaming missed {}, so every figure is over the kept regions.\n",
                        count_text(missed, "region", "regions"));
  }
  return text;
}

std::string running_warps_text(const std::vector<std::string>& sections) {
  std::string text;
  for (std::size_t i = 0; i < std::min(sections.size(), max_running_sections); ++i) text += '\n' + sections[i];
  return sections.size() > max_running_sections ? text + "\nMore kernels were running than are shown here.\n" : text;
}

}  // namespace

bool has_caveats(const summary_data& data) {
  return has_losses(data) || !data.running.empty() || !sampling_section(data).empty();
}

std::string summary_text(const summary& value) {
  const summary_data& data = summary_data::of(value);
  std::string text = data.shown_rows.empty() ? no_data(data) : headline(data);
  text += running_warps_text(data.running);
  for (const device_info& device : data.devices) text += device_section(data, device);
  const std::vector<measure_row> measures = value.measures();
  return text + measures_section(measures, false) + measures_section(measures, true) + sampling_section(data) +
         notes_section(value, data.notes);
}

}  // namespace cutictoc::detail
