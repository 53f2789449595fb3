#include "host/profiler/streamer.hpp"

#include <sched.h>

#include <algorithm>
#include <future>

#include "host/arrays/host_backend.hpp"
#include "host/live/batch_split.hpp"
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
constexpr u64 slots_to_drain = 1 << 20;
// Batches that wait to be decoded absorb a stall. Beyond this size the records wait in the rings, and what kernels
// overwrite there is counted.
constexpr std::size_t most_waiting_bytes = std::size_t{192} << 20;
constexpr std::size_t least_batch_bytes = std::size_t{256} << 10;
// A slot takes 10 times its size while it is decoded, and its sample 3 times. So few parts may be under way.
constexpr unsigned most_decoders = 12;
constexpr std::size_t most_bytes_under_way = (most_decoders + 2) * part_slots * sizeof(slot);

std::size_t bytes_of(const ring_batch& batch) { return std::max(batch.slots.size() * sizeof(slot), least_batch_bytes); }

/// Counts the cores that this process may use, which under a scheduler are fewer than the machine has.
unsigned count_decoders() {
  cpu_set_t cores;
  const bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
  return std::clamp(known ? CPU_COUNT(&cores) * 3U / 4 : most_decoders, 2U, most_decoders);
}

}  // namespace

streamer::streamer(recorders& sources, const std::filesystem::path& path)
    : sources_(sources),
      log_(path.empty() ? path : path_for_process(path, sources.process()), sources.process()),
      committer_(most_bytes_under_way),
      splitter_(most_waiting_bytes) {
  const unsigned threads = sources.has_gpu() ? count_decoders() : 0;
  for (unsigned i = 0; i < threads; ++i) decoders_.push_back(std::make_unique<worker>(SIZE_MAX));
  if (!sources.has_gpu()) sources.add_note(sources.no_gpu_note());
  if (!path.empty() && log_.path() != path_for_process(path, sources.process())) {
    sources.add_note({"file_in_use", "Another process was writing " + path.string() + ", so this one wrote " +
                                         log_.path().string() + "."});
  }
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

void streamer::commit_in_turn(std::size_t bytes, std::function<void()> job) {
  committer_.post(bytes, [this, own = std::move(job)] {
    try {
      own();
    } catch (const std::exception& error) {
      fail(error);
    }
  });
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
  // Each of these jobs takes what the threads have by then, so a queue of them would only put off the stream's end.
  if (!forced && (clock::now() - cpu_drained_ < cpu_period || cpu_waits_)) return;
  cpu_drained_ = clock::now();
  cpu_waits_ = true;
  splitter_.post(least_batch_bytes, [this] {
    commit_in_turn(least_batch_bytes, [this] {
      cpu_waits_ = false;
      commit_cpu_regions();
    });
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
  if (const std::size_t held = splitter_.bytes();
      held > most_waiting_bytes / 8 && held + waiting.slots * sizeof(slot) > most_waiting_bytes) {
    if (!forced) return;
    splitter_.wait();
  }

  ring_batch batch = gpu.drain(forced.value_or(reach::settled), ~u64{0});
  pace.drained = now;
  if (batch.fill_per_ns) {
    const double wait_ns = std::min(fill_to_drain / std::max(*batch.fill_per_ns, 1e-12),
                                    std::chrono::duration<double, std::nano>(longest_running_wait).count());
    pace.running_wait = std::chrono::nanoseconds(static_cast<i64>(wait_ns));
  }
  if (!forced && batch.says_nothing()) return;
  const std::size_t bytes = bytes_of(batch);
  splitter_.post(bytes, [this, &gpu, own = std::move(batch)]() mutable {
    try {
      split_batch(std::move(own), part_slots, [&](ring_batch part) { decode_and_commit(gpu, std::move(part)); });
    } catch (const std::exception& error) {
      fail(error);
    }
  });
}

void streamer::decode_and_commit(gpu_collector& gpu, ring_batch part) {
  if (!part.slots.empty() && clock::now() >= deadline_.load()) {
    part.drop_records();
    sources_.add_note(
        {"cut_short", "The process had to end before its last samples were decoded. They count as lost."});
  }
  const std::size_t bytes = bytes_of(part);
  const auto decoding =
      std::make_shared<std::packaged_task<decoded_batch()>>([this, &gpu, own = std::move(part)]() mutable {
        thread_local host_backend scratch;
        const auto read_site = [&](u64 address, site& into) { return gpu.read_site(address, into); };
        return decode_batch(std::move(own), *sources_.names, read_site, &scratch);
      });
  const auto decoded = std::make_shared<std::future<decoded_batch>>(decoding->get_future());
  commit_in_turn(bytes, [this, decoded, id = gpu.id()] {
    decoded_batch done = decoded->get();
    joiners_[id].join(done, next_launch_);
    // A measure with only CPU regions belongs to the CPU, so the CPU's regions must be committed first.
    if (!done.data.info.measures.empty()) commit_cpu_regions();
    commit(std::move(done.data), 0);
  });
  // The first of the least busy decoders gets the part, so that under a light load few decoders hold scratch memory.
  const auto less_busy = [](const auto& a, const auto& b) { return a->bytes() < b->bytes(); };
  (*std::min_element(decoders_.begin(), decoders_.end(), less_busy))->post(bytes, [decoding] { (*decoding)(); });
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
  splitter_.wait();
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
    splitter_.wait();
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
