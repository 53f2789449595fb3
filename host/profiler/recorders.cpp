#include "host/profiler/recorders.hpp"

#include <algorithm>
#include <cutictoc/errors.hpp>
#include <tuple>

#include "host/base/images.hpp"
#include "host/base/lists.hpp"
#include "host/io/metadata.hpp"
#include "host/live/decoded_batch.hpp"
#include "host/model/concatenate.hpp"
#include "host/model/notes.hpp"
#include "host/model/rank.hpp"
#include "host/profiler/binaries.hpp"
#include "host/profiler/versions.hpp"

namespace cutictoc::detail {

#if !CUTICTOC_WITH_CUDA
gpu_platform* find_cuda(std::string& why_not) {
  why_not = "the library was built without CUDA";
  return nullptr;
}
#endif

recorders::recorders(const profiler_options& given, profiler_hooks given_hooks)
    : options(given),
      hooks(std::move(given_hooks)),
      process_(describe_process()),
      platform_(hooks.platform != nullptr ? hooks.platform : find_cuda(why_no_gpu_)),
      cpu(std::make_shared<cpu_recorder>(options, names, process_.origin_steady_ns)) {
  process_.sampling = options.sampling;
  if (platform_ == nullptr && !options.devices.empty())
    throw usage_error("cutictoc: devices are named, but " + why_no_gpu_);
  note_binaries();
  for (const int id : options.devices) open_gpu(id);
  open_current_gpu();
  open_gpus_in_use();
  notes_.erase(std::remove_if(notes_.begin(), notes_.end(), [](const note& n) { return n.code == "late_device"; }),
               notes_.end());
}

recorders::recorders(const profiler_options& given, gpu_platform& platform, u64 origin_ns)
    : options(given),
      process_(describe_process()),
      platform_(&platform),
      opened_before_launches_(true),
      cpu(std::make_shared<cpu_recorder>(options, names, origin_ns)) {
  process_.sampling = options.sampling;
  note_binaries();
  move_origin(process_, static_cast<i64>(origin_ns));
}

std::vector<gpu_collector*> recorders::gpus() const {
  const std::lock_guard lock(mutex_);
  std::vector<gpu_collector*> all;
  all.reserve(gpus_.size());
  for (const auto& each : gpus_) all.push_back(each.get());
  return all;
}

gpu_collector& recorders::open_gpu(int id) {
  for (const auto& each : gpus_) {
    if (each->id() == id) return *each;
  }
  auto opened = platform_->open(id, options, process_.origin_steady_ns, next_measure, hooks.collect);
  if (!recording_) opened->set_recording(false, nullptr);
  for (const unit* each : all_units()) opened->attach(each);
  const std::lock_guard lock(mutex_);
  for (note& each : opened->shortcomings()) notes_.push_back(std::move(each));
  if (opened_before_launches_) return *gpus_.emplace_back(std::move(opened));
  notes_.push_back({"late_device", "GPU " + std::to_string(id) +
                                       " was not in use when the profiler began, so its earliest kernels may be "
                                       "missing. Name it in the option `devices`."});
  return *gpus_.emplace_back(std::move(opened));
}

gpu_collector* recorders::open_current_gpu() {
  if (platform_ == nullptr) return nullptr;
  const int id = platform_->current();
  const std::vector<int>& named = options.devices;
  return named.empty() || std::find(named.begin(), named.end(), id) != named.end() ? &open_gpu(id) : nullptr;
}

void recorders::open_gpus_in_use() {
  if (platform_ == nullptr || !options.devices.empty()) return;
  for (const int id : platform_->in_use()) open_gpu(id);
}

void recorders::attach(gpu_collector& gpu, probed_code loaded) {
  const std::string json = gpu.attach(loaded) ? gpu.sources_in(loaded) : "";
  if (!json.empty()) sources_.add(sources_from_json(json));
}

void recorders::set_recording(bool on, stream_handle stream) {
  open_current_gpu();
  const int current = has_gpu() ? platform_->current() : cpu_device;
  for (gpu_collector* const gpu : gpus()) gpu->set_recording(on, gpu->id() == current ? stream : nullptr);
  cpu->set_paused(!on);
  recording_ = on;
}

file_info recorders::process() const {
  const std::lock_guard lock(mutex_);
  return process_;
}

void recorders::note_binaries() {
  if (!has_gpu()) return;
  std::vector<binary_info> loaded = instrumented_binaries();
  const std::lock_guard lock(mutex_);
  add_missing(process_.binaries, std::move(loaded), [](const binary_info& each) { return std::tie(each.path); });
}

void recorders::name_value(value_name named) {
  const std::lock_guard lock(mutex_);
  auto& all = process_.value_names;
  const auto same = [&](const value_name& v) { return v.region == named.region && v.value == named.value; };
  all.erase(std::remove_if(all.begin(), all.end(), same), all.end());
  all.push_back(std::move(named));
}

void recorders::add_note(note added) {
  const std::lock_guard lock(mutex_);
  add_note_once(notes_, std::move(added));
}

std::vector<note> recorders::take_notes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notes_, {});
}

