// What a capture knows besides its samples. Every `start_ns` and `end_ns` counts from the capture's origin.
#pragma once

#include <cstdint>
#include <cutictoc/detail/version_check.hpp>
#include <optional>
#include <string>
#include <vector>

namespace cutictoc {

/// How cycles become seconds.
enum class clock_model : std::uint8_t {
  measured,  ///< A piecewise fit, for each launch and SM, of `clock64` against `%globaltimer`.
  nominal,   ///< The device's `clockRate`, whatever the chip really ran at.
};

/// The `device` of CPU threads. A GPU's `device` is its CUDA ordinal.
inline constexpr int cpu_device = -1;

enum class site_kind : std::uint8_t { region, mark, token, timer };

/// One place in the source that records. Several sites can share a region's name.
struct site_info {
  std::uint16_t region = 0;  ///< Index into `capture_info::regions`.
  site_kind kind = site_kind::region;
  bool bare = false;       ///< Recorded on a GPU with no cursor in scope.
  bool has_value = false;  ///< Its samples carry a value.
  std::string file;
  std::uint32_t line = 0;
  std::string function;
};

/// Regions that ran and are not in the capture.
struct loss_info {
  std::uint64_t overflowed = 0;  ///< Did not fit their ring.
  std::uint64_t no_ring = 0;     ///< Ran in a warp that found every ring taken.
  bool exact = true;             ///< False once a counter may have wrapped; the counts are then lower bounds.
  /// The values of `bytes` and `regions_per_warp` that would have kept everything; zero if the option need not change.
  std::uint64_t needed_bytes = 0;
  std::uint64_t needed_regions_per_warp = 0;

  [[nodiscard]] std::uint64_t total() const noexcept { return overflowed + no_ring; }
};

struct device_info {
  int id = cpu_device;
  std::string name;
  int sm_count = 0;
  clock_model model = clock_model::measured;  ///< The model used; nominal if no fit was possible.
  double nominal_hz = 0;                      ///< `cudaDevAttrClockRate`. A CPU's "cycle" is one nanosecond.
  double measured_hz = 0;                     ///< The mean while warps recorded; zero if it could not be measured.
  double timer_step_ns = 0;                   ///< The resolution of `%globaltimer`, or of the CPU's clock.
  double fit_error_ns = 0;                    ///< The estimated worst error of a time against others of this device.
  double host_error_ns = 0;                   ///< Bounds the error of this device's times against the CPU's.
  double empty_region_cycles = 0;             ///< What a region with nothing in it reads. Never subtracted.
  double probe_cycles = 0;                    ///< What one region adds to a lone warp, on the fast path.
  double bare_probe_cycles = 0;               ///< The same for a region with no cursor in scope.
  loss_info losses;

  /// Returns whether the chip ran more than 3% under its nominal rate.
  [[nodiscard]] bool throttled() const noexcept { return measured_hz > 0 && measured_hz < 0.97 * nominal_hz; }
};

/// How long the warps of one role lived, as far as their regions were kept. A region's share is a fraction of this
/// time.
struct role_time {
  std::uint16_t role = 0;  ///< Index into `capture_info::roles`.
  std::uint64_t warps = 0;
  double lifetime_ns = 0;  ///< Summed over those warps.
};

/// One run of a kernel. On the CPU, a launch is what the threads recorded in one `measure`, or outside all measures.
struct launch_info {
  std::uint32_t id = 0;  ///< The samples' `launch`. Unique over all collects of one profiler.
  int device = cpu_device;
  std::string kernel;                    ///< The function that holds its `TICTOC_KERNEL()`, or else its first region.
  std::optional<std::uint32_t> measure;  ///< The `id` of the `measure` that launched it.
  double start_ns = 0;
  double end_ns = 0;
  std::vector<role_time> roles;
};

/// One call of `measure` or `label`, or one replay of a graph that captured the call.
struct measure_info {
  std::uint32_t id = 0;  ///< Unique over all collects of one profiler.
  std::string label;
  int device = cpu_device;
  double start_ns = 0;  ///< When the stream, or the CPU thread, entered it.
  double end_ns = 0;
  std::optional<double> event_ns;  ///< Between its two cudaEvents.
  std::optional<double> span_ns;   ///< From its launches' first start to their last end; empty if none was kept.
};

/// Something that the reader must know in order to trust the numbers.
struct note {
  std::string code;  ///< Stable, for scripts: `nominal_fallback`, `other_lanes`, ...
  std::string text;
};

/// A name for one value of a region, or of every region if `region` is empty.
struct value_name {
  std::string region;
  std::uint32_t value = 0;
  std::string name;
};

/// Which warps of a GPU record. A warp must pass every rule. CPU threads always record.
struct sampling {
  std::uint32_t one_block_in = 1;     ///< One block, drawn at random, of every this many.
  std::uint32_t one_launch_in = 1;    ///< One launch in this many, drawn at random.
  std::vector<std::uint32_t> blocks;  ///< Only these blocks, by linear index. Empty for all.
  std::vector<std::uint32_t> warps;   ///< Only these warps of a block. Empty for all.

  /// Returns how many samples each recorded sample stands for. Choosing `blocks` or `warps` does not change the weight.
  [[nodiscard]] double weight() const noexcept { return static_cast<double>(one_block_in) * one_launch_in; }
};

/// A warp that was still under its `TICTOC_KERNEL()` at a snapshot, or when its kernel crashed.
struct running_warp {
  int device = 0;
  std::uint32_t launch = 0;
  std::uint32_t block = 0;
  int warp = 0;
  int sm = 0;
  std::uint16_t role = 0;  ///< Index into `capture_info::roles`.
  /// Index into `capture_info::sites`: the innermost region that the warp is in, or else the last region that it
  /// closed. Empty if the warp has recorded nothing.
  std::optional<std::uint16_t> site;
  /// The warp is in that region. Only code compiled with `CUTICTOC_OPEN_REGIONS` can tell.
  bool inside = false;
  double for_ns = 0;  ///< Since the warp entered or closed that region; with no site, since the warp began.
};

struct capture_info {
  std::string host;
  std::int64_t pid = 0;
  std::optional<int> rank;
  std::optional<int> world_size;
  std::int64_t origin_steady_ns = 0;  ///< Time zero on `std::chrono::steady_clock`.
  std::int64_t origin_unix_ns = 0;    ///< The same moment on `std::chrono::system_clock`.
  std::vector<std::string> regions;
  std::vector<std::string> roles{""};  ///< Role 0 is the unnamed one.
  std::vector<site_info> sites;
  std::vector<device_info> devices;
  std::vector<launch_info> launches;   ///< By rising id.
  std::vector<measure_info> measures;  ///< By rising id.
  std::vector<value_name> value_names;
  cutictoc::sampling sampling;
  std::vector<running_warp> running;  ///< By device, launch, block and warp.
  std::vector<note> notes;
};

}  // namespace cutictoc
