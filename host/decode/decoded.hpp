// What goes into the decoder besides the rings, and what comes out.
#pragma once

#include <functional>
#include <map>

#include "host/decode/catalog.hpp"
#include "host/decode/raw.hpp"
#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

class host_backend;

/// The sites of one collect, by their device addresses.
class site_directory {
 public:
  /// Copies the site at an address, and says whether that address could be read.
  using reader = std::function<bool(u64 address, site& into)>;

  site_directory(catalog& names, reader read) : names_(names), read_(std::move(read)) {}

  /// The site at `address`, or one named "(unknown)" if there is none.
  const site& at(u64 address);

  [[nodiscard]] catalog& names() const { return names_; }
  [[nodiscard]] const std::map<u64, site>& known() const { return known_; }
  [[nodiscard]] bool any_unknown() const { return failures_ != 0; }

 private:
  static constexpr int most_failures = 1000;

  catalog& names_;
  reader read_;
  std::map<u64, site> known_;
  int failures_ = 0;
};

/// What tells a launch that goes on in a later read from the next replay of its graph.
struct launch_origin {
  u32 grid = 0;
  u64 first_warp = ~u64{0};  ///< The least `warp_key` of its cursors.
};

/// What the decoder found, besides the samples.
struct decoded {
  std::vector<launch_info> launches;
  std::vector<launch_origin> origins;  ///< For each of `launches`.
  clock_model model = clock_model::measured;
  double measured_hz = 0;
  double fit_error_ns = 0;
  u64 pauses = 0;
  u64 longest_visit = 0;  ///< The most regions that one warp is known to have run.
  bool damaged = false;   ///< The rings hold what no probe can have written.
};

inline void set_clock(device_info& device, const decoded& found) {
  device.model = found.model;
  device.measured_hz = found.measured_hz;
  device.fit_error_ns = found.fit_error_ns;
}

/// Decodes rings that lie in host memory. Sets the samples of `into`, and its launches, regions, roles and sites.
/// A thread that decodes batch after batch is far quicker with a `scratch`, which keeps its memory between them.
decoded decode_on_host(const raw_rings& raw, site_directory& sites, capture_data& into,
                       host_backend* scratch = nullptr);

}  // namespace cutictoc::detail
