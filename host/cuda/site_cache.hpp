// The sites of one device, as far as the host has read them.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "host/cuda/driver.hpp"
#include "host/decode/raw.hpp"

namespace cutictoc::detail {

/// Any thread may call it.
class site_cache {
 public:
  /// `stream` is one of `context`.
  site_cache(const context_watch& context, CUstream stream) : context_(context), stream_(stream) {}

  /// Reads every site of a module now, so that no later read needs the device. The driver lays a module's variables
  /// side by side, so they are found by stepping outwards from its anchor.
  void read_ahead(u64 anchor);

  /// Whether there is a site at `address`. Once `read_ahead` has found any, only those that it found count.
  bool read(u64 address, site& into);

  /// Call it when code goes, since other code may put its sites at the same addresses.
  void forget();

 private:
  bool copy(void* to, u64 address, std::size_t bytes);
  bool fetch(u64 address, site& into);

  const context_watch& context_;
  CUstream stream_;
  std::mutex mutex_;
  std::map<u64, site> known_;
  std::set<std::string> full_names_;  // The copies of the sites point to these.
  std::set<u64> fresh_;               // Those read since code last went. The rest may be gone.
  bool complete_ = false;
};

}  // namespace cutictoc::detail
