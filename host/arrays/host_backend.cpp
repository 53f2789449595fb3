#include "host/arrays/host_backend.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace cutictoc::detail {
namespace {

/// Keys, and the values that move with them if `Paired`.
template <bool Paired>
struct entries {
  std::uint64_t* keys;
  std::uint32_t* values;

  entries operator+(std::size_t n) const { return {keys + n, Paired ? values + n : nullptr}; }

  void set(std::size_t to, const entries& source, std::size_t from) const {
    keys[to] = source.keys[from];
    if constexpr (Paired) values[to] = source.values[from];
  }

  void copy(const entries& source, std::size_t n) const {
    std::copy_n(source.keys, n, keys);
    if constexpr (Paired) std::copy_n(source.values, n, values);
  }
};

constexpr std::size_t few = 24;
constexpr int max_digit_bits = 11;

template <bool Paired>
void insertion_sort(entries<Paired> data, std::size_t n) {
  std::uint64_t key = 0;
  std::uint32_t value = 0;
  const entries<Paired> held{&key, &value};
  for (std::size_t i = 1; i < n; ++i) {
    held.set(0, data, i);
    std::size_t to = i;
    for (; to > 0 && key < data.keys[to - 1]; --to) data.set(to, data, to - 1);
    data.set(to, held, 0);
  }
}

/// Sorts stably, from the highest digit that differs. After one pass through memory the rest runs in cache, and
/// repeated or ordered keys, which are common in samples, end the sort early. On ten million durations it takes about
/// half the time of Thrust's host sort.
template <bool Paired>
void radix_sort(entries<Paired> data, entries<Paired> spare, std::size_t n) {
  if (n <= few) return insertion_sort(data, n);
  if (std::is_sorted(data.keys, data.keys + n)) return;
  std::uint64_t low = UINT64_MAX;
  std::uint64_t high = 0;
  for (std::size_t i = 0; i < n; ++i) {
    low = lesser(low, data.keys[i]);
    high = greater(high, data.keys[i]);
  }
  const int shift = std::max(0, bit_width(high - low) - std::min(max_digit_bits, bit_width(n)));
  const std::size_t buckets = ((high - low) >> shift) + 1;

  std::array<std::uint32_t, (1U << max_digit_bits) + 1> next;
  std::fill_n(next.begin(), buckets + 1, 0);
  for (std::size_t i = 0; i < n; ++i) ++next[((data.keys[i] - low) >> shift) + 1];
  std::partial_sum(next.begin(), next.begin() + buckets, next.begin());
  for (std::size_t i = 0; i < n; ++i) spare.set(next[(data.keys[i] - low) >> shift]++, data, i);
  data.copy(spare, n);
  if (shift == 0) return;

  std::size_t first = 0;
  for (std::size_t bucket = 0; bucket < buckets; first = next[bucket++]) {
    if (next[bucket] - first > few) radix_sort(data + first, spare, next[bucket] - first);
  }
  insertion_sort(data, n);  // No key is now further than `few` from its place.
}

/// Sorts stably, from the lowest digit, with no branch that depends on a key. The digits skip the bits in which all
/// keys agree. Returns false, and leaves the data alone, if the keys are few or would need more than four passes.
template <bool Paired>
bool sort_by_few_digits(entries<Paired> data, entries<Paired> spare, std::size_t n) {
  constexpr std::size_t most_passes = 4, buckets = std::size_t{1} << max_digit_bits;
  if (n < buckets) return false;
  std::uint64_t low = UINT64_MAX, high = 0, varying = 0;
  for (std::size_t i = 0; i < n; ++i) {
    low = lesser(low, data.keys[i]);
    high = greater(high, data.keys[i]);
    varying |= data.keys[i] ^ data.keys[0];
  }
  // Keys on both sides of a power of two differ in more bits than their distance has.
  const int range_bits = bit_width(high - low);
  if (range_bits < bit_width(varying)) {
    varying = (std::uint64_t{1} << range_bits) - (varying & (0 - varying));
  } else {
    low = 0;
  }

  std::array<int, most_passes> shifts{};
  std::size_t passes = 0;
  for (; varying != 0; varying &= ~(std::uint64_t{buckets - 1} << shifts[passes++])) {
    if (passes == most_passes) return false;
    shifts[passes] = bit_width(varying & (0 - varying)) - 1;
  }
  entries<Paired> from = data, to = spare;
  for (std::size_t pass = 0; pass < passes; ++pass, std::swap(from, to)) {
    const auto digit = [&, shift = shifts[pass]](std::size_t i) { return ((from.keys[i] - low) >> shift) % buckets; };
    std::array<std::uint32_t, buckets> next{};
    for (std::size_t i = 0; i < n; ++i) ++next[digit(i)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (std::size_t i = 0; i < n; ++i) to.set(next[digit(i)]++, from, i);
  }
  if (passes % 2 != 0) data.copy(spare, n);
  return true;
}

template <bool Paired>
void sort_entries(host_backend& backend, entries<Paired> data, std::size_t n) {
  if (std::is_sorted(data.keys, data.keys + n)) return;
  const auto scope = backend.scope();
  const entries<Paired> spare{allocate<std::uint64_t>(backend, n).data,
                              Paired ? allocate<std::uint32_t>(backend, n).data : nullptr};
  if (!sort_by_few_digits(data, spare, n)) radix_sort(data, spare, n);
}

}  // namespace

void host_backend::reserve(std::size_t bytes) {
  if (bytes <= reserved_bytes_) return;
  bytes += bytes / 2;  // Pages that are never used cost nothing.
  reserved_ = allocate_block(bytes);
  reserved_bytes_ = bytes;
}

void* host_backend::allocate_bytes(std::size_t bytes) {
  const std::size_t end = used_ + round_up(bytes, cache_line);
  if (end >= reserved_bytes_) return blocks_.emplace_back(allocate_block(bytes)).get();
  return static_cast<char*>(reserved_.get()) + std::exchange(used_, end);
}

void host_backend::trim_bytes(const void* latest, std::size_t bytes) {
  if (!blocks_.empty() && blocks_.back().get() == latest) return;
  used_ = static_cast<const char*>(latest) - static_cast<const char*>(reserved_.get()) + round_up(bytes, cache_line);
}

void host_backend::sort(array<std::uint64_t> keys, int /*bits*/) {
  sort_entries<false>(*this, {keys.data, nullptr}, keys.size);
}

void host_backend::sort(array<std::uint64_t> keys, array<std::uint32_t> values, int /*bits*/) {
  sort_entries<true>(*this, {keys.data, values.data}, keys.size);
}

void sort_segments(host_backend& backend, array<std::uint64_t> values, array<std::uint32_t> /*segment_of*/,
                   array<std::uint32_t> starts) {
  const auto scope = backend.scope();
  const auto spare = allocate<std::uint64_t>(backend, values.size);
  for (std::size_t s = 0; s + 1 < starts.size; ++s) {
    radix_sort<false>({values.data + starts[s], nullptr}, {spare.data, nullptr}, starts[s + 1] - starts[s]);
  }
}

}  // namespace cutictoc::detail
