#include "host/profiler/streamer.hpp"

#include <algorithm>
#include <future>

#include "host/arrays/host_backend.hpp"
#include "host/model/rank.hpp"
#include "host/profiler/versions.hpp"

namespace cutictoc::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_period = 2ms;
constexpr auto longest_running_wait = 25ms;
constexpr auto cpu_period = 25ms;
constexpr auto longest_wait = 100ms;
constexpr double fill_to_drain = 0.25;
constexpr u64 slots_to_drain = 1 << 19;
// The queue of undecoded batches absorbs a stall. Beyond this size the rings overflow, and the losses are counted.
constexpr std::size_t most_waiting_bytes = std::size_t{768} << 20;
constexpr std::size_t least_batch_bytes = std::size_t{256} << 10;

}  // namespace

streamer::streamer(recorders& sources, const std::filesystem::path& path)
    : sources_(sources),
      log_(path.empty() ? path : path_for_process(path, sources.process()), sources.process()),
      committer_(most_waiting_bytes) {
  const unsigned threads = sources.has_gpu() ? std::clamp(std::thread::hardware_concurrency() * 3 / 4, 1U, 12U) : 0;
  for (unsigned i = 0; i < threads; ++i) decoders_.push_back(std::make_unique<decoder>());
  if (!sources.has_gpu()) sources.add_note(sources.no_gpu_note());
  reader_.post(0, [this] { run(); });
}

streamer::~streamer() { stop(); }

void streamer::stop() {
  stopping_ = true;
  reader_.wait();
}

void streamer::run() {
  while (!stopping_) {
    std::this_thread::sleep_for(poll_period);
    const std::lock_guard lock(reading_);
    drain(std::nullopt);
  }
}

void streamer::fail(const std::exception& error) {
  sources_.add_note({"stream_failed", error.what()});
  const std::lock_guard lock(error_mutex_);
  if (!error_) error_ = std::current_exception();
}

void streamer::drain(std::optional<reach> forced) {
  for (gpu_collector* const gpu : sources_.gpus()) {
    try {
      if (!paces_[gpu->id()].failed) drain_device(*gpu, forced);
    } catch (const std::exception& error) {
      paces_[gpu->id()].failed = true;
      fail(error);
    }
  }
  if (!forced && clock::now() - cpu_drained_ < cpu_period) return;
  cpu_drained_ = clock::now();
  committer_.post(least_batch_bytes, [this] {
    try {
      commit_cpu_regions();
    } catch (const std::exception& error) {
      fail(error);
    }
  });
}

void streamer::drain_device(gpu_collector& gpu, std::optional<reach> forced) {
  device_pace& pace = paces_[gpu.id()];
  const backlog waiting = gpu.look(forced ? 0 : pace.running_wait / 1ns);
  const clock::time_point now = clock::now();
  if (now - pace.running_seen > 1s) pace.running_wait = {};
  if (waiting.long_visits != 0) pace.running_seen = now;
  const bool due = waiting.fullest >= fill_to_drain || waiting.slots >= slots_to_drain ||
                   now - pace.drained >= (waiting.long_visits != 0 ? pace.running_wait : longest_wait);
  if (!due && !forced) return;

  // A streamer that is behind takes no larger a batch than its decoders keep memory for.
  const bool behind = !forced && waiting_bytes_ > most_waiting_bytes / 4 * 3;
  ring_batch batch = gpu.drain(forced.value_or(reach::settled), behind ? usual_slots : ~u64{0});
  pace.drained = now;
  if (batch.fill_per_ns) {
    const double wait_ns = std::min(fill_to_drain / std::max(*batch.fill_per_ns, 1e-12),
                                    std::chrono::duration<double, std::nano>(longest_running_wait).count());
    pace.running_wait = std::chrono::nanoseconds(static_cast<i64>(wait_ns));
  }
  const std::size_t bytes = batch.slots.size() * sizeof(slot);
  if (!forced && batch.says_nothing()) return;

  using parts = std::vector<decoded_batch>;
  const auto decoding = std::make_shared<std::packaged_task<parts()>>([this, &gpu, own = std::move(batch)]() mutable {
    thread_local host_backend scratch;
    const auto read_site = [&](u64 address, site& into) { return gpu.read_site(address, into); };
    return decode_in_parts(std::move(own), *sources_.names, read_site, scratch);
  });
  const auto decoded = std::make_shared<std::future<parts>>(decoding->get_future());
  // The first of the least busy decoders gets the batch, so that under a light load few decoders hold scratch memory.
  decoder& chosen = **std::min_element(decoders_.begin(), decoders_.end(), [](const auto& a, const auto& b) {
    return a->waiting_bytes < b->waiting_bytes;
  });
  chosen.waiting_bytes += bytes;
  chosen.thread.post(0, [decoding, bytes, &chosen] {
    (*decoding)();
    chosen.waiting_bytes -= bytes;
  });
  waiting_bytes_ += bytes;
  committer_.post(std::max(bytes, least_batch_bytes), [this, decoded, bytes, id = gpu.id()] {
    waiting_bytes_ -= bytes;
    try {
      for (decoded_batch& part : decoded->get()) {
        joiners_[id].join(part, next_launch_);
        // A measure with only CPU regions belongs to the CPU, so the CPU's regions must be committed first.
        if (!part.data.info.measures.empty()) commit_cpu_regions();
        commit(std::move(part.data), 0);
      }
    } catch (const std::exception& error) {
      fail(error);
    }
  });
}

void streamer::commit_cpu_regions() {
  const std::uint64_t ended = sources_.measures.ended_calls();
  capture_data part = sources_.cpu->drain(next_launch_, cpu_recorder::mode::stream);
  part.info.notes = sources_.take_notes();
  if (part.samples.view.size == 0 && sources_.has_gpu()) part.info.devices.clear();
  commit(std::move(part), ended);
}

void streamer::commit(capture_data part, std::uint64_t ended) {
  sources_.measures.complete_part(part.info, ended);
  const bool on_gpu = !part.info.devices.empty() && part.info.devices[0].id != cpu_device;
  const bool has_records = part.samples.view.size != 0 || !part.info.totals.empty();
  if (!on_gpu && !has_records && part.info.measures.empty() && part.info.notes.empty()) return;
  sources_.complete(part.info);
  if (sources_.hooks.on_streamed_part) sources_.hooks.on_streamed_part(part);
  log_.append(std::move(part));
}

void streamer::drain_now() {
  {
    const std::lock_guard lock(reading_);
    if (!closed_) drain(reach::current);
  }
  committer_.wait();
}

void streamer::detach(probed_code leaving) {
  sources_.detach(leaving, [this](gpu_collector& gpu) {
    if (!gpu.health(true).error) drain_now();
  });
}

void streamer::flush() {
  drain_now();
  log_.wait();
  throw_any_error();
}

void streamer::close() {
  stop();
  for (note& each : foreign_code_notes()) sources_.add_note(std::move(each));
  {
    const std::lock_guard lock(reading_);
    if (!std::exchange(closed_, true)) drain(reach::everything);
    committer_.wait();
    log_.finish();
  }
  throw_any_error();
}

void streamer::throw_any_error() {
  const std::lock_guard lock(error_mutex_);
  if (error_) std::rethrow_exception(error_);
}

}  // namespace cutictoc::detail
