// A time that a device's timer has surely reached, though the host can only estimate that timer.
#pragma once

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

class reached_timer {
 public:
  /// The timer had reached `timer` when the estimate was `estimate`.
  reached_timer(u64 timer, u64 estimate) : timer_(timer), estimate_(estimate) {}

  [[nodiscard]] u64 at(u64 estimate) const {
    return timer_ + static_cast<u64>(static_cast<double>(estimate - estimate_) * (1 - most_drift));
  }

  /// A record with this time had been written when the estimate was `estimate`.
  void witness(u64 timer, u64 estimate) {
    if (timer > at(estimate)) *this = {timer, estimate};
  }

 private:
  static constexpr double most_drift = 1e-3;

  u64 timer_, estimate_;
};

}  // namespace cutictoc::detail
