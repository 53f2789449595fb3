// What a run knows so far besides its samples, launches and measures, in bounded memory.
#pragma once

#include <cstddef>
#include <map>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

class run_facts {
 public:
  static constexpr std::size_t max_notes_of_a_code = 4;
  static constexpr std::size_t max_notes = 64;

  explicit run_facts(file_info process);

  /// Takes in the info of a part with `rows` samples. Then gives that info the whole run's names, devices and notes,
  /// so that only its launches, measures and running warps are still its own.
  void fold(file_info& part, std::size_t rows);

  /// Its names and notes only ever grow.
  [[nodiscard]] const file_info& whole() const noexcept { return whole_; }

 private:
  /// A part's clock counts by its samples, since a short part measures the rate poorly.
  struct clock_weights {
    double mean_hz = 0;
    double with_rate = 0;
    double measured = 0;
    double nominal = 0;
  };

  void weigh_clock(device_info& whole, const device_info& part, double rows);
  void add_note(const note& added);

  file_info whole_;
  std::map<int, clock_weights> weights_;
};

}  // namespace cutictoc::detail
