#include <array>
#include <cstring>
#include <cutictoc/errors.hpp>
#include <cutictoc/named_timers.hpp>

#include "host/profiler/versions.hpp"
#include "host/timers/registry_entry.hpp"

namespace cutictoc {
namespace {

/// A capture numbers its regions with 16 bits.
constexpr std::size_t most_names = 65535;

constexpr int bucket_bits = 12;

/// Only the high bits of the hash are well mixed. It is inline, since a call to `std::hash` would be a tenth of a CPU
/// timer's cost.
inline std::uint64_t hash_name(std::string_view name) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  std::uint64_t word = 0;
  for (; name.size() >= sizeof(word); name.remove_prefix(sizeof(word))) {
    std::memcpy(&word, name.data(), sizeof(word));
    hash = (hash ^ (hash >> 32) ^ word) * golden_ratio;
  }
  word = 0;
  for (const char letter : name) word = word << 8 | static_cast<unsigned char>(letter);
  return (hash ^ (hash >> 32) ^ word) * golden_ratio;
}

bool is_cpu(place where) { return detail::place_data::of(where).api == detail::timer_api::cpu; }

[[noreturn]] void throw_unknown(std::string_view name) {
  detail::throw_timer_misuse(name, "is unknown: no timer of that name was started");
}

}  // namespace

/// A hash table that only grows, so that finding a name takes no lock.
struct named_timers::state {
  struct node {
    node(std::string_view name, const named_timers_options& options, node* older)
        : timer(name, options.capacity, options.warmups), next(older) {}

    detail::registry_entry timer;
    node* next;
  };

  std::atomic<node*>& bucket(std::string_view name) { return buckets[hash_name(name) >> (64 - bucket_bits)]; }

  detail::registry_entry* find(std::string_view name) {
    for (node* each = bucket(name).load(std::memory_order_acquire); each != nullptr; each = each->next) {
      if (each->timer.name() == name) return &each->timer;
    }
    return nullptr;
  }

  detail::registry_entry& at(std::string_view name) {
    detail::registry_entry* timer = find(name);
    if (timer == nullptr) throw_unknown(name);
    return *timer;
  }

  detail::registry_entry& insert(std::string_view name) {
    if (name.empty()) throw usage_error("cutictoc: a timer's name cannot be empty");
    const std::lock_guard lock(mutex);
    if (detail::registry_entry* raced = find(name)) return *raced;
    if (nodes.size() == most_names) {
      detail::throw_timer_misuse(name, "is one name too many: a registry holds 65535; use start_numbered for frames");
    }
    node& added = nodes.emplace_back(name, options, bucket(name).load(std::memory_order_relaxed));
    bucket(name).store(&added, std::memory_order_release);
    return added.timer;
  }

  void start(std::string_view name, place where, std::int64_t number, std::uint64_t epoch) {
    if (epoch % 2 != 0) return;
    const int device = is_cpu(where) ? cpu_device : detail::device_of(where);
    detail::registry_entry* timer = find(name);
    if (timer == nullptr) timer = &insert(name);
    if (device == cpu_device) return timer->start_on_cpu(number, epoch);
    timer->start(device, detail::place_data::of(where).queue, number, epoch);
  }

  std::vector<detail::registry_entry*> all() {
    const std::lock_guard lock(mutex);
    std::vector<detail::registry_entry*> timers;
    timers.reserve(nodes.size());
    for (node& each : nodes) timers.push_back(&each.timer);
    return timers;
  }

  std::vector<detail::timer_series> all_series() {
    std::vector<detail::timer_series> series;
    for (detail::registry_entry* timer : all()) series.push_back(timer->series());
    return series;
  }

  named_timers_options options;
  std::array<std::atomic<node*>, std::size_t{1} << bucket_bits> buckets{};
  std::mutex mutex;  ///< Guards `nodes`.
  std::deque<node> nodes;
};

named_timers::named_timers(const named_timers_options& options) : state_(std::make_unique<state>()) {
  detail::require_matching_headers();
  if (options.capacity == 0) throw usage_error("cutictoc: a timer's ring cannot have size 0: raise `capacity`");
  state_->options = options;
}

named_timers::~named_timers() = default;

void named_timers::begin(std::string_view name, place where) {
  state_->start(name, where, detail::registry_entry::unnumbered, epoch_.load());
}

void named_timers::begin(std::string_view name, place where, std::int64_t number) {
  if (number < 0) detail::throw_timer_misuse(name, "was given a negative number");
  state_->start(name, where, number, epoch_.load());
}

void named_timers::end(std::string_view name, place where) {
  const bool on_cpu = is_cpu(where);
  const std::int64_t now_ns = on_cpu ? detail::timer_now_ns() : 0;
  const std::uint64_t epoch = epoch_.load();
  if (epoch % 2 != 0) return;
  detail::registry_entry* timer = state_->find(name);
  if (timer == nullptr) {
    if (epoch == 0) throw_unknown(name);
  } else if (on_cpu) {
    timer->stop_on_cpu(now_ns, epoch);
  } else {
    timer->stop(detail::device_of(where), detail::place_data::of(where).queue, epoch);
  }
}

void named_timers::enable() noexcept {
  std::uint64_t disabled = epoch_.load() | 1U;
  epoch_.compare_exchange_strong(disabled, disabled + 1);
}

void named_timers::disable() noexcept { epoch_ |= 1U; }

std::vector<std::string> named_timers::names() const {
  std::vector<std::string> result;
  for (const detail::registry_entry* timer : state_->all()) result.push_back(timer->name());
  return result;
}

bool named_timers::ready(std::string_view name) const { return state_->at(name).ready(); }

std::uint64_t named_timers::count(std::string_view name) const {
  return state_->at(name).read([](const detail::interval_log& log) { return log.count(); });
}

seconds named_timers::total(std::string_view name) const {
  return detail::from_ns(state_->at(name).read([](const detail::interval_log& log) { return log.total_ns(); }));
}

seconds named_timers::last(std::string_view name) const {
  const auto ns = state_->at(name).read([](const detail::interval_log& log) { return log.last_ns(); });
  if (!ns) detail::throw_timer_misuse(name, detail::no_interval);
  return detail::from_ns(*ns);
}

std::optional<seconds> named_timers::duration(std::string_view name, std::int64_t number) const {
  const auto ns = state_->at(name).read([number](const detail::interval_log& log) { return log.find_ns(number); });
  return ns ? std::optional(detail::from_ns(*ns)) : std::nullopt;
}

statistics named_timers::statistics(std::string_view name) const {
  return detail::statistics_by_timer(to_capture(name)).front();
}

capture named_timers::to_capture() const { return detail::make_timer_capture(state_->all_series()); }

capture named_timers::to_capture(std::string_view name) const {
  return detail::make_timer_capture({state_->at(name).series()});
}

std::string named_timers::table() const { return detail::timer_table(state_->all_series()); }
std::string named_timers::table(std::string_view name) const {
  return detail::timer_table({state_->at(name).series()});
}

void named_timers::reset() {
  for (detail::registry_entry* timer : state_->all()) timer->reset();
}

void named_timers::reset(std::string_view name) { state_->at(name).reset(); }

}  // namespace cutictoc
