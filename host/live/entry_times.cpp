#include "host/live/entry_times.hpp"

namespace cutictoc::detail {
namespace {

constexpr u64 timer_period = u64{1} << entry_timer_bits;

}  // namespace

std::optional<timed_entry> entry_times::before(const slot& entry, const timed_entry& later, const read_moment& moment) {
  const u64 gap = low_bits(later.end - entry_end(entry), entry_clock_bits);
  if (gap >> (entry_clock_bits - 1) != 0) return std::nullopt;
  return ending_at(later.end - gap, entry, later.start, moment);
}

std::optional<timed_entry> entry_times::after_gap(const slot& entry, const read_moment& moment, bool recent) {
  const i64 length = entry_cycles(entry);
  const u64 bound = moment.now_timer + moment.doubt_ns;
  const u64 newest = bound - low_bits(bound - (u64{entry.b} << timer_shift), entry_timer_bits);
  if (signed_difference(newest, claim_.timer) <= -(1 << timer_shift) || !has_site(entry, moment)) return std::nullopt;
  const auto started_at = [&](u64 timer) {
    const double cycles = static_cast<double>(signed_difference(timer, latest_.timer)) / moment.ns_per_cycle;
    const u64 expected = latest_.clock + static_cast<u64>(static_cast<i64>(cycles) + length);
    u64 end = expected + static_cast<u64>(wrapped(entry_end(entry) - expected, entry_clock_bits));
    if (signed_difference(end, last_end_) < 0) end += u64{1} << entry_clock_bits;
    return timed_entry{{end - static_cast<u64>(length), timer}, end};
  };
  const double age_ns = static_cast<double>(signed_difference(moment.now_timer, newest)) -
                        static_cast<double>(length) * moment.ns_per_cycle;
  if (!recent && age_ns > 2e9) {
    constexpr u64 most_tries = 1000;
    const u64 periods = lesser((newest - claim_.timer + (1 << timer_shift)) / timer_period, most_tries);
    for (u64 back = periods; back > 0; --back) {
      const timed_entry guess = started_at(newest - back * timer_period);
      const auto ns = static_cast<double>(signed_difference(guess.start.timer, latest_.timer));
      const double nominal =
          static_cast<double>(signed_difference(guess.start.clock, latest_.clock)) * moment.ns_per_cycle;
      if (nominal <= 1.02 * ns + 1e6 && ns <= 2 * nominal + stall_ns) return guess;
    }
  }
  return started_at(newest);
}

}  // namespace cutictoc::detail
