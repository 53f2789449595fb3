// What timing costs: raw cudaEvents, each of our timers and an in-kernel region; and whether they agree.
// Prints Markdown tables. Exits with 1 on any CUDA error, and with 77 where there is no GPU.
#include <cuda_runtime.h>
#include <cutictoc/timer.h>

#include <cstdio>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <cutictoc/timers.hpp>
#include <functional>
#include <string>
#include <vector>

#include "host/timers/cuda_support.hpp"
#include "tools/bench/timer_cost/accuracy.cuh"
#include "tools/bench/timer_cost/rig.cuh"

namespace {

using cutictoc::detail::make_timer_event;
using cutictoc::detail::timer_resource;

constexpr int iterations = 10000;
constexpr int repeats = 5;
constexpr int burst = 100;  // Short enough that the host never waits for room in the stream.

__device__ float sink;

__global__ void empty() {}

__global__ void spin_in_region(std::uint64_t ns) {
  TICTOC_KERNEL();
  TIC(spin);
  wait_ns(ns);
  TOC(spin);
}

__device__ float dependent_fmas(float x) {
#pragma unroll
  for (int i = 0; i < 32; ++i) x = fmaf(x, 0.999F, 1.0F);
  return x;
}

__global__ void plain_loop(float x) {
#pragma unroll 1
  for (int i = 0; i < iterations; ++i) x = dependent_fmas(x);
  sink = x;
}

__global__ void timed_loop(float x) {
  TICTOC_KERNEL();
#pragma unroll 1
  for (int i = 0; i < iterations; ++i) {
    TIC(step);
    x = dependent_fmas(x);
    TOC(step);
  }
  sink = x;
}

void require(cutictoc_status status) {
  if (status != CUTICTOC_OK) throw std::runtime_error(cutictoc_last_error());
}

/// Microseconds an iteration, until the device has finished.
double loop_us(const std::vector<timer_resource<CUevent_st>>& events, int used, bool launch, int count) {
  const auto iteration = [&] {
    if (launch) empty<<<1, 1, 0, stream>>>();
    for (int i = 0; i < used; ++i) CUTICTOC_CHECK(cudaEventRecord(events[i].get(), stream));
  };
  return host_us(1,
                 [&] {
                   host_us(count, iteration);
                   drain();
                 }) /
         count;
}

void event_records() {
  constexpr int most_events = 4;
  std::printf(
      "Microseconds for one event record, over %d iterations and until the device has finished: median (range) of %d "
      "runs. The column for no event is the whole iteration, and is taken off the others.\n\n"
      "| Event | Empty kernel | No event | 1 event | 2 events | 3 events | 4 events |\n|---|---|---|---|---|---|---|\n",
      iterations, repeats);
  const std::pair<const char*, unsigned> kinds[] = {{"default", cudaEventDefault},
                                                    {"blocking sync", cudaEventBlockingSync},
                                                    {"timing disabled", cudaEventDisableTiming}};
  for (const auto& [name, flags] : kinds) {
    std::vector<timer_resource<CUevent_st>> events(most_events);
    for (auto& event : events) event = make_timer_event(0, flags);
    for (const bool launch : {false, true}) {
      loop_us(events, most_events, launch, iterations / 10);
      std::vector<spread> costs(most_events + 1);
      for (int run = 0; run < repeats; ++run) {
        const double base = loop_us(events, 0, launch, iterations);
        costs[0].add(base);
        for (int n = 1; n <= most_events; ++n) costs[n].add((loop_us(events, n, launch, iterations) - base) / n);
      }
      std::printf("| %s | %s |", name, launch ? "yes" : "no");
      for (const spread& cost : costs) cost.print();
      std::puts("");
    }
  }
}

struct contender {
  const char* name;
  action pair;
  action read = [] {};
  spread in_bursts{};
  spread sustained{};

