#include "host/stats/summary_bytes.hpp"

#include <cutictoc/errors.hpp>
#include <tuple>
#include <type_traits>

#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {
namespace {

/// References to all of a struct's members. The bindings stop compiling when it gains one, so none is left behind.
template <class T>
auto members(T& s) {
#define CUTICTOC_TIE(...)  \
  auto& [__VA_ARGS__] = s; \
  return std::tie(__VA_ARGS__)
  using type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<type, note>) {
    CUTICTOC_TIE(code, text);
  } else if constexpr (std::is_same_v<type, sampling>) {
    CUTICTOC_TIE(one_block_in, one_launch_in, blocks, warps);
  } else if constexpr (std::is_same_v<type, device_info>) {
    CUTICTOC_TIE(id, name, sms, model, nominal, measured, step, fit, host, empty, probe, bare, losses);
  } else if constexpr (std::is_same_v<type, summary_row>) {
    CUTICTOC_TIE(region, role, device, share, duration, count, total, bare, unknown);
  } else if constexpr (std::is_same_v<type, row_data>) {
    CUTICTOC_TIE(shown, totals, histogram);
  } else if constexpr (std::is_same_v<type, measure_data>) {
    CUTICTOC_TIE(label, on_cpu, elapsed, event, span, paired_event, paired_span);
  } else {
    static_assert(std::is_same_v<type, summary_data>);
    CUTICTOC_TIE(rows, shown_rows, devices, measures, notes, samplings, running, streamed, captures, launches,
                 from_histograms);
  }
#undef CUTICTOC_TIE
}

template <class T, class = void>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<T, std::void_t<decltype(std::declval<T&>().resize(0))>> = true;

template <class T>
void write(std::string& bytes, const T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (is_list<T>) {
    write(bytes, value.size());
    for (const auto& element : value) write(bytes, element);
  } else {
    std::apply([&](const auto&... member) { (write(bytes, member), ...); }, members(value));
  }
}

void require(bool holds) {
  if (!holds) throw format_error("cutictoc: a summary is damaged, or from another version of cutictoc");
}

template <class T>
void read(std::string_view& bytes, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    require(bytes.size() >= sizeof value);
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else if constexpr (is_list<T>) {
    std::size_t size = 0;
    read(bytes, size);
    require(size <= bytes.size());
    value.resize(size);
    for (auto& element : value) read(bytes, element);
  } else {
    std::apply([&](auto&... member) { (read(bytes, member), ...); }, members(value));
  }
}

}  // namespace

std::string to_bytes(const summary& value) {
  std::string bytes;
  write(bytes, summary_data::of(value));
  return bytes;
}

summary summary_from_bytes(std::string_view bytes) {
  summary_data data;
  read(bytes, data);
  require(bytes.empty());
  return summary_data::wrap(std::move(data));
}

}  // namespace cutictoc::detail
