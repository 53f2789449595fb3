#include "host/live/entry_times.hpp"

#include <cmath>

namespace cutictoc::detail {
namespace {

constexpr u64 timer_period = u64{1} << entry_timer_bits;
constexpr u64 longest_plain_gap = u64{1} << 37;  // Cycles: about a minute.
constexpr double fastest = 0.5;                  // A cycle's least length, against the nominal one.
constexpr double stall_ns = 1e9;                 // A warp can be held up between its two reads.

i64 signed_difference(u64 a, u64 b) { return static_cast<i64>(a - b); }

}  // namespace

bool entry_times::has_site(const slot& entry, const read_moment& moment) {
  const u32 tag = (entry.d >> 8 & 0xFFFF) + 1;
  u32& known = known_tags_[tag / 2 % std::size(known_tags_)];
  if (known != tag && moment.kind_at(entry_site(entry, kernel_))) known = tag;
  return known == tag;
}

std::optional<timed_entry> entry_times::ending_at(u64 end, const slot& entry, reading near, const read_moment& moment) {
  const i64 length = entry_cycles(entry);
  const u64 start = end - static_cast<u64>(length);
  const i64 cycles = signed_difference(start, near.clock);
  const i64 ns = unwrap_ns((u64{entry.b} << timer_shift) - near.timer, cycles, moment.ns_per_cycle);
  const u64 timer = near.timer + static_cast<u64>(ns);
  const double least_ns = moment.ns_per_cycle * fastest;
  const bool after_claim =
      signed_difference(start, claim_.clock) >= 0 && signed_difference(timer, claim_.timer) > -(1 << timer_shift);
  const bool by_now = static_cast<double>(length) * least_ns <=
                      static_cast<double>(signed_difference(moment.now_timer + moment.doubt_ns, timer));
  const bool in_step = static_cast<double>(cycles < 0 ? -ns : ns) + stall_ns >=
                       std::fabs(static_cast<double>(cycles)) * least_ns;
  if (!after_claim || !by_now || !in_step || !has_site(entry, moment)) return std::nullopt;
  return timed_entry{{start, timer}, end};
}

std::optional<timed_entry> entry_times::next(const slot& entry, const read_moment& moment, bool may_be_old) {
  const u64 gap = low_bits(entry_end(entry) - last_end_, entry_clock_bits);
  if (may_be_old && gap > longest_plain_gap) return std::nullopt;
  return ending_at(last_end_ + gap, entry, latest_, moment);
}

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

void entry_times::accept(const timed_entry& entry) {
  last_end_ = entry.end;
  if (signed_difference(entry.start.clock, latest_.clock) > 0) latest_ = entry.start;
}

}  // namespace cutictoc::detail