  void run() {
    spread bursts;
    for (int i = 0; i < iterations / burst; ++i) {
      bursts.add(host_us(burst, pair));
      drain();
      read();
    }
    in_bursts.add(bursts.median());
    sustained.add(host_us(iterations, pair));
    drain();
    read();
  }
};

void gpu_timers() {
  const auto first = make_timer_event(0, cudaEventDefault);
  const auto second = make_timer_event(0, cudaEventDefault);
  cutictoc::event_timer timer(stream);
  cutictoc::stream_clock frames(1024, stream);
  cutictoc::device_timer device(0);
  cutictoc::named_timers named;
  CUTICTOC_TIMER_DECLARE(c);
  require(CUTICTOC_TIMER_CREATE(c));
  double c_ms = 0;

  // clang-format off
  std::vector<contender> all{
      {"two `cudaEventRecord`", [&] { cudaEventRecord(first.get(), stream); cudaEventRecord(second.get(), stream); }},
      {"`event_timer`", [&] { timer.start(); timer.stop(); }, [&] { static_cast<void>(timer.total()); }},
      {"two empty launches", [] { empty<<<1, 1, 0, stream>>>(); empty<<<1, 1, 0, stream>>>(); }},
      {"`stream_clock`", [&] { frames.tic(); frames.toc(); }},
      {"`named_timers`, CUDA stream", [&] { named.start("gpu", stream); named.stop("gpu", stream); },
       [&] { static_cast<void>(named.total("gpu")); }},
      {"`device_timer`, one GPU", [&] { device.start(); device.stop(); }},
      {"C timer", [&] { require(CUTICTOC_TIMER_START(c, stream)); require(CUTICTOC_TIMER_STOP(c)); },
       [&] { require(CUTICTOC_TIMER_DURATION_MS(c, &c_ms)); }},
      {"one `cudaEventElapsedTime`, for comparison",
       [&] { float ms = 0; CUTICTOC_CHECK(cudaEventElapsedTime(&ms, first.get(), second.get())); }},
      {"one `cudaStreamIsCapturing`, for comparison", [] { cutictoc::detail::is_capturing(stream, "timing"); }},
  };
  // clang-format on
  for (contender& each : all) {
    host_us(iterations, each.pair);
    drain();
    each.read();
  }
  for (int run = 0; run < repeats; ++run) {
    for (contender& each : all) each.run();
  }
  CUTICTOC_TIMER_DESTROY(c);

  std::printf(
      "\nHost microseconds for one start and stop: in bursts of %d that are read in between, and %d in a row with no "
      "read.\n\n| Timer | In bursts | In a row |\n|---|---|---|\n",
      burst, iterations);
  for (const contender& each : all) {
    std::printf("| %s |", each.name);
    each.in_bursts.print();
    each.sustained.print();
    std::puts("");
  }
  for (const int ours : {1, 3}) {
    const contender& raw = all[ours - 1];
    const std::string what = std::string(all[ours].name) + " against " + raw.name;
    targets.push_back({what + ", in bursts", all[ours].in_bursts.median() / raw.in_bursts.median(), 1.1, " times"});
    targets.push_back({what + ", in a row", all[ours].sustained.median() / raw.sustained.median(), 1.1, " times"});
  }
}

template <class F>
double print_ns(const char* name, F f) {
  constexpr int calls = 1000000;
  host_us(calls, f);
  spread ns;
  for (int run = 0; run < repeats; ++run) ns.add(1e3 * host_us(calls, f));
  std::printf("| %s |", name);
  ns.print(1);
  std::puts("");
  return ns.median();
}

void cpu_timers() {
  std::puts("\nNanoseconds for one start and stop.\n\n| Timer | Cost |\n|---|---|");
  cutictoc::named_timers named;
  cutictoc::device_timer device(cutictoc::cpu_device);
  const auto pair = [&] {
    named.start("simulate");
    named.stop("simulate");
  };
  print_ns("two reads of `steady_clock`", [] { host_us(1, [] {}); });
  targets.push_back({"named CPU timer", print_ns("`named_timers`, CPU", pair), 150, " ns"});
  named.disable();
  targets.push_back({"named timer, disabled", print_ns("`named_timers`, disabled", pair), 5, " ns"});
  print_ns("`device_timer`, CPU", [&] {
    device.start();
    device.stop();
  });
}

/// Adds its row to the table of `cpu_timers`.
void in_kernel_region() {
  cutictoc::profiler profiler;
  cutictoc::event_timer timer(stream);
  const auto kernel_ns = [&](void (*kernel)(float)) {
    spin<<<1, 1, 0, stream>>>(100000);
    timer.start();
    kernel<<<1, 32, 0, stream>>>(1);
    timer.stop();
    return timer.last().count() * 1e9;
  };
  kernel_ns(plain_loop);
  kernel_ns(timed_loop);
  spread ns;
  for (int run = 0; run < repeats; ++run) ns.add((kernel_ns(timed_loop) - kernel_ns(plain_loop)) / iterations);
  if (profiler.collect().samples("step").empty()) throw std::runtime_error("the in-kernel region recorded nothing");
  std::printf("| `TIC` and `TOC` in a kernel, added to a lone warp's loop |");
  ns.print(1);
  std::puts("");
}

/// Each timer is alone around its own launches: nested, the outer ones would also time the inner ones.
void one_interval() {
  constexpr std::uint64_t interval_ns = 1000000;
  std::puts(
      "\nOne interval, a kernel that waits 1,000 microseconds, as each timer reads it.\n\n"
      "| Timer | Microseconds |\n|---|---|");
  cutictoc::profiler profiler;
  const auto work = [] { spin_in_region<<<1, 32, 0, stream>>>(interval_ns); };
  const auto row = [&](const char* name, const action& start, const action& stop, const std::function<double()>& read) {
    spread us;
    for (int run = -1; run < 2 * repeats + 1; ++run) {
      spin<<<1, 1, 0, stream>>>(200000);
      start();
      work();
      stop();
      const double seconds = read();
      if (run >= 0) us.add(seconds * 1e6);
      drain();
    }
    std::printf("| %s |", name);
    us.print();
    std::puts("");
  };
  cutictoc::event_timer timer(stream);
  cutictoc::stream_clock frames(1, stream);
  cutictoc::device_timer device(0);
  cutictoc::named_timers named;
  CUTICTOC_TIMER_DECLARE(c);
  require(CUTICTOC_TIMER_CREATE(c));

  // clang-format off
  row("`TIC` and `TOC` in the kernel", [] {}, [] {},
      [&] { return profiler.collect().statistics({}).at(0).duration.mean_ns / 1e9; });
  row("`stream_clock`", [&] { frames.tic(); }, [&] { frames.toc(); },
      [&] { return frames.fetch().frames.at(0).duration.count(); });
  row("`event_timer`", [&] { timer.start(); }, [&] { timer.stop(); }, [&] { return timer.last().count(); });
  row("`named_timers`, CUDA stream", [&] { named.start("gpu", stream); }, [&] { named.stop("gpu", stream); },
      [&] { return named.last("gpu").count(); });
  row("C timer", [&] { require(CUTICTOC_TIMER_START(c, stream)); }, [&] { require(CUTICTOC_TIMER_STOP(c)); },
      [&] { double ms = 0; require(CUTICTOC_TIMER_DURATION_MS(c, &ms)); return ms / 1e3; });
  row("`device_timer`, one GPU", [&] { device.start(); }, [&] { device.stop(); },
      [&] { return device.elapsed().count(); });
  row("`named_timers`, CPU, synchronised before and after", [&] { drain(); named.start("cpu"); },
      [&] { drain(); named.stop("cpu"); }, [&] { return named.last("cpu").count(); });
  row("`named_timers`, CPU, not synchronised: only the launch", [&] { named.start("cpu"); },
      [&] { named.stop("cpu"); }, [&] { return named.last("cpu").count(); });
  // clang-format on
  CUTICTOC_TIMER_DESTROY(c);
}

}  // namespace

int main() try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaDeviceProp gpu{};
  if (cudaGetDeviceProperties(&gpu, 0) != cudaSuccess) {
    std::puts("No GPU: only the CPU's timers are measured.");
    cpu_timers();
    print_targets();
    return 77;
  }
  CUTICTOC_CHECK(cudaStreamCreate(&stream));
  std::printf("%s, CUDA %d.%d\n\n", gpu.name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  event_records();
  gpu_timers();
  accuracy();
  cpu_timers();
  in_kernel_region();
  one_interval();
  print_targets();
  return 0;
} catch (const std::exception& error) {
  print_targets();
  std::fprintf(stderr, "timer_cost FAILED: %s\n", error.what());
  return 1;
}
