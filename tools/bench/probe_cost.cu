// What a region costs on the kernels of workloads.cuh, with default options.
// FlashInfer's profiler runs beside it if CUTICTOC_FLASHINFER_INCLUDE names the include folder of flashinfer-python.
#include <array>
#include <cstdint>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>

#include "tools/bench/probe_cost/recorder.hpp"
#include "tools/bench/rig.cuh"

namespace plain {
#define PROBE_BEGIN() (void)0
#define PROBE_TIC(name) (void)0
#define PROBE_TOC(name) (void)0
#include "tools/bench/workloads.cuh"
}  // namespace plain

namespace fast {
#define PROBE_BEGIN() TICTOC_KERNEL()
#define PROBE_TIC TIC
#define PROBE_TOC TOC
#include "tools/bench/workloads.cuh"
}  // namespace fast

namespace bare {
#define PROBE_BEGIN() (void)0
#define PROBE_TIC TIC
#define PROBE_TOC TOC
#include "tools/bench/workloads.cuh"
}  // namespace bare

// As if the regions stood in a helper function, to which the kernel does not pass its cursor.
namespace helper {
#define PROBE_BEGIN() TICTOC_KERNEL()
#define PROBE_TIC TIC
#define PROBE_TOC(name) \
  do {                  \
    TICTOC_BARE();      \
    TOC(name);          \
  } while (false)
#include "tools/bench/workloads.cuh"
}  // namespace helper

#if __has_include(<flashinfer/profiler.cuh>)
#define FLASHINFER_ENABLE_PROFILER
#include <flashinfer/profiler.cuh>
namespace peer {
using namespace flashinfer;
enum class event : std::uint8_t { load, math };
struct closure {
  PROFILER_CLOSURE_PARAMS_DECL
};
#define PROBE_BEGIN() \
  closure own;        \
  PROFILER_INIT(probe, 0, own, threadIdx.x / 32, blockDim.x / 32, threadIdx.x % 32 == 0)
#define PROBE_TIC(name) PROFILER_EVENT_START(own, event::name)
#define PROBE_TOC(name) PROFILER_EVENT_END(own, event::name)
#include "tools/bench/workloads.cuh"
}  // namespace peer
#endif

