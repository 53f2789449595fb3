#include "host/live/running_census.hpp"

#include <algorithm>

namespace cutictoc::detail {

void running_census::note_overflow(u64 rings_behind) {
  const u64 growth = u64{2} << std::min(bit_width(rings_behind), 16);
  needed_bytes_ = std::max(needed_bytes_, std::min(buffer_bytes_ * growth, most_bytes));
}

void running_census::complete(const device_totals& totals, u64 waiting, census& counted) {
  counted.totals = take_increments(totals, reported_);
  accounted_ += counted.ran;
  if (needed_bytes_ == 0) return;
  const u64 ran = sampled_passes(totals), lost = ran - std::min(ran, accounted_ + waiting);
  accounted_ += lost;
  counted.ran += lost;
  counted.needed_bytes = needed_bytes_;
}

}  // namespace cutictoc::detail
