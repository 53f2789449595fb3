#include "host/profiler/cpu_recorder.hpp"

#include <pthread.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "host/model/rank.hpp"
#include "host/model/totals.hpp"
#include "host/profiler/thread_totals.hpp"

namespace cutictoc::detail {

struct cpu_entry {
  u64 start_ns, end_ns;
  i64 iteration;
  u32 measure, value;
  catalog::ids ids;
  std::uint16_t role;
};

struct thread_log {
  std::mutex mutex;  // Contended only by a collect.
  std::vector<cpu_entry> ring;
  std::size_t room = 0;  // The ring wraps at this size.
  u64 written = 0;
  std::unordered_map<u64, i64> passes;            // By measure and region.
  std::unordered_map<u64, thread_totals> totals;  // By measure and role.
  u32 number = 0;

  /// Restarts the count of written entries, and forgets the `closed` measures, which must be sorted. A null `closed`
  /// forgets all measures.
  void empty(const std::vector<u32>* closed) {
    written = room = 0;
    const auto forget = [&](auto& by_measure) {
      for (auto each = by_measure.begin(); each != by_measure.end();) {
        const bool over = closed == nullptr || std::binary_search(closed->begin(), closed->end(), each->first >> 16);
        each = over ? by_measure.erase(each) : std::next(each);
      }
    };
    forget(passes);
    forget(totals);
    for (auto& [key, open] : totals) open.restart();
  }
};

namespace {

constexpr std::size_t default_capacity = std::size_t{1} << 20;
// A ring doubles from its first room. In a stream with default options, all rings take the rest from one pool.
constexpr std::size_t first_room = 1 << 12;

std::atomic<u64> installs{0};
std::atomic<u64> unloads{0};

struct installed_recorder {
  std::mutex mutex;
  std::shared_ptr<cpu_recorder> recorder;
};

/// It is never destroyed, since threads may record during exit. A forked child gets a new one with no recorder, since
/// another thread may have held any lock of the parent's.
installed_recorder& installed() {
  static installed_recorder* current = [] {
    pthread_atfork(nullptr, nullptr, [] {
      current = new installed_recorder;
      ++installs;
    });
    return new installed_recorder;
  }();
  return *current;
}

thread_local bool thread_has_ended = false;

struct thread_state {
  u64 installs_seen = 0;
  u64 unloads_seen = 0;
  std::shared_ptr<cpu_recorder> recorder;
  std::shared_ptr<thread_log> log;
  // The key is the site's address, plus one if the region has a value. A cursor's entry holds its role in `site`.
  std::unordered_map<u64, catalog::ids> sites;
  thread_role role{};
  std::vector<u32> measures;

