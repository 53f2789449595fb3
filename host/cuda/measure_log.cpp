#include "host/cuda/measure_log.hpp"

#include <algorithm>
#include <thread>

namespace cutictoc::detail {
namespace {

std::atomic<u32> profilers{0};

}  // namespace

measure_log::measure_log(std::atomic<u32>& next_measure, cudaStream_t stream)
    : next_measure_(next_measure), own_stream_(stream), serial_(++profilers) {
  CUTICTOC_CHECK(cudaMemsetAsync(count_.get(), 0, sizeof(u64), stream));
  can_overlap_ = set_marker_log(stream, {reinterpret_cast<marker*>(entries_.get()), count_.get(), capacity, serial_});
}

measure_log::~measure_log() {
  try {
    if (context_is_gone) return;
    set_marker_log(own_stream_, {});
    CUTICTOC_CHECK(cudaDeviceSynchronize());  // For the markers that have read the log already.
  } catch (const cuda_error&) {               // NOLINT(bugprone-empty-catch): a dead context runs no more markers.
  }
}

owned_event measure_log::take_event() {
  if (const std::lock_guard lock(mutex_); !spare_events_.empty()) {
    owned_event event = std::move(spare_events_.back());
    spare_events_.pop_back();
    return event;
  }
  return make_event();
}

void measure_log::begin(u32 id, std::string_view label, cudaStream_t stream, bool with_events, bool captured,
                        u32 settled_grid) {
  const bool overlaps = can_overlap_ && !with_events;
  call opened{std::string(label), stream, nullptr, nullptr, cudaPeekAtLastError(), overlaps, {}};
  opened.known.replayed = captured;
  opened.known.thread = std::hash<std::thread::id>()(std::this_thread::get_id());
  opened.known.stream = stream == cudaStreamPerThread ? opened.known.thread : reinterpret_cast<u64>(stream);
  opened.known.settled_grid = settled_grid;
  if (with_events && !captured) {  // Each replay would overwrite the events of the one before.
    opened.start = take_event();
    opened.stop = take_event();
  }
  cudaEvent_t start = opened.start.get();
  {
    const std::lock_guard lock(mutex_);
    calls_.emplace(id, std::move(opened));
  }
  write_marker(stream, serial_, id, false, overlaps);
  if (start != nullptr) CUTICTOC_CHECK(cudaEventRecord(start, stream));
}

void measure_log::end(u32 id, bool quietly) {
  std::unique_lock lock(mutex_);
  call& open = calls_.at(id);  // It stays until its last marker is read.
  lock.unlock();
  const cudaError_t launched = cudaPeekAtLastError();
  const cudaError_t recorded = open.stop ? cudaEventRecord(open.stop.get(), open.stream) : cudaSuccess;
  const cudaError_t failure = launched != open.earlier_error ? launched : recorded;
  const std::string doing = failure == cudaSuccess ? "" : "a launch in measure \"" + open.label + "\"";
  // Before the marker, since another thread may read the measure as soon as that has run.
  const bool alone = turn_.is_alone(id);
  lock.lock();
  open.known.alone = alone;
  lock.unlock();
  if (recorded == cudaSuccess) write_marker(open.stream, serial_, id, true, open.overlaps);
  turn_.give_back(id);
  if (!quietly) check(failure, doing);
}

void measure_log::read_markers() {
  const auto* const entries = reinterpret_cast<const marker*>(entries_.get());
  for (;;) {
    const marker& entry = entries[markers_read_ % capacity];
    const u32 number = __atomic_load_n(&entry.number, __ATOMIC_ACQUIRE);
    const i64 ahead = wrapped(number - (markers_read_ + 1), 32);
    if (ahead < 0 || __atomic_load_n(&entry.number_again, __ATOMIC_ACQUIRE) != number) return;
    if (ahead == 0) {
      take(entry);
      ++markers_read_;
      continue;
    }
    markers_read_ += static_cast<u64>(ahead) - capacity + 1;
    overrun_ = true;
    running_.clear();
  }
}

void measure_log::take(const marker& seen) {
  const auto found = calls_.find(seen.measure);
  if (found == calls_.end()) return;
  call& own = found->second;
  if (seen.ending == 0) {
    running_[seen.measure] = {
        own.known.replayed ? next_measure_++ : seen.measure, own.label, own.known, seen, {}, {}, {}, {}};
    return;
  }
  auto begun = running_.extract(seen.measure);
  if (begun && (begun.mapped().begun.recording | seen.recording) != 0) {
    pass& done = begun.mapped();
    done.ended = seen;
    done.known.alone = own.known.alone;
    done.start = std::move(own.start);
    done.stop = std::move(own.stop);
    if (done.start) {
      untimed_.push_back(std::move(done));
    } else {
      add_complete(std::move(done));
    }
  } else if (own.start) {
    spare_events_.push_back(std::move(own.start));
    spare_events_.push_back(std::move(own.stop));
  }
  if (!own.known.replayed) calls_.erase(found);
}

void measure_log::add_complete(pass done) {
  complete_.push_back(std::move(done));
  if (complete_.size() <= capacity / 2) return;
  complete_.pop_front();
  ++forgotten_;
  overrun_ = true;
}

void measure_log::time_events(bool readable) {
  std::unique_lock lock(mutex_);
  read_markers();
  while (!untimed_.empty()) {
    pass& first = untimed_.front();  // Other threads only add to the back.
    lock.unlock();
    float milliseconds = 0;
    const bool timed =
        readable && cudaEventElapsedTime(&milliseconds, first.start.get(), first.stop.get()) == cudaSuccess;
    lock.lock();
    if (timed) first.event_ns = milliseconds * 1e6;
    spare_events_.push_back(std::move(first.start));
    spare_events_.push_back(std::move(first.stop));
    add_complete(std::move(first));
    untimed_.pop_front();
  }
}

u64 measure_log::complete() {
  const std::lock_guard lock(mutex_);
  read_markers();
  return forgotten_ + complete_.size();
}

measure_log::reading measure_log::read(const raw_facts& facts, std::optional<u64> count) {
  const std::lock_guard lock(mutex_);
  read_markers();
  reading result;
  const auto add = [&](const pass& each, bool running, bool listed) {
    const auto start = static_cast<i64>(each.begun.timer - facts.now_timer);
    const i64 end = running ? std::max<i64>(start, 0) : static_cast<i64>(each.ended.timer - facts.now_timer);
    window& added = result.windows.emplace_back(each.known);
    added.measure = each.id;
    added.first_grid = each.begun.grid;
    added.last_grid = running ? each.begun.grid + (1U << 30) : each.ended.grid;
    added.start_ns = start;
    added.end_ns = running ? INT64_MAX / 2 : end;
    if (!listed) return;
    result.measures.push_back({each.id, each.label, facts.device, facts.now_ns + static_cast<double>(start),
                               facts.now_ns + static_cast<double>(end), each.event_ns, std::nullopt});
  };
  for (std::size_t i = 0; i < complete_.size(); ++i) add(complete_[i], false, !count || forgotten_ + i < *count);
  for (const pass& each : untimed_) add(each, false, !count);
  for (const auto& [id, each] : running_) add(each, true, !count);
  std::stable_sort(result.windows.begin(), result.windows.end(),
                   [](const window& a, const window& b) { return a.start_ns < b.start_ns; });
  if (overrun_) {
    result.notes.push_back({"measures_lost", "Only the last " + std::to_string(capacity / 2) +
                                                 " measures were kept; collect more often."});
  }
  return result;
}

void measure_log::forget(u64 count) {
  const std::lock_guard lock(mutex_);
  for (; forgotten_ < count; ++forgotten_) complete_.pop_front();
  overrun_ = false;
}

}  // namespace cutictoc::detail
