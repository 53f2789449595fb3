#include "host/trace/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "host/base/text.hpp"
#include "host/model/capture_data.hpp"
#include "host/model/coverage.hpp"
#include "host/model/kernel_names.hpp"
#include "host/trace/selection.hpp"

namespace cutictoc::detail {
namespace {

constexpr std::uint64_t progress_step = 1 << 16;

/// Spans come first under a device.
enum span_order : std::int8_t { measures_order = -4, launches_order, gaps_order, timers_order };

std::int64_t whole_ns(double ns) { return std::llrint(ns); }

std::int32_t order_of(std::uint32_t number) {
  return static_cast<std::int32_t>(std::min<std::uint32_t>(number, INT32_MAX));
}

std::int64_t find_offset(const columns& all, const selection& chosen, const chosen_spans& spans) {
  double first = 0;
  for (const std::uint32_t row : chosen.rows) first = std::min(first, all.start_ns[row]);
  for (const measure_info* measure : spans.measures) first = std::min(first, measure->start_ns);
  for (const launch_info* launch : spans.launches) first = std::min(first, launch->start_ns);
  return -whole_ns(first);
}

std::string cap_note(const selection& chosen, const chosen_spans& spans) {
  if (chosen.left_out == 0 && spans.measures_left_out == 0) return "";
  std::string lost;
  if (chosen.left_out > 0) {
    lost = fmt::format("{} of {} samples, which start at {} or later", count_text(chosen.left_out),
                       count_text(chosen.left_out + chosen.rows.size()), time_text(chosen.cut_ns));
  }
  if (spans.measures_left_out > 0) {
    lost += (lost.empty() ? "" : ", and ") + count_text(spans.measures_left_out, "measure", "measures");
  }
  return "The cap left out " + lost + ". Narrow the trace with filters, or raise the cap.";
}

class layout {
 public:
  layout(trace_writer& writer, const trace_source& source) : writer_(&writer), source_(&source) {}

  void add_note(const std::string& note, double at_ns) {
    const std::uint64_t group = writer_->add_group({0, "Left out", 0});
    writer_->add_spans({group, "cap", 0}, {make_slice(at_ns, at_ns, 0, 0)}, {{"note", note, {}}});
  }

  void add_measures(const std::vector<const measure_info*>& measures) {
    add_spans(measures, &rank_info::first_measure, "measures", measures_order, [](const measure_info& measure) {
      span shown{"measure", measure.label, {{"measure", measure.id}}};
      if (measure.event_ns) shown.arguments.emplace_back("event_ns", whole_ns(*measure.event_ns));
      if (measure.span_ns) shown.arguments.emplace_back("span_ns", whole_ns(*measure.span_ns));
      return shown;
    });
  }

  void add_launches(const std::vector<const launch_info*>& launches) {
    std::set<std::string> kernels;
    for (const launch_info* launch : launches) kernels.insert(launch->kernel);
    const auto names = short_kernel_names({kernels.begin(), kernels.end()});
    add_spans(launches, &rank_info::first_launch, "launches", launches_order, [&](const launch_info& launch) {
      return span{launch_category, names.at(launch.kernel), {{"launch", launch.id}}};
    });
  }

  /// Marks the launches in which a track with no slice may not have been idle.
  void add_gaps(const std::vector<const launch_info*>& launches) {
    const std::vector<launch_info>& all = source_->info.launches;
    const std::vector<coverage> covered = launch_coverage(source_->info, source_->rows);
    std::vector<const launch_info*> partial;
    std::copy_if(launches.begin(), launches.end(), std::back_inserter(partial),
                 [&](const launch_info* launch) { return covered[launch - all.data()] != coverage::whole; });
    add_spans(partial, &rank_info::first_launch, "not kept", gaps_order, [&](const launch_info& launch) {
      const bool has_gaps = covered[&launch - all.data()] == coverage::gaps;
      const char* text =
          has_gaps ? "samples not kept: a gap may not be idle" : "warps not recorded: a gap may not be idle";
      return span{"note", text, {{"launch", launch.id}}};
    });
  }

  /// Tracks must come by process, device, SM and block.
  void add_warp(const warp_track& track, const std::uint32_t* rows) {
    const columns& all = source_->rows;
    const bool on_cpu = track.device == cpu_device;
    for (const std::uint32_t* row = rows; row != rows + track.count; ++row) {
      const site_kind kind = source_->info.sites[all.site[*row]].kind;
      auto& slices = kind == site_kind::token ? tokens_ : kind == site_kind::timer && !on_cpu ? timers_ : regions_;
      const double start_ns = all.start_ns[*row];
      slices.push_back(make_slice(start_ns, start_ns + all.duration_ns[*row], *row, all.launch[*row]));
    }
    if (!timers_.empty())
      add_lanes({device_group(track.process, track.device), "timers", timers_order}, timers_, false);
    if (regions_.empty() && tokens_.empty()) return;

    const std::string& role = source_->info.roles[track.role];
    std::string name;
    std::int32_t order = 0;
    if (source_->warp_argument && !on_cpu) {
      name = role.empty() ? "no role" : role;
      order = track.role;
    } else {
      name = on_cpu ? fmt::format("thread {}", track.block) : fmt::format("warp {}", track.warp);
      if (!role.empty()) name += ": " + role;
      order = on_cpu ? order_of(track.block) : track.warp;
    }
    const std::uint64_t parent = on_cpu ? device_group(track.process, cpu_device) : block_group(track);
    add_lanes({parent, name, order}, regions_, true);
    if (!tokens_.empty()) add_lanes({parent, name + " (tokens)", order}, tokens_, false);
  }

