// Gathers the names, devices and notes of a streamed run from its parts, in bounded memory.
#pragma once

#include <cstddef>

#include "host/model/file_info.hpp"
#include "host/model/joined_devices.hpp"

namespace cutictoc::detail {

class whole_run_info {
 public:
  static constexpr std::size_t max_notes_of_a_code = 4;
  static constexpr std::size_t max_notes = 64;

  explicit whole_run_info(file_info process);

  /// Adds the info of a part that has `rows` samples. Then overwrites `part` with the whole run's names, devices and
  /// notes; only the launches, measures, totals and running warps remain the part's own.
  void add_part(file_info& part, std::size_t rows);

  /// Returns the info so far. Later parts only append to its names and notes.
  [[nodiscard]] const file_info& whole() const noexcept { return whole_; }

 private:
  void add_note(const note& added);

  file_info whole_;
  clock_average clocks_;
};

}  // namespace cutictoc::detail
