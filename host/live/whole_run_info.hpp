// What a run knows so far besides its samples, launches and measures, in bounded memory.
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

  /// Takes in the info of a part with `rows` samples. Then gives that info the whole run's names, devices and notes,
  /// so that only its launches, measures and running warps are still its own.
  void add_part(file_info& part, std::size_t rows);

  /// Its names and notes only ever append_new.
  [[nodiscard]] const file_info& whole() const noexcept { return whole_; }

 private:
  void add_note(const note& added);

  file_info whole_;
  clock_average clocks_;
};

}  // namespace cutictoc::detail
