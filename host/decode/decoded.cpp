#include "host/decode/decoded.hpp"

#include "host/arrays/host_backend.hpp"
#include "host/decode/decode.hpp"

namespace cutictoc::detail {

const site& site_directory::at(u64 address) {
  if (const auto found = known_.find(address); found != known_.end()) return found->second;
  // Damaged rings can name any number of addresses, and each read is a round trip to the device.
  static constexpr site unknown(use::region, {"(unknown)", 0}, "", {""}, 0);
  if (failures_ >= most_failures) return unknown;
  site copy;
  if (read_(address, copy) && copy.magic == site::signature) return known_.emplace(address, copy).first->second;
  ++failures_;
  return unknown;
}

decoded decode_on_host(const raw_rings& raw, site_directory& sites, capture_data& into, host_backend* scratch) {
  host_backend fresh;
  host_backend& backend = scratch != nullptr ? *scratch : fresh;
  if (scratch != nullptr) backend.reserve(raw.slots.size * 256);
  const auto scope = backend.scope();
  into.samples = allocate_samples(0);
  decoded found = decode(backend, raw, sites, [&](std::size_t n) {
    into.samples = allocate_samples(n);
    return into.samples.view;
  });
  into.info.launches = found.launches;
  sites.names().describe(into.info);
  return found;
}

}  // namespace cutictoc::detail
