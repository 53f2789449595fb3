// What a region costs on the kernels of workloads.cuh, with default options and every warp recording.
// FlashInfer's profiler runs beside it if CUTICTOC_FLASHINFER_INCLUDE names the include folder of flashinfer-python.
#include <array>
#include <cstdint>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>

#include "tools/bench/rig.cuh"

struct peer_buffer {
  std::uint64_t* profiler_buffer;
};
#define PROBE_ARGUMENT peer_buffer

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
enum workload : std::uint8_t { lone_warp, full_chip, sgemm, triad, short_blocks, workloads };

struct recorder {
  const char* name;
  decltype(&plain::chain) chain;
  decltype(&plain::sgemm) sgemm;
  decltype(&plain::triad) triad;
  decltype(&plain::short_blocks) short_blocks;
  std::array<std::vector<double>, workloads> runs{};
};
#define RECORDER(name, space) \
  recorder { name, space::chain, space::sgemm, space::triad, space::short_blocks }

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
  CUTICTOC_CHECK(cudaGetLastError());
  CUTICTOC_CHECK(cudaEventRecord(on.stop.get()));
  CUTICTOC_CHECK(cudaDeviceSynchronize());
  float milliseconds = 0;
  CUTICTOC_CHECK(cudaEventElapsedTime(&milliseconds, on.start.get(), on.stop.get()));
  return which == lone_warp ? static_cast<double>(*on.cycles) / iterations : milliseconds;
}

/// Cycles added for the lone warp, and per cent for the rest.
double cost(const recorder& r, const recorder& none, int which) {
  const double own = rig::median(r.runs[which]);
  const double base = rig::median(none.runs[which]);
  return which == lone_warp ? own - base : (own / base - 1) * 100;
}

template <class Kernel>
cudaFuncAttributes attributes(Kernel kernel) {
  cudaFuncAttributes found{};
  CUTICTOC_CHECK(cudaFuncGetAttributes(&found, kernel));
  return found;
}

std::size_t local_bytes(const recorder& r) {
  return attributes(r.chain).localSizeBytes + attributes(r.sgemm).localSizeBytes + attributes(r.triad).localSizeBytes +
         attributes(r.short_blocks).localSizeBytes;
}

void run() {
  std::vector<recorder> all{RECORDER("none", plain), RECORDER("cutictoc", fast), RECORDER("cutictoc, bare path", bare)};
#ifdef FLASHINFER_ENABLE_PROFILER
  all.push_back(RECORDER("FlashInfer", peer));
#endif
  const buffers on;
  cutictoc::profiler profiler;
  for (int which = 0; which < workloads; ++which) {
    for (int i = 0; i < repeats; ++i) {  // In turn, so that a drifting clock treats all alike.
      for (recorder& r : all) {
        run_once(r, which, on);  // So that each pays for what it leaves in the cache, and not the next one.
        r.runs[which].push_back(run_once(r, which, on));
      }
    }
    if (profiler.collect().samples().empty()) throw std::runtime_error("nothing was recorded");
  }

  const recorder& none = all[0];
  std::printf("With no probe: %.1f cycles, %.3f ms, %.3f ms, %.3f ms, %.3f ms\n\n", rig::median(none.runs[0]),
              rig::median(none.runs[1]), rig::median(none.runs[2]), rig::median(none.runs[3]),
              rig::median(none.runs[4]));
  std::printf(
      "| Recorder | Lone warp | Full chip | SGEMM | Triad | Short blocks | SGEMM's registers | Local bytes |\n");
  std::printf("|---|---|---|---|---|---|---|---|\n");
  for (const recorder& r : all) {
    std::printf("| %s | %.1f cycles | %.1f%% | %.1f%% | %.1f%% | %.1f%% | %d | %zu |\n", r.name, cost(r, none, 0),
                cost(r, none, 1), cost(r, none, 2), cost(r, none, 3), cost(r, none, 4), attributes(r.sgemm).numRegs,
                local_bytes(r));
  }
  std::printf("\n");
  rig::print_heading();
  if (all.size() > 3) {
    rig::print_figure("Lone warp", cost(all[1], none, lone_warp) / cost(all[3], none, lone_warp), "of FlashInfer's",
                      0.55);
    rig::print_figure("Full chip", cost(all[1], none, full_chip) / cost(all[3], none, full_chip), "of FlashInfer's",
                      0.55);
  }
  rig::print_figure("SGEMM", cost(all[1], none, sgemm), "%", 2);
  rig::print_figure("Triad", cost(all[1], none, triad), "%", 2);
  rig::print_figure("Short blocks", cost(all[1], none, short_blocks), "%", 8);
  rig::print_figure("Bare path, lone warp", cost(all[2], none, lone_warp), "cycles", 500);
}

}  // namespace

int main() { return rig::run_benchmark(run); }
