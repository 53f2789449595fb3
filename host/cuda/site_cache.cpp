#include "host/cuda/site_cache.hpp"

namespace cutictoc::detail {

bool site_cache::copy(void* to, u64 address, std::size_t bytes) {
  return driver().copy_to_host(to, address, bytes, stream_) == CUDA_SUCCESS &&
         driver().wait_for_stream(stream_) == CUDA_SUCCESS;
}

bool site_cache::fetch(u64 address, site& into) {
  constexpr u64 longest_name = 1 << 20;  // A longer one comes from a stray write.
  if (!copy(&into, address, sizeof into) || into.magic != site::signature) return false;
  std::string name(into.full_name_size <= longest_name ? into.full_name_size : 0, '\0');
  const bool is_named = !name.empty() && copy(name.data(), reinterpret_cast<u64>(into.full_name), name.size());
  const std::lock_guard lock(mutex_);
  into.full_name = is_named ? full_names_.insert(std::move(name)).first->c_str() : nullptr;
  known_[address] = into;
  fresh_.insert(address);
  return true;
}

void site_cache::read_ahead(u64 anchor) {
  constexpr u64 step = alignof(site);
  constexpr int most_empty_steps = 256;
  const in_context current(context_.get());
  const auto is_fresh = [this](u64 address) {
    const std::lock_guard lock(mutex_);
    return fresh_.count(address) != 0;
  };
  for (const bool upwards : {false, true}) {
    u64 at = anchor / step * step;
    for (int empty = 0; empty < most_empty_steps; at = upwards ? at + step : at - step) {
      CUdeviceptr base = 0;
      std::size_t size = 0;
      empty = driver().address_range(&base, &size, at) == CUDA_SUCCESS ? 0 : empty + 1;
      if (empty != 0) continue;
      site found;
      if (size == sizeof found && !is_fresh(base)) fetch(base, found);
      at = (upwards ? base + size - 1 : base) / step * step;
    }
  }
  const std::lock_guard lock(mutex_);
  complete_ = complete_ || !known_.empty();
}

bool site_cache::read(u64 address, site& into) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find(address);
    if (found != known_.end()) into = found->second;
    if (found != known_.end() || complete_) return found != known_.end();
  }
  if (context_.is_gone()) return false;
  const in_context current(context_.get());
  return fetch(address, into);
}

void site_cache::forget() {
  const std::lock_guard lock(mutex_);
  fresh_.clear();
  if (!complete_) known_.clear();
}

}  // namespace cutictoc::detail