 private:
  using process_device = std::pair<std::size_t, int>;

  /// Rounding both ends, and not the duration, keeps nested slices nested and successive slices apart.
  [[nodiscard]] timed_slice make_slice(double start_ns, double end_ns, std::uint32_t index,
                                       std::uint32_t family) const {
    return {whole_ns(start_ns) + source_->offset_ns, whole_ns(std::max(start_ns, end_ns)) + source_->offset_ns, index,
            family};
  }

  void add_lanes(const track_place& place, std::vector<timed_slice>& slices, bool nesting) {
    const std::size_t lanes = packer_.pack(slices, nesting);
    for (std::size_t i = 0; i < lanes; ++i) writer_->add_samples(place, packer_[i]);
  }

  template <class T, class Describe>
  void add_spans(const std::vector<const T*>& items, std::uint32_t rank_info::* first_id, const char* name,
                 span_order order, Describe describe) {
    std::vector<span> spans;
    std::map<process_device, std::vector<timed_slice>> by_device;
    for (const T* item : items) {
      const process_device where{owner(source_->info.ranks, first_id, item->id), item->device};
      by_device[where].push_back(make_slice(item->start_ns, item->end_ns, spans.size(), 0));
      spans.push_back(describe(*item));
    }
    for (auto& [where, slices] : by_device) {
      const auto [process, device] = where;
      const std::size_t lanes = packer_.pack(slices, device == cpu_device);
      for (std::size_t i = 0; i < lanes; ++i) {
        writer_->add_spans({device_group(process, device), name, order}, packer_[i], spans);
      }
    }
  }

  std::uint64_t device_group(std::size_t process, int id) {
    std::uint64_t& group = device_groups_[{process, id}];
    if (group != 0) return group;
    std::string name = id == cpu_device ? "CPU" : fmt::format("GPU {}", id);
    const std::vector<rank_info>& ranks = source_->info.ranks;
    for (const device_info& device : ranks.empty() ? source_->info.devices : ranks[process].devices) {
      if (device.id == id && !device.name.empty() && device.name != name) name += ": " + device.name;
    }
    if (!ranks.empty()) {
      const bool unaligned = ranks[process].alignment == rank_alignment::unaligned;
      name = fmt::format("rank {}{}, {}", ranks[process].rank, unaligned ? " (unaligned)" : "", name);
    }
    return group = writer_->add_group({0, name, order_of(process), id});
  }

  std::uint64_t block_group(const warp_track& track) {
    const bool new_sm =
        sm_group_ == 0 || track.process != last_.process || track.device != last_.device || track.sm != last_.sm;
    if (new_sm) {
      sm_group_ =
          writer_->add_group({device_group(track.process, track.device), fmt::format("SM {}", track.sm), track.sm});
    }
    if (new_sm || track.block != last_.block) {
      block_group_ = writer_->add_group({sm_group_, fmt::format("block {}", track.block), order_of(track.block)});
    }
    last_ = track;
    return block_group_;
  }

  trace_writer* writer_;
  const trace_source* source_;
  lane_packer packer_;
  std::vector<timed_slice> regions_;
  std::vector<timed_slice> tokens_;  ///< Work in flight beside the warp's own, so never the parent of a region.
  std::vector<timed_slice> timers_;  ///< Of a GPU's streams, which belong to no warp.
  std::map<process_device, std::uint64_t> device_groups_;
  warp_track last_;
  std::uint64_t sm_group_ = 0;
  std::uint64_t block_group_ = 0;
};

}  // namespace

trace_result write_tracks(const capture& source, const trace_options& options,
                          const trace_writer_factory& make_writer) {
  const capture_data& data = capture_data::of(source);
  const columns& rows = data.samples.view;
  selection chosen = select_rows(data.info, rows, options);
  const chosen_spans spans = select_spans(data.info, rows, chosen, options);
  trace_result result;
  result.left_out = chosen.left_out;
  result.measures = spans.measures.size();
  result.offset_ns = find_offset(rows, chosen, spans);
  result.note = cap_note(chosen, spans);

  const trace_source from{data.info, rows, value_name_index(data.info), options.tracks == trace_tracks::role,
                          result.offset_ns};
  const std::unique_ptr<trace_writer> writer = make_writer(from);
  layout tracks(*writer, from);
  if (!result.note.empty()) tracks.add_note(result.note, chosen.left_out > 0 ? chosen.cut_ns : 0);
  tracks.add_measures(spans.measures);
  tracks.add_launches(spans.launches);
  tracks.add_gaps(spans.with_samples);
  std::uint64_t reported = 0;
  for (const warp_track& track : group_by_warp(data.info, rows, chosen.rows)) {
    tracks.add_warp(track, &chosen.rows[track.first]);
    result.slices += track.count;
    if (options.progress && (result.slices - reported >= progress_step || result.slices == chosen.rows.size())) {
      options.progress(reported = result.slices, chosen.rows.size());
    }
  }
  writer->finish();
  return result;
}

}  // namespace cutictoc::detail
