// What a profiler or a timer recorded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cutictoc/capture_info.hpp>
#include <cutictoc/statistics.hpp>
#include <cutictoc/summary.hpp>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace cutictoc {
namespace detail {
struct capture_data;

/// Gives `->` something to point at, for an iterator that makes its values on demand.
template <class T>
struct held {
  T value;
  const T* operator->() const noexcept { return &value; }
};
}  // namespace detail

/// One pass of one warp, or CPU thread, through one region. `region` and `role` are valid as long as the capture lives.
struct sample {
  std::string_view region;
  std::string_view role;
  std::uint16_t site = 0;  ///< Index into `capture_info::sites`.
  std::uint32_t launch = 0;
  int device = cpu_device;
  int sm = 0;
  std::uint32_t block = 0;  ///< Linear, x fastest. On the CPU, the thread's number.
  int warp = 0;             ///< Within its block.
  /// Counts this warp's earlier passes through the region in this launch. It is -1 if lost samples hide the count.
  std::int64_t iteration = 0;
  double start_ns = 0;
  double duration_ns = 0;
  std::int64_t cycles = 0;
  std::optional<std::uint32_t> value;
};

/// Samples in the capture's order. The range keeps the capture alive, and must outlive its iterators.
class sample_range {
 public:
  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = sample;
    using difference_type = std::ptrdiff_t;
    using reference = sample;
    using pointer = detail::held<sample>;

    iterator() = default;

    reference operator*() const { return (*range_)[index_]; }
    pointer operator->() const { return {**this}; }
    iterator& operator++() noexcept {
      ++index_;
      return *this;
    }
    iterator operator++(int) noexcept { return {range_, index_++}; }
    bool operator==(const iterator& other) const noexcept { return index_ == other.index_; }
    bool operator!=(const iterator& other) const noexcept { return index_ != other.index_; }

   private:
    friend sample_range;
    iterator(const sample_range* range, std::size_t index) noexcept : range_(range), index_(index) {}

    const sample_range* range_ = nullptr;
    std::size_t index_ = 0;
  };
  using value_type = sample;
  using const_iterator = iterator;

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] iterator begin() const noexcept { return {this, 0}; }
  [[nodiscard]] iterator end() const noexcept { return {this, size()}; }
  /// `index` must be below `size()`.
  [[nodiscard]] sample operator[](std::size_t index) const;

 private:
  friend class capture;
  sample_range() = default;

  std::shared_ptr<const detail::capture_data> data_;
  std::optional<std::vector<std::uint32_t>> rows_;  ///< Absent if the range has all samples.
};

/// The samples and the metadata of a recording. A capture is immutable, and cheap to copy.
class capture {
 public:
  [[nodiscard]] const capture_info& info() const noexcept;

  [[nodiscard]] sample_range samples() const;
  /// Throws `usage_error` if `region` is not among `info().regions`.
  [[nodiscard]] sample_range samples(std::string_view region) const;

  [[nodiscard]] cutictoc::summary summary() const;

  /// Returns one group for each combination of `keys` that has samples, sorted by the keys. With no keys, all samples
  /// form one group. Each kept sample counts once; `summary` also uses the totals.
  [[nodiscard]] std::vector<group> statistics(const std::vector<key>& keys) const;

  /// Writes the capture as an Arrow IPC stream, and returns the path written. Throws
  /// `std::filesystem::filesystem_error` on failure, and leaves an earlier file at `path` intact. Each of several ranks
  /// writes its own file: `{rank}` is replaced, and otherwise run.arrows becomes run.rank3.arrows, unless the path
  /// already names the rank.
  std::filesystem::path save(const std::filesystem::path& path) const;

 private:
  friend detail::capture_data;
  explicit capture(std::shared_ptr<const detail::capture_data> data);

  std::shared_ptr<const detail::capture_data> data_;
};

}  // namespace cutictoc
