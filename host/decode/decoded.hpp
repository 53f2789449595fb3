// What goes into the decoder besides the rings, and what comes out.
#pragma once

#include <functional>
#include <map>

#include "host/decode/catalog.hpp"
#include "host/decode/launch_split.hpp"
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

/// What the decoder found, besides the samples.
struct decoded {
  std::vector<launch_info> launches;
  std::vector<launch_origin> origins;  ///< For each of `launches`.
  unlabelled without_label;
  clock_model model = clock_model::measured;
  double measured_hz = 0;
  double fit_error_ns = 0;
  u64 pauses = 0;
  u64 longest_visit = 0;  ///< The most regions that one warp is known to have run.
  u64 longest_pass = 0;   ///< In cycles.
  u64 undrawn = 0;        ///< Passes that the draw's final odds leave out of the samples. They are no loss.
  u64 capped = 0;         ///< Passes that `regions_per_warp` leaves out.
  u64 moved_warps = 0;    ///< Those that resumed on another SM. Their passes are left out.
  double step_ns = 0;     ///< The timer's step, as far as the records show a coarser one than was measured.
  bool damaged = false;   ///< The rings hold what no probe can have written.
};

/// Decodes rings that lie in host memory. Sets the samples of `into`, and its launches, regions, roles and sites.
/// A thread that decodes batch after batch is far quicker with a `scratch`, which keeps its memory between them.
decoded decode_on_host(const raw_rings& raw, site_directory& sites, capture_data& into,
                       host_backend* scratch = nullptr);

}  // namespace cutictoc::detail