capture_data recorders::read_live(gpu_collector& gpu, u64 most_slots, u32 first_launch) {
  const auto read_site = [&](u64 address, site& into) { return gpu.read_site(address, into); };
  return decode_alone(gpu.snapshot(most_slots), *names, read_site, first_launch);
}

void recorders::decode_for_collect(gpu_collector& gpu) {
  const gpu_health health = gpu.health(true);
  const bool readable =
      health.now != gpu_health::state::working && options.memory == ring_memory::host &&
      std::find(crashed_and_read_.begin(), crashed_and_read_.end(), gpu.id()) == crashed_and_read_.end();
  if (health.error && !readable) std::rethrow_exception(health.error);
  capture_data part = readable ? read_live(gpu, ~u64{0}, next_launch_) : gpu.collect(*names, next_launch_);
  if (readable) {
    part.info.notes.insert(part.info.notes.begin(), health.remark);
    crashed_and_read_.push_back(gpu.id());
  }
  const std::lock_guard lock(mutex_);
  next_launch_ += static_cast<u32>(part.info.launches.size());
  parts_.push_back(std::move(part));
}

void recorders::detach(probed_code leaving, const std::function<void(gpu_collector&)>& decode) const {
  for (gpu_collector* const gpu : gpus()) {
    if (!gpu->detach(leaving)) continue;
    decode(*gpu);
    gpu->forget_sites();
  }
}

capture recorders::collect() {
  const std::uint64_t ended = measures.ended_calls();
  for (const auto& gpu : gpus_) decode_for_collect(*gpu);
  std::unique_lock lock(mutex_);
  capture_data threads = cpu->drain(next_launch_, cpu_recorder::mode::take);
  std::vector<capture_data> parts = std::exchange(parts_, {});
  if (threads.samples.view.size != 0 || !has_gpu()) parts.push_back(std::move(threads));
  parts.emplace_back().info.notes = std::exchange(notes_, {});
  lock.unlock();
  return assemble(std::move(parts), ended, true);
}

capture recorders::snapshot(std::optional<std::size_t> max_regions) {
  const std::uint64_t ended = measures.ended_calls();
  std::unique_lock lock(mutex_);
  std::vector<capture_data> parts = parts_;
  parts.emplace_back().info.notes = notes_;
  u32 next_launch = next_launch_;
  lock.unlock();
  for (gpu_collector* const gpu : gpus()) {
    file_info& info = parts.emplace_back(read_live(*gpu, max_regions.value_or(~u64{0}), next_launch)).info;
    next_launch += static_cast<u32>(info.launches.size());
    loss_info& losses = info.devices[0].losses;
    if (!max_regions || losses.overflowed == 0) continue;
    losses.needed_bytes = losses.needed_regions_per_warp = 0;
    info.notes.push_back({"trimmed", "This snapshot keeps about " + std::to_string(*max_regions) +
                                         " regions of a GPU, the latest of each ring, and counts the rest as lost."});
  }
  capture_data threads = cpu->drain(next_launch, cpu_recorder::mode::peek);
  if (threads.samples.view.size != 0 || !has_gpu()) parts.push_back(std::move(threads));
  return assemble(std::move(parts), ended, false);
}

void recorders::complete(file_info& part) const {
  file_info own = std::exchange(part, process());
  part.devices = std::move(own.devices);
  part.launches = std::move(own.launches);
  part.measures = std::move(own.measures);
  part.running = std::move(own.running);
  part.notes = std::move(own.notes);
  part.totals = std::move(own.totals);
  names->describe(part);
  sources_.describe(part);
}

capture recorders::assemble(std::vector<capture_data> parts, std::uint64_t ended, bool taking) {
  capture_data data = concatenate(std::move(parts));
  complete(data.info);
  if (!has_gpu()) data.info.notes.push_back(no_gpu_note());
  for (note& each : foreign_code_notes()) data.info.notes.push_back(std::move(each));
  measures.complete_capture(data.info, ended, taking);
  return capture_data::wrap(std::move(data));
}

note recorders::no_gpu_note() const { return {"no_gpu", "Only CPU threads were recorded: " + why_no_gpu_ + "."}; }

}  // namespace cutictoc::detail