namespace {

constexpr int iterations = 1000;
constexpr int repeats = 31;
constexpr int short_launches = 10;
enum workload : std::uint8_t {
  lone_warp,
  full_chip,
  sgemm,
  triad,
  short_blocks,
  transpose,
  tree_sum,
  row_dot,
  workloads
};

/// For each workload, cycles for the lone warp and per cent for the rest.
using costs = std::array<double, workloads>;

struct buffers {
  cutictoc::detail::device_memory<float> a = rig::random_values<float>(1 << 28);
  cutictoc::detail::device_memory<float> b = rig::random_values<float>(1 << 28);
  cutictoc::detail::device_memory<float> c = rig::random_values<float>(1 << 28);
  cutictoc::detail::device_memory<std::uint64_t> peer =
      cutictoc::detail::allocate_device<std::uint64_t>(1 << 25, "for the peer");
  cutictoc::detail::pinned_memory<long long> cycles = cutictoc::detail::allocate_pinned<long long>(1);
  cutictoc::detail::owned_event start = cutictoc::detail::make_event();
  cutictoc::detail::owned_event stop = cutictoc::detail::make_event();
};

/// Cycles an iteration for the lone warp, and milliseconds for the rest.
double run_once(const recorder& r, int which, const buffers& on) {
  const auto* a = reinterpret_cast<const float4*>(on.a.get());
  const auto* b = reinterpret_cast<const float4*>(on.b.get());
  auto* c = reinterpret_cast<float4*>(on.c.get());
  const peer_buffer peer{on.peer.get()};
  plain::chain<<<1, 32>>>(on.c.get(), on.cycles.get(), 500, 0.5F,
                          peer);  // Keeps the launch's own delay out of the events.
  CUTICTOC_CHECK(cudaEventRecord(on.start.get()));
  if (which == lone_warp) r.chain<<<1, 32>>>(on.c.get(), on.cycles.get(), iterations, 0.5F, peer);
  if (which == full_chip) r.chain<<<1056, 256>>>(on.c.get(), on.cycles.get(), iterations, 0.5F, peer);
  if (which == sgemm) r.sgemm<<<1024, 256>>>(on.a.get(), on.b.get(), on.c.get(), 4096, peer);
  if (which == triad) r.triad<<<1056, 256>>>(a, b, c, 1 << 26, peer);
  if (which == short_blocks) r.short_blocks<<<1 << 18, 256>>>(a, c, peer);
  for (int i = 0; i < short_launches; ++i) {
    if (which == transpose) r.transpose<<<dim3(128, 128), dim3(32, 16)>>>(on.a.get(), on.c.get(), peer);
    if (which == tree_sum) r.tree_sum<<<1 << 14, 256>>>(on.a.get(), on.c.get(), peer);
    if (which == row_dot) r.row_dot<<<1 << 13, 128>>>(on.a.get(), on.c.get(), peer);
  }
  CUTICTOC_CHECK(cudaGetLastError());
  CUTICTOC_CHECK(cudaEventRecord(on.stop.get()));
  CUTICTOC_CHECK(cudaDeviceSynchronize());
  float milliseconds = 0;
  CUTICTOC_CHECK(cudaEventElapsedTime(&milliseconds, on.start.get(), on.stop.get()));
  return which == lone_warp ? static_cast<double>(*on.cycles) / iterations : milliseconds;
}

/// What each recorder after the first adds to that one. The first row has the first's own cycles and milliseconds.
template <class F>
std::vector<costs> compare(const std::vector<recorder>& all, const buffers& on, F after_each_workload) {
  std::vector<costs> rows(all.size());
  for (int which = 0; which < workloads; ++which) {
    std::vector<std::vector<double>> runs(all.size());
    for (int i = 0; i < repeats; ++i) {  // In turn, so that a drifting clock treats all alike.
      for (std::size_t r = 0; r < all.size(); ++r) {
        run_once(all[r], which, on);  // So that each pays for what it leaves in the cache, and not the next one.
        runs[r].push_back(run_once(all[r], which, on));
      }
    }
    const double base = rows[0][which] = rig::median(runs[0]);
    for (std::size_t r = 1; r < all.size(); ++r)
      rows[r][which] = which == lone_warp ? rig::median(runs[r]) - base : (rig::median(runs[r]) / base - 1) * 100;
    after_each_workload();
  }
  return rows;
}

/// The slowdown that the summary states for each workload, in per cent.
costs stated_effects(const recorder& r, const buffers& on, cutictoc::profiler& profiler) {
  costs row{};
  for (int which = 0; which < workloads; ++which) {
    run_once(r, which, on);
    (void)profiler.collect();
    run_once(r, which, on);
    row[which] = 100 * profiler.collect().summary().kernels().at(0).probe_effect.value_or(0);
  }
  return row;
}

double worst_short_warps(const costs& row) { return std::max({row[transpose], row[tree_sum], row[row_dot]}); }

template <class Kernel>
cudaFuncAttributes attributes(Kernel kernel) {
  cudaFuncAttributes found{};
  CUTICTOC_CHECK(cudaFuncGetAttributes(&found, kernel));
  return found;
}

std::size_t local_bytes(const recorder& r) {
  const auto sum = [](auto... kernels) { return (attributes(kernels).localSizeBytes + ...); };
  return sum(r.chain, r.sgemm, r.triad, r.short_blocks, r.transpose, r.tree_sum, r.row_dot);
}

void print_row(const char* name, const recorder& r, const costs& row) {
  std::printf("| %s | %.1f cycles", name, row[lone_warp]);
  for (int which = full_chip; which < workloads; ++which) std::printf(" | %.1f%%", row[which]);
  std::printf(" | %d | %zu |\n", attributes(r.row_dot).numRegs, local_bytes(r));
}

void run() {
  std::vector<recorder> all{RECORDER("none", plain), RECORDER("cutictoc", fast), RECORDER("cutictoc, no cursor", bare),
                            RECORDER("cutictoc, in a helper", helper), laps_with_totals_only()};
#ifdef FLASHINFER_ENABLE_PROFILER
  all.push_back(RECORDER("FlashInfer", peer));
#endif
  const buffers on;
  const costs idle = compare({all[0], all[1]}, on, [] {})[1];
  const auto with_profiler = [&](const std::vector<recorder>& chosen, const cutictoc::profiler_options& options) {
    cutictoc::profiler profiler(options);
    return compare(chosen, on, [&] {
      if (profiler.collect().samples().empty()) throw std::runtime_error("nothing was recorded");
    });
  };
  const std::vector<costs> rows = with_profiler(all, {});
  cutictoc::profiler_options every_warp;
  every_warp.sampling.one_block_in = 1;
  const costs undrawn = with_profiler({all[0], all[1]}, every_warp)[1];

  std::printf("With no probe: %.1f cycles", rows[0][lone_warp]);
  for (int which = full_chip; which < workloads; ++which)
    std::printf(", %.4f ms", rows[0][which] / (which < transpose ? 1 : short_launches));
  std::printf(
      "\n\n| Recorder | Lone warp | Full chip | SGEMM | Triad | Short blocks | Transpose | Tree sum | Row dot "
      "| Row dot's registers | Local bytes |\n|---|---|---|---|---|---|---|---|---|---|---|\n");
  for (std::size_t r = 1; r < all.size(); ++r) print_row(all[r].name, all[r], rows[r]);
  print_row("cutictoc, one_block_in = 1", all[1], undrawn);
  print_row("cutictoc, no profiler alive", all[1], idle);

  std::printf("\nThe slowdown that the summary states, in per cent. The lone warp's is in cycles above.\n\n");
  cutictoc::profiler profiler;
  for (std::size_t r = 1; r <= 4; ++r) {
    std::printf("| %s |", all[r].name);
    for (const double stated : stated_effects(all[r], on, profiler)) std::printf(" %.1f |", stated);
    std::printf("\n");
  }

  std::printf("\n");
  rig::print_heading();
  const costs &usual = rows[1], &no_cursor = rows[2], &laps = rows[4];
  rig::print_figure("Short warps, worst of three", worst_short_warps(usual), "%", 20);
  rig::print_figure("Short blocks", usual[short_blocks], "%", 3);
  if (all.size() > 5) {
    rig::print_figure("Lone warp", usual[lone_warp] / rows[5][lone_warp], "of FlashInfer's", 0.9);
    rig::print_figure("Full chip", usual[full_chip] / rows[5][full_chip], "of FlashInfer's", 0.9);
  }
  rig::print_figure("SGEMM", usual[sgemm], "%", 2);
  rig::print_figure("Triad", usual[triad], "%", 3);
  rig::print_figure("No cursor, lone warp", no_cursor[lone_warp], "cycles", 100);
  rig::print_figure("No cursor, SGEMM", no_cursor[sgemm], "%", 5);
  rig::print_figure("Laps with totals only, lone warp", laps[lone_warp], "cycles", 15);
  rig::print_figure("Laps with totals only, full chip", laps[full_chip], "%", 18);
  rig::print_figure("Laps with totals only, triad", laps[triad], "%", 0.7);
  rig::print_figure("Added to the row dot", attributes(all[1].row_dot).numRegs - attributes(all[0].row_dot).numRegs,
                    "registers", 6);
  rig::print_figure("No profiler alive, worst of three", worst_short_warps(idle), "%", 12);
}

}  // namespace

int main() { return rig::run_benchmark(run); }
