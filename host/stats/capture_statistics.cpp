// The members of `capture` that reduce its samples, unless the GPU has done so during the collect.
#include "host/arrays/host_backend.hpp"
#include "host/model/capture_data.hpp"
#include "host/stats/reduce.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc {

summary capture::summary() const {
  if (data_->summary) return detail::make_summary(data_->info, *data_->summary);
  detail::host_backend backend;
  return detail::make_summary(data_->info, detail::reduce_summary(backend, data_->samples.view, info()));
}

std::vector<group> capture::statistics(const std::vector<key>& keys) const {
  if (const auto ready = data_->groupings.find(keys); ready != data_->groupings.end()) return ready->second;
  detail::host_backend backend;
  return detail::reduce_groups(backend, data_->samples.view, info(), keys);
}

}  // namespace cutictoc