  ~thread_state() { thread_has_ended = true; }
};

thread_local thread_state this_thread;

void remove_from(std::vector<u32>& ids, u32 id) { ids.erase(std::remove(ids.begin(), ids.end(), id), ids.end()); }

/// Returns the median time between two clock reads, which is what an empty region measures.
double empty_region_ns() {
  std::vector<u64> readings(101);
  for (u64& reading : readings) {
    const u64 start = steady_ns();
    reading = steady_ns() - start;
  }
  std::nth_element(readings.begin(), readings.begin() + 50, readings.end());
  return static_cast<double>(readings[50]);
}

}  // namespace

cpu_recorder::cpu_recorder(const profiler_options& options, std::shared_ptr<catalog> names, u64 origin_ns)
    : capacity_(options.regions_per_warp.value_or(default_capacity)),
      keep_(options.keep),
      names_(std::move(names)),
      origin_ns_(origin_ns),
      streaming_(options.streaming.has_value()),
      pool_size_(streaming_ && !options.regions_per_warp ? i64{default_capacity} : INT64_MAX),
      pool_(pool_size_) {}

std::size_t cpu_recorder::more_room(std::size_t room) {
  const std::size_t wanted = std::min(std::max(room, first_room), capacity_ - room);
  return room == 0 || pool_.fetch_sub(static_cast<i64>(wanted)) >= static_cast<i64>(wanted) ? wanted : 0;
}

void cpu_recorder::install(std::shared_ptr<cpu_recorder> recorder) {
  const std::lock_guard lock(installed().mutex);
  installed().recorder = std::move(recorder);
  ++installs;
}

void cpu_recorder::forget_sites() { ++unloads; }

thread_log* cpu_recorder::this_thread_log() {
  if (thread_has_ended) return nullptr;
  thread_state& own = this_thread;
  if (own.installs_seen != installs) {
    const std::lock_guard lock(installed().mutex);
    own.installs_seen = installs;
    own.recorder = installed().recorder;
    own.log.reset();
    own.sites.clear();
    own.role.role = 0;
  }
  if (own.unloads_seen != unloads) {
    own.unloads_seen = unloads;
    own.sites.clear();
  }
  if (own.recorder != nullptr && own.log == nullptr) {
    own.log = std::make_shared<thread_log>();
    const std::lock_guard lock(own.recorder->mutex_);
    own.log->number = own.recorder->threads_++;
    own.recorder->logs_.push_back(own.log);
  }
  return own.log.get();
}

void cpu_recorder::record(const site* where, u64 start_ns, u64 end_ns, const u32* value) {
  thread_log* const log = this_thread_log();
  if (log == nullptr) return;
  thread_state& own = this_thread;
  cpu_recorder& recorder = *own.recorder;
  if (own.role.silent || recorder.paused_ || start_ns < recorder.origin_ns_ || start_ns > end_ns) return;

  const u64 address = reinterpret_cast<u64>(where) + (value != nullptr ? 1 : 0);
  auto known = own.sites.find(address);
  if (known == own.sites.end())
    known = own.sites.emplace(address, recorder.names_->add_site(*where, value != nullptr, false)).first;
  const u32 measure = own.measures.empty() ? recorder.latest_measure_.load() : own.measures.back();

  const std::lock_guard lock(log->mutex);
  const i64 iteration = log->passes[u64{measure} << 16 | known->second.region]++;
  const cpu_entry entry{
      start_ns,      where->kind == use::mark ? start_ns : end_ns, iteration, measure, value != nullptr ? *value : 0,
      known->second, static_cast<std::uint16_t>(own.role.role)};
  log->totals[u64{measure} << 16 | entry.role].add(entry.ids, where->kind == use::mark, start_ns, entry.end_ns);
  if (log->written == log->room) log->room += recorder.more_room(log->room);
  if (log->ring.size() < log->room) {
    log->ring.push_back(entry);
  } else if (recorder.keep_ == keep::latest) {
    log->ring[log->written % log->room] = entry;
  }
  ++log->written;
}

void cpu_recorder::lap(const site* where, u64 end_ns, const u32* value) {
  if (!thread_has_ended) record(where, std::exchange(this_thread.role.lap_start_ns, end_ns), end_ns, value);
}

thread_role cpu_recorder::enter(const site* kernel, bool wanted) {
  if (this_thread_log() == nullptr) return {};
  thread_state& own = this_thread;
  const auto [known, added] = own.sites.try_emplace(reinterpret_cast<u64>(kernel));
  if (added) known->second.site = own.recorder->names_->add_role(*kernel);
  // The upper bits identify the profiler, in case another profiler is installed by the time the role is restored.
  const thread_role outer{own.role.role | static_cast<u32>(own.installs_seen) << 16, own.role.silent,
                          own.role.lap_start_ns};
  own.role = {known->second.site, !wanted, steady_ns()};
  return outer;
}

void cpu_recorder::leave(thread_role outer) {
  if (thread_has_ended) return;
  const bool same_profiler = outer.role >> 16 == (this_thread.installs_seen & 0xFFFF);
  this_thread.role = {same_profiler ? outer.role & 0xFFFF : 0, outer.silent, outer.lap_start_ns};
}

void cpu_recorder::open_measure(u32 id) {
  this_thread.measures.push_back(id);
  const std::lock_guard lock(mutex_);
  open_measures_.push_back(id);
  latest_measure_ = id;
}

void cpu_recorder::close_measure(u32 id) {
  remove_from(this_thread.measures, id);
  const std::lock_guard lock(mutex_);
  remove_from(open_measures_, id);
  if (streaming_) closed_measures_.push_back(id);
  latest_measure_ = open_measures_.empty() ? no_measure : open_measures_.back();
}

/// Sets each launch's start, end and roles. A thread's lifetime runs from its first start to its last end.
void cpu_recorder::describe_launches(const columns& rows, const std::map<u32, open_launch*>& by_id,
                                     capture_info& info) {
  struct life {
    double start_ns, end_ns;
  };
  std::map<std::tuple<u32, std::uint16_t, u32>, life> lives;
  for (std::size_t i = 0; i < rows.size; ++i) {
    const double end = rows.start_ns[i] + rows.duration_ns[i];
    life& own =
        lives.try_emplace({rows.launch[i], rows.role[i], rows.block[i]}, life{rows.start_ns[i], end}).first->second;
    own = {std::min(own.start_ns, rows.start_ns[i]), std::max(own.end_ns, end)};
  }
  std::sort(info.launches.begin(), info.launches.end(), [](const auto& a, const auto& b) { return a.id < b.id; });
  auto launch = info.launches.begin();
  for (const auto& [who, own] : lives) {
    const auto [id, role, thread] = who;
    while (launch->id != id) ++launch;
    launch->start_ns = launch->roles.empty() ? own.start_ns : std::min(launch->start_ns, own.start_ns);
    launch->end_ns = std::max(launch->end_ns, own.end_ns);
    if (launch->roles.empty() || launch->roles.back().role != role) launch->roles.push_back({role, 0, 0});
    const auto [counted_to, is_new] = by_id.at(id)->last_ends.try_emplace({thread, role}, own.start_ns);
    launch->roles.back().warps += is_new ? 1 : 0;
    launch->roles.back().lifetime_ns += own.end_ns - std::exchange(counted_to->second, own.end_ns);
  }
}

capture_data cpu_recorder::drain(u32& next_launch, mode how) {
  device_info cpu = describe_cpu();
  cpu.fit_error_ns = cpu.timer_step_ns;
  cpu.empty_region_cycles = empty_region_ns();
  std::vector<std::pair<u32, std::vector<cpu_entry>>> taken;
  std::map<std::tuple<u32, std::uint16_t, u32>, thread_totals> totals;  // By measure, role and thread.
  std::size_t count = 0;
  std::vector<u32> closed, gone;
  {
    const std::lock_guard lock(mutex_);
    if (how == mode::stream) closed.swap(closed_measures_);
    std::sort(closed.begin(), closed.end());
    for (auto log = logs_.begin(); log != logs_.end();) {
      const bool thread_is_gone = log->use_count() == 1;
      {
        thread_log& own = **log;
        const std::lock_guard thread_lock(own.mutex);
        std::vector<cpu_entry>& entries =
            taken.emplace_back(own.number, how == mode::peek ? own.ring : std::exchange(own.ring, {})).second;
        if (own.written > own.room) {
          if (keep_ == keep::latest)
            std::rotate(entries.begin(), entries.begin() + static_cast<i64>(own.written % own.room), entries.end());
          cpu.losses.overflowed += own.written - own.room;
          cpu.losses.needed_regions_per_warp = std::max<u64>(cpu.losses.needed_regions_per_warp, own.written);
        }
        count += entries.size();
        for (const auto& [key, added] : own.totals) {
          if (!added.empty()) totals.try_emplace({key >> 16, key & 0xFFFF, own.number}, added);
        }
        if (how != mode::peek) own.empty(how == mode::take ? nullptr : &closed);
      }
      if (thread_is_gone) gone.push_back((*log)->number);
      log = thread_is_gone && how != mode::peek ? logs_.erase(log) : log + 1;
    }
    if (how != mode::peek) pool_ = pool_size_;
  }

  std::map<u32, open_launch> own_launches;
  std::map<u32, open_launch>& known = how == mode::stream ? streamed_ : own_launches;
  std::map<u32, u32> launch_of;
  for (const auto& [thread, entries] : taken) {
    for (const cpu_entry& entry : entries) launch_of.try_emplace(entry.measure);
  }
  capture_data data;
  names_->describe(data.info);
  for (const auto& [who, added] : totals) {
    std::string& kernel = known[std::get<0>(who)].kernel;
    if (kernel.empty()) kernel = data.info.sites[added.first_site()].function;
    add_totals(data.info.totals, {added.as_total(kernel, std::get<1>(who))});
  }
  std::map<u32, open_launch*> by_id;
  for (auto& [measure, launch] : launch_of) {
    open_launch& open = known[measure];
    if (!open.id) open.id = next_launch++;
    launch = *open.id;
    by_id[launch] = &open;
    data.info.launches.push_back(
        {launch, cpu_device, open.kernel, measure == no_measure ? std::nullopt : std::optional(measure), 0, 0, {}});
  }
  data.samples = allocate_samples(count);
  const columns& rows = data.samples.view;
  std::size_t i = 0;
  for (const auto& [thread, entries] : taken) {
    for (const cpu_entry& entry : entries) {
      rows.region[i] = entry.ids.region;
      rows.site[i] = entry.ids.site;
      rows.role[i] = entry.role;
      rows.launch[i] = launch_of[entry.measure];
      rows.device[i] = cpu_device;
      rows.sm[i] = 0;
      rows.block[i] = thread;
      rows.warp[i] = 0;
      rows.iteration[i] = entry.iteration;
      rows.start_ns[i] = static_cast<double>(entry.start_ns - origin_ns_);
      rows.cycles[i] = static_cast<i64>(entry.end_ns - entry.start_ns);
      rows.duration_ns[i] = static_cast<double>(rows.cycles[i]);
      rows.value[i++] = entry.value;
    }
  }
  describe_launches(rows, by_id, data.info);
  for (const u32 measure : closed) known.erase(measure);
  for (auto& [measure, launch] : known) {
    for (const u32 thread : gone)
      launch.last_ends.erase(launch.last_ends.lower_bound({thread, 0}), launch.last_ends.lower_bound({thread + 1, 0}));
  }
  data.info.devices.push_back(cpu);
  return data;
}

}  // namespace cutictoc::detail
