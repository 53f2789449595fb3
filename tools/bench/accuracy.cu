// How true the times are, on an idle chip and while sustained GEMMs throttle it.
#include <functional>
#include <string>

#include "tests/gpu/clock_kernels.cuh"
#include "tools/bench/rig.cuh"
#include "tools/bench/throttler.cuh"

namespace {

using cutictoc::detail::make_stream;

/// `load(n)` queues n GEMMs, of about 1.5 ms each, in a stream of their own.
void measure_errors(cutictoc::profiler& profiler, const std::string& state, const std::function<void(int)>& load) {
  constexpr int blocks = 132;
  constexpr int most_regions = 100;
  constexpr int moments = 20;
  const auto stream = make_stream();
  const auto truth = cutictoc::detail::allocate_pinned<double>(std::size_t{blocks} * most_regions);
  const auto outer = cutictoc::detail::allocate_pinned<double>(std::size_t{blocks} * most_regions);
  const auto late = cutictoc::detail::allocate_pinned<double>(std::size_t{blocks} * moments);
  double first_pass_error = 0, warm_error = 0, unexplained = 0;
  double region_error = 0, span_error = 0, disagreement = 0, slowest_hz = 1e18, bound = 0;
  load(1000);
  CUTICTOC_CHECK(cudaDeviceSynchronize());
  for (int round = 0; round < 3; ++round) {
    for (const auto& [count, length] :
         {std::pair{10, 100'000ULL}, {100, 100'000ULL}, {10, 1'000'000ULL}, {2, 20'000'000ULL}}) {
      const int regions = count;
      const unsigned long long ns = length;
      load(100);
      CUTICTOC_CHECK(cudaDeviceSynchronize());
      load(60);
      clock_kernels::same_moments<<<blocks, 32, 0, stream.get()>>>(moments, late.get());
      profiler.measure("spin", stream.get(), [&] {
        clock_kernels::timed_regions<<<blocks, 32, 0, stream.get()>>>(truth.get(), regions, ns, outer.get());
      });
      const cutictoc::capture capture = profiler.collect();
      using clock_kernels::worst_region_error;
      region_error = std::max(region_error, worst_region_error(capture, truth.get(), outer.get(), regions));
      warm_error = std::max(warm_error, worst_region_error(capture, truth.get(), truth.get(), regions, 1));
      first_pass_error = std::max(first_pass_error, worst_region_error(capture, truth.get(), truth.get(), regions));
      disagreement = std::max(disagreement, clock_kernels::worst_disagreement_ns(capture));
      unexplained = std::max(unexplained, clock_kernels::worst_disagreement_ns(capture, late.get(), moments));
      slowest_hz = std::min(slowest_hz, capture.info().devices.at(0).measured_hz);
      bound = std::max(bound, capture.info().devices.at(0).fit_error_ns);

      // Alone on the chip, or its events would also time its wait for an SM.
      load(100);
      CUTICTOC_CHECK(cudaDeviceSynchronize());
      clock_kernels::same_moments<<<blocks, 32, 0, stream.get()>>>(2);
      profiler.measure("spin", stream.get(), [&] {
        clock_kernels::timed_regions<<<blocks, 32, 0, stream.get()>>>(truth.get(), regions, ns, outer.get());
      });
      const cutictoc::measure_info alone = profiler.collect().info().measures.at(0);
      span_error = std::max(span_error, std::fabs(alone.span_ns.value_or(0) / alone.event_ns.value_or(1) - 1));
    }
  }
  std::printf("%s: the slowest mean rate was %.0f MHz, and the largest stated error bound %.0f ns.\n\n", state.c_str(),
              slowest_hz / 1e6, bound);
  // In its first pass a warp can miss the instruction cache between a TIC and the reading beside it.
  std::printf("Against the inner readings alone, a region is at worst %.2f%% off, and %.2f%% after its first pass.\n\n",
              first_pass_error * 100, warm_error * 100);
  rig::print_heading();
  rig::print_figure("Regions of 100 µs and more against %globaltimer read on both sides of each end, worst",
                    region_error * 100, "%", 0.5);
  rig::print_figure("One moment seen from different SMs, worst", disagreement, "ns", 100);
  rig::print_figure("The same, less the warp's delay by its own reading after the mark", unexplained, "ns", 100);
  rig::print_figure("In-kernel span against cudaEvents, 1 ms and more, worst", span_error * 100, "%", 1);
  std::printf("\n");
}

void run() {
  cutictoc::profiler profiler;
  measure_errors(profiler, "Idle", [](int) {});
#if CUTICTOC_HAVE_CUBLAS
  const auto stream = make_stream();
  const rig::throttler gemms(stream.get());
  measure_errors(profiler, "Throttled", [&](int count) { gemms.queue(count); });
#endif
}

}  // namespace

int main() { return rig::run_benchmark(run); }
