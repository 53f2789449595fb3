// What a capture knows besides its samples. Every `start_ns` and `end_ns` counts from the capture's origin.
#pragma once

#include <array>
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
  bool batched = false;  ///< Its probe was pasted into PTX, and records many passes at once.
};

/// Passes that ran and have no sample in the capture. The totals still count them.
struct loss_info {
  std::uint64_t overflowed = 0;  ///< Did not fit their ring.
  std::uint64_t no_ring = 0;     ///< Ran while a collect held the rings.
  bool exact = true;             ///< False if some passes may be uncounted; the counts are then lower bounds.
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
  double probe_cycles = 0;                    ///< What one region adds to a lone warp, under a cursor.
  double bare_probe_cycles = 0;               ///< The same for a region with no cursor in scope.
  loss_info losses;
  int compute_capability = 0;  ///< Such as 90 for sm_90; zero if unknown.

  /// Returns whether the chip ran more than 3% under its nominal rate.
  [[nodiscard]] bool throttled() const noexcept { return measured_hz > 0 && measured_hz < 0.97 * nominal_hz; }
};

/// How long the warps of one role lived, as far as their samples were kept. A share that comes from the samples is a
/// fraction of this time.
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
  /// Above 1 if the launch's warps were short enough for the automatic draw. Each sample then stands for this many.
  std::uint32_t one_block_in = 1;
  /// The next four are zero where they are unknown.
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t registers = 0;  ///< Of one thread.
  float occupancy = 0;          ///< The fraction of an SM's warp slots that the kernel can fill.
};

/// Every pass of the recording warps through one region, whether or not the rings kept its sample.
struct region_total {
  std::uint16_t region = 0;  ///< Index into `capture_info::regions`.
  bool is_mark = false;
  std::uint64_t count = 0;
  double total_ns = 0;
  double max_ns = 0;
  std::uint64_t lanes = 0;  ///< The lanes that took part, summed over the passes.
  /// The count and the time, scaled up to the blocks that the automatic draw left out. `capture_info::sampling` does
  /// not scale them.
  double estimated_count = 0;
  double estimated_total_ns = 0;
};

/// The totals of the warps that had one role in one kernel, over all launches.
struct kernel_total {
  int device = cpu_device;
  std::optional<int> rank;  ///< Set only in a merge of several ranks.
  std::string kernel;       ///< The function that holds the `TICTOC_KERNEL()`. Empty for regions that ran under none.
  std::uint16_t role = 0;   ///< Index into `capture_info::roles`.
  std::uint64_t warps = 0;  ///< Those that recorded and have ended.
  /// Summed over those warps, and scaled as `region_total::estimated_total_ns` is.
  double estimated_lifetime_ns = 0;
  std::vector<region_total> regions;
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
  std::string code;  ///< Stable, for scripts: `nominal_fallback`, `totals_full`, ...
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
  /// One block, drawn at random, of each run of this many. 1 keeps every block. 0 is the automatic draw: every warp
  /// records, except in a launch of many short warps, which then states its own `launch_info::one_block_in`.
  std::uint32_t one_block_in = 0;
  std::uint32_t one_launch_in = 1;    ///< One launch in this many, drawn at random.
  std::vector<std::uint32_t> blocks;  ///< Only these blocks, by linear index. Empty for all.
  std::vector<std::uint32_t> warps;   ///< Only these warps of a block. Empty for all.

  /// Returns how many samples each recorded sample stands for. Choosing `blocks` or `warps` does not change the weight.
  [[nodiscard]] double weight() const noexcept { return (one_block_in == 0 ? 1.0 : one_block_in) * one_launch_in; }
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
  double for_ns = 0;     ///< Since the warp entered or closed that region; with no site, since the warp began.
  bool batched = false;  ///< Its latest passes wait in a batch, so it has no `site`.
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
  /// Empty in captures of timers, in those that 0.1.0 saved, and where samples have been filtered out.
  std::vector<kernel_total> totals;
};

}  // namespace cutictoc
