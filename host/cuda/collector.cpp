#include "host/cuda/collector.hpp"

#include <algorithm>
#include <cmath>

#include "host/base/images.hpp"
#include "host/cuda/attached_code.hpp"
#include "host/cuda/kernel_resources.hpp"
#include "host/cuda/locked_decode.hpp"
#include "host/cuda/measure_log.hpp"
#include "host/cuda/ring_source.hpp"
#include "host/decode/sampling.hpp"

namespace cutictoc::detail {
namespace {

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  CUTICTOC_CHECK(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

/// As a first member, it makes the others end in their context, or without CUDA if their context is gone.
class teardown {
 public:
  teardown() = default;
  teardown(const teardown&) = delete;
  teardown& operator=(const teardown&) = delete;
  ~teardown() { context_is_gone = false; }

  void begin(const context_watch& context) noexcept {
    try {
      context_is_gone = context.is_gone();
      if (!context_is_gone) current_.emplace(context.get());
    } catch (const cuda_error&) {  // NOLINT(bugprone-empty-catch): each member copes with a dead context.
    }
  }

 private:
  std::optional<in_context> current_;
};

class cuda_collector final : public gpu_collector {
 public:
  cuda_collector(int id, const profiler_options& options, u64 origin_ns, std::atomic<u32>& next_measure,
                 const collect_observer& observer)
      : options_(options),
        origin_ns_(origin_ns),
        device_(describe_cuda_device(id)),
        constants_(read_device_constants(stream_.get(), mailbox_.get())),
        layout_(plan_layout(options, constants_.sm_ids, constants_.warp_ids)),
        rings_(id, layout_, constants_, options, in_background() && has_lasting_memory(id), stream_.get()),
        measures_(next_measure, stream_.get()),
        decoder_(stream_.get(), options.groupings, observer) {
    device_.nominal_hz = kilohertz_to_hertz(attribute(cudaDevAttrClockRate, id));
    if (in_background() && !in_host_memory() && has_lasting_memory(id)) side_context_ = make_side_context(id);
    snapshots_ = make_source();
    calibrate();
    config settings = rings_.settings();
    if (const std::vector<u32> bits = block_bits(options.sampling); !bits.empty()) {
      chosen_blocks_ = allocate_device<u32>(bits.size(), "for the chosen blocks");
      CUTICTOC_CHECK(cudaMemcpyAsync(chosen_blocks_.get(), bits.data(), bits.size() * sizeof(u32),
                                     cudaMemcpyHostToDevice, stream_.get()));
      CUTICTOC_CHECK(cudaStreamSynchronize(stream_.get()));
    }
    apply_sampling(options.sampling, chosen_blocks_.get(), layout_.hardware_slots(), settings);
    code_ = std::make_unique<attached_code>(settings, stream_.get());

    if (!options.streaming) return;
    drains_ = make_source();
    raw_facts facts = facts_at(timer_.last(), 0);
    facts.regions_per_warp = 0;  // It sizes the rings, and caps nothing.
    reader_ = std::make_unique<ring_reader>(layout_, facts, *drains_);
  }

  cuda_collector(const cuda_collector&) = delete;
  cuda_collector& operator=(const cuda_collector&) = delete;
  ~cuda_collector() override { teardown_.begin(context_); }

  [[nodiscard]] int id() const override { return device_.id; }

  [[nodiscard]] std::vector<note> shortcomings() const override {
    if (!reads_in_programs_context()) return {};
    return {{"one_context",
             "GPU " + std::to_string(device_.id) +
                 " allows no second CUDA context that can read the rings, as in exclusive-process mode or on "
                 "some virtual GPUs. So the rings are not read while the program waits in a call such as "
                 "cudaMemcpy or cudaFree. To catch a hang there, use ring_memory::host."}};
  }

  gpu_health health(bool waiting) override {
    try {
      const in_context current = use_device();
      const cudaError_t status = waiting ? cudaDeviceSynchronize() : cudaStreamQuery(stream_.get());
      if (status != cudaErrorNotReady) check(status, "waiting for the device");
      if (waiting) measure_stack_shift();
      return {};
    } catch (const cuda_error& error) {
      const std::string gpu = "GPU " + std::to_string(device_.id);
      const auto status = static_cast<cudaError_t>(error.code());
      if (context_.is_gone()) {
        return {gpu_health::state::reset,
                std::current_exception(),
                {"device_reset", gpu + " was reset. No kernel has recorded since."}};
      }
      if (status >= cudaErrorStreamCaptureUnsupported && status <= cudaErrorStreamCaptureWrongThread) {
        return {gpu_health::state::working, std::current_exception(), {"capturing", error.what()}};
      }
      const std::string remark =
          "A kernel on " + gpu + " crashed: " + cudaGetErrorString(status) + " (" + cudaGetErrorName(status) + ")." +
          (in_host_memory() ? ""
                            : " What was still in its rings is lost; with ring_memory::host they survive a crash.");
      return {gpu_health::state::crashed,
              std::make_exception_ptr(cuda_error(status, "cutictoc: " + remark)),
              {"crashed", remark}};
    }
  }

  void take_turn(u32 measure) override { measures_.turn().take(measure); }

  bool attach(probed_code added) override {
    const in_context current = use_device();
    const u64 anchor = code_->attach(added);
    if (anchor == 0) return false;
    if (!std::holds_alternative<const unit*>(added)) sites_.forget();  // Another may have gone without `detach`.
    if (in_background() || in_host_memory()) sites_.read_ahead(anchor);
    return true;
  }

  std::string sources_in(probed_code attached) override {
    const in_context current = use_device();
    return code_->sources_in(attached);
  }

  bool detach(probed_code leaving) override {
    if (context_.is_gone()) return false;
    if (std::holds_alternative<const unit*>(leaving)) return code_->detach(leaving);  // CUDA may have ended.
    const in_context current(context_.get());
    return code_->detach(leaving);
  }

  void forget_sites() override { sites_.forget(); }

  void set_recording(bool on, stream_handle stream) override {
    const in_context current = use_device();
    if (is_capturing(stream, "pausing or resuming"))
      return code_->set_recording_in_graph(on, stream, measures_.serial());
    code_->set_recording(on, stream);
  }

  void begin_measure(u32 id, std::string_view label, stream_handle stream, bool with_events) override try {
    const in_context current = use_device();
    const bool captured = is_capturing(stream, "using the stream of measure \"" + std::string(label) + "\"");
    if (!captured) {
      catch_up(true);
      code_->reseed(stream);
    }
    measures_.begin(id, label, stream, with_events, captured, timer_.last().grid);
  } catch (...) {
    measures_.turn().give_back(id);
    throw;
  }

  void end_measure(u32 id, bool quietly) override {
    const in_context current = use_device();
    measures_.end(id, quietly);
  }

  void catch_up(bool works) override {
    std::optional<in_context> relaxed;
    if (works) relaxed.emplace(context_.get());
    measures_.time_events(works);
  }

  capture_data collect(catalog& names, u32 first_launch) override {
    const in_context current = use_device();
    std::unique_lock no_snapshot(snapshot_mutex_, std::defer_lock);  // Ends after `held`.
    device_rings::lock held(rings_, code_ != nullptr);
    no_snapshot.lock();
    held.read_tables(*snapshots_);
    std::optional<ring_batch> abandoned;
    if (held.plan().counted.abandoned != 0) abandoned = read_everything(~u64{0});
    no_snapshot.unlock();
    const clock_meeting before = timer_.last();
    const clock_meeting meeting = meet_clocks(stream_.get(), mailbox_.get(), device_.timer_step_ns);
    raw_rings raw;
    raw.facts = facts_at(meeting, first_launch);
    measures_.time_events(true);
    const u64 complete = measures_.complete();
    measure_log::reading measured = measures_.read(raw.facts, complete);
    raw.windows = std::move(measured.windows);
    raw.shapes = held.plan().shapes;

    site_directory sites(names, [this](u64 address, site& into) { return read_site(address, into); });
    capture_data data;
    data.info.measures = measured.measures;  // The GPU reduces each label apart.
    decoded found;
    if (abandoned) {
      raw.slots = {abandoned->slots.data(), abandoned->slots.size()};
      raw.runs = abandoned->raw.runs;
      raw.keys = abandoned->raw.keys;
      for (ring_run& run : raw.runs) run.running = false;
      found = decode_on_host(raw, sites, data);
    } else {
      found = decoder_.decode(held, raw, sites, data);
    }

    device_info device = device_;
    const auto drift = static_cast<i64>((meeting.steady_ns - meeting.timer) - (before.steady_ns - before.timer));
    device.host_error_ns = std::max(meeting.error_ns, before.error_ns) + std::fabs(static_cast<double>(drift));
    census counted = held.plan().counted;
    keep_true_frames(counted.frames);
    account_for(counted, raw.facts, found, sites, std::move(device), data);
    data.info.notes.insert(data.info.notes.end(), measured.notes.begin(), measured.notes.end());
    data.info.measures = std::move(measured.measures);
    add_resources(data.info.launches, found, raw);

    no_snapshot.lock();
    held.empty_on_release();
    measures_.forget(complete);
    timer_.set(meeting);
    return data;
  }

  ring_batch snapshot(u64 most_slots) override {
    const std::lock_guard lock(snapshot_mutex_);
    ring_batch batch = read_everything(most_slots);
    batch.counted.frames.clear();
    return with_measures(std::move(batch), std::nullopt);
  }

  std::vector<ring_holder> holders() override {
    const std::lock_guard lock(snapshot_mutex_);
    return read_holders(layout_, snapshot_source());
  }

  bool read_site(u64 address, site& into) override { return sites_.read(address, into); }

  backlog look(i64 patience_ns) override {
    complete_at_look_ = measures_.complete();  // So all their launches are in the rings at the read that follows.
    return reader_->look(patience_ns);
  }

  ring_batch drain(reach how_far, u64 most_slots) override {
    ring_batch batch = reader_->read(how_far, most_slots);
    keep_true_frames(batch.counted.frames);
    const u64 complete = batch.put_off ? complete_at_drain_ : complete_at_look_;  // What is put off comes next time.
    complete_at_drain_ = complete_at_look_;
    batch = with_measures(std::move(batch), how_far == reach::everything ? std::nullopt : std::optional(complete));
    measures_.forget(complete);
    return batch;
  }

 private:
  [[nodiscard]] bool in_background() const { return options_.streaming || options_.watchdog; }
  [[nodiscard]] bool in_host_memory() const { return options_.memory == ring_memory::host; }

  [[nodiscard]] bool reads_in_programs_context() const {
    return in_background() && !in_host_memory() && !side_context_;
  }

  [[nodiscard]] in_context use_device() const {
    context_.require();
    return in_context(context_.get());
  }

  std::unique_ptr<ring_source> make_source() {
    CUcontext copying = side_context_ ? side_context_.get() : context_.get();
    return std::make_unique<ring_source>(rings_.buffer(), in_host_memory() ? nullptr : copying,
                                         reads_in_programs_context() ? &context_ : nullptr, staging_bytes(layout_),
                                         timer_, sites_);
  }

  ring_source& snapshot_source() {
    if (!side_context_ && !in_host_memory()) context_.require();
    return *snapshots_;
  }

  ring_batch read_everything(u64 most_slots) {
    for (int tries_left = 3;; --tries_left) {
      ring_batch all =
          ring_reader(layout_, facts_at(timer_.last(), 0), snapshot_source()).read(reach::everything, most_slots);
      if (!all.new_epoch || tries_left == 0) return all;
    }
  }

  /// The driver lowers every kernel's stack when it loads one that has `assert`, `printf` or `malloc`.
  void measure_stack_shift() {
    const std::lock_guard lock(shift_mutex_);
    stack_shift_ = constants_.stack_top - read_device_constants(stream_.get(), shift_mailbox_.get()).stack_top;
  }

  /// Until the shift is measured, no frame is known to be the kernel's own.
  void keep_true_frames(std::vector<u64>& frames) const {
    const u64 shift = stack_shift_ / 8;
    const auto is_false = [&](u64 frame) { return low_bits(frame, frame_bits) <= shift; };
    frames.erase(std::remove_if(frames.begin(), frames.end(), is_false), frames.end());
    for (u64& frame : frames) frame -= shift;
  }

  void add_resources(std::vector<launch_info>& launches, const decoded& found, const raw_rings& raw) {
    if (!code_ || launches.empty()) return;
    kernel_resources known(code_->modules(), attribute(cudaDevAttrMaxThreadsPerMultiProcessor, device_.id));
    for (std::size_t i = 0; i < launches.size(); ++i)
      known.describe(launches[i], raw.shape_of(found.origins[i].grid).shared_bytes());
  }

  ring_batch with_measures(ring_batch batch, std::optional<u64> complete) {
    measure_log::reading measured = measures_.read(batch.raw.facts, complete);
    batch.raw.windows = std::move(measured.windows);
    batch.measures = std::move(measured.measures);
    batch.notes = std::move(measured.notes);
    batch.device = device_;
    batch.device.host_error_ns = timer_.error_ns();
    return batch;
  }

  [[nodiscard]] raw_facts facts_at(const clock_meeting& meeting, u32 first_launch) const {
    raw_facts facts;
    facts.now_timer = meeting.timer;
    facts.now_ns = static_cast<double>(static_cast<i64>(meeting.steady_ns - origin_ns_));
    facts.step_ns = device_.timer_step_ns;
    facts.nominal_hz = device_.nominal_hz;
    facts.warps_per_sm = layout_.warps_per_sm;
    facts.regions_per_warp = static_cast<u32>(options_.regions_per_warp.value_or(0));
    facts.first_launch = first_launch;
    facts.device = device_.id;
    facts.keep = options_.keep;
    facts.model = options_.clock;
    return facts;
  }

  /// Runs the probe itself, with no sampling, and leaves the rings empty. Code built with -G has a slower probe.
  /// It waits only for the collector's stream, since the program may be capturing a graph.
  void calibrate() {
    device_.timer_step_ns = measure_timer_step(stream_.get(), mailbox_.get());
    attached_code own(rings_.settings(), stream_.get());
    const std::vector<const unit*> units = all_units();
    const auto debug = std::find_if(units.begin(), units.end(), [&](const unit* each) {
      return each->time_probe != nullptr && own.attach(each) != 0;
    });
    const unit& timed = debug != units.end() ? **debug : calibration_unit();
    own.attach(&timed);
    measure_probe(timed, stream_.get(), mailbox_.get(), device_);
    own.leave_paused();
    device_.empty_region_cycles = read_empty_region();
  }

  double read_empty_region() {
    catalog names;
    const capture_data data = collect(names, 0);
    const columns& rows = data.samples.view;
    std::vector<i64> cycles;
    for (std::size_t i = 0; i < rows.size; ++i) {
      if (data.info.regions[rows.region[i]] == "cutictoc_empty") cycles.push_back(rows.cycles[i]);
    }
    std::sort(cycles.begin(), cycles.end());
    return cycles.empty() ? 0 : static_cast<double>(cycles[cycles.size() / 2]);
  }

  teardown teardown_;
  const context_watch context_;
  const profiler_options options_;
  const u64 origin_ns_;
  device_info device_;
  owned_stream stream_ = make_stream();
  pinned_memory<u64> mailbox_ = allocate_pinned<u64>(4);
  const device_constants constants_;
  std::mutex shift_mutex_;
  pinned_memory<u64> shift_mailbox_ = allocate_pinned<u64>(4);
  std::atomic<u32> stack_shift_{~0U};
  const ring_layout layout_;
  device_rings rings_;
  device_memory<u32> chosen_blocks_;
  std::unique_ptr<attached_code> code_;
  measure_log measures_;
  locked_decoder decoder_;
  timer_estimate timer_;
  owned_stream site_stream_ = make_stream();
  site_cache sites_{context_, site_stream_.get()};
  std::shared_ptr<CUctx_st> side_context_;
  std::mutex snapshot_mutex_;
  std::unique_ptr<ring_source> snapshots_, drains_;
  std::unique_ptr<ring_reader> reader_;
  u64 complete_at_look_ = 0, complete_at_drain_ = 0;
};

}  // namespace

device_info describe_cuda_device(int id) {
  cudaDeviceProp properties{};
  CUTICTOC_CHECK(cudaGetDeviceProperties(&properties, id));
  device_info device;
  device.id = id;
  device.name = properties.name;
  device.sm_count = properties.multiProcessorCount;
  device.compute_capability = 10 * properties.major + properties.minor;
  return device;
}

std::unique_ptr<gpu_collector> open_cuda_collector(int id, const profiler_options& options, u64 origin_ns,
                                                   std::atomic<u32>& next_measure, const collect_observer& observer) {
  return std::make_unique<cuda_collector>(id, options, origin_ns, next_measure, observer);
}

}  // namespace cutictoc::detail
