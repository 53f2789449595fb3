// The calls of `measure` and `label`, summed by label.
#pragma once

#include <cstdint>
#include <cutictoc/summary.hpp>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace cutictoc::detail {

struct time_sum {
  std::uint64_t count = 0;
  double ns = 0;

  time_sum& operator+=(const time_sum& other) {
    count += other.count;
    ns += other.ns;
    return *this;
  }
};

/// The summed times of the calls that share a label.
struct measure_data {
  std::string label;
  bool on_cpu = false;
  time_sum elapsed;
  time_sum event;
  time_sum span;
  time_sum paired_event;  ///< This sum and the next cover the calls that have both times.
  time_sum paired_span;

  [[nodiscard]] measure_row means() const;
};

class measure_table {
 public:
  static constexpr const char* other_labels = "(other labels)";

  /// Labels after the first `max_labels` count as `other_labels`.
  explicit measure_table(std::size_t max_labels = std::numeric_limits<std::size_t>::max()) : max_labels_(max_labels) {}

  void add(const measure_info& call);
  void add(measure_data calls);

  /// Returns the sums, in the order in which their labels were first used.
  [[nodiscard]] const std::vector<measure_data>& sums() const noexcept { return sums_; }
  [[nodiscard]] bool overflowed() const noexcept { return sums_.size() > max_labels_; }

 private:
  std::size_t max_labels_;
  std::map<std::pair<std::string, bool>, std::size_t> index_;
  std::vector<measure_data> sums_;
};

}  // namespace cutictoc::detail
