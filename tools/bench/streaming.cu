// Long runs, streamed with default options.
//
//   streaming launches SECONDS REGIONS [FILE]  back-to-back triads with that many regions a warp, 20 million a second
//   streaming persistent SECONDS [FILE]        one kernel that fills every SM, and runs a frame at 10 kHz
//   streaming forever FILE                     small launches, until it is killed
#include <unistd.h>

#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <fstream>

#include "host/cuda/collector.hpp"
#include "host/profiler/streamer.hpp"
#include "tests/gpu/clock_kernels.cuh"
#include "tools/bench/rig.cuh"

namespace {

using namespace cutictoc::detail;
using clock_kernels::timer_ns;

constexpr int threads = 256;
constexpr unsigned frame_ns = 100'000;
constexpr unsigned recording_warps = 2;

__global__ void __launch_bounds__(threads)
    triad(const float4* a, const float4* b, float4* c, int passes, int each_pass) {
  TICTOC_KERNEL();
  for (int pass = 0; pass < passes; ++pass) {
    std::size_t at = std::size_t{blockIdx.x} * threads + threadIdx.x;
    TIC(chunk);
    for (int i = 0; i < each_pass; ++i, at += std::size_t{gridDim.x} * threads)
      c[at] = make_float4(a[at].x + 2 * b[at].x, a[at].y + 2 * b[at].y, a[at].z + 2 * b[at].z, a[at].w + 2 * b[at].w);
    TOC(chunk);
  }
}

/// The value of `work` is what the timer says that it took, and that of `frame` its number.
__global__ void __launch_bounds__(1024, 2) control_loop(unsigned frames) {
  TICTOC_KERNEL_IF(threadIdx.x < 32 * recording_warps);
  const u64 first = timer_ns();
  for (unsigned frame = 0; frame < frames; ++frame) {
    const u64 begin = first + u64{frame} * frame_ns;
    TIC(frame);
    TIC(work);
    const u64 before = timer_ns();
    u64 after = before;
    while (after < before + frame_ns * 8 / 10) {
      __nanosleep(2000);
      after = timer_ns();
    }
    TOC(work, cutictoc::value(after - before));
    while (timer_ns() < begin + frame_ns) __nanosleep(500);
    TOC(frame, cutictoc::value(frame));
  }
}

double seconds_since(u64 start_ns) { return static_cast<double>(steady_ns() - start_ns) * 1e-9; }

double resident_mib() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return static_cast<double>(pages) * getpagesize() / (1 << 20);
}

cutictoc::profiler_options streamed_to(const char* path) {
  cutictoc::profiler_options options;
  options.streaming = {path};
  return options;
}

/// Counts the stream's rows and losses, and notes the process's memory in each quarter of the run.
struct tally {
  explicit tally(double seconds, const std::function<void(const capture_data&)>& also = nullptr) {
    hooks.on_streamed_part = [this, seconds, also, start = steady_ns()](const capture_data& part) {
      kept += part.samples.view.size;
      for (const cutictoc::device_info& device : part.info.devices)
        missed += device.losses.total() + (device.losses.exact ? 0 : 1);
      double& most = peak_mib.at(std::min(3, static_cast<int>(4 * seconds_since(start) / seconds)));
      most = std::max(most, resident_mib());
      if (also) also(part);
    };
  }
  tally(const tally&) = delete;
  tally& operator=(const tally&) = delete;

  void print(double ran, double seconds, std::clock_t cpu_start) const {
    std::printf("%.0f regions in %.1f s: %.2f million a second, on %.1f CPU cores\n", ran, seconds,
                ran / seconds * 1e-6, static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / seconds);
    std::printf("Peak resident memory in each quarter: %.0f, %.0f, %.0f, %.0f MiB\n\n", peak_mib[0], peak_mib[1],
                peak_mib[2], peak_mib[3]);
    rig::print_heading();
    rig::print_figure("Reported as missed", static_cast<double>(missed), "regions", 0);
    rig::print_figure("Ran, and not in the stream", std::fabs(ran - static_cast<double>(kept)), "regions", 0);
  }

  profiler_hooks hooks;
  u64 kept = 0, missed = 0;
  std::array<double, 4> peak_mib{};
};

void launches(double seconds, int passes, const char* path) {
  CUTICTOC_CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));  // So that the CPU time is the profiler's.
  const int blocks = 8 * describe_cuda_device(0).sm_count;
  constexpr int each_pass = 92;  // An H100 then takes 0.41 ms a region.
  const std::size_t floats = std::size_t{4} * blocks * threads * each_pass;
  const auto a = rig::random_values<float>(floats), b = rig::random_values<float>(floats),
             c = rig::random_values<float>(floats);
  const owned_stream stream = make_stream();
  /// Launches a second.
  const auto run_for = [&](cutictoc::profiler& profiler, double limit, int& count) {
    const u64 start = steady_ns();
    for (count = 0; seconds_since(start) < limit;) {
      for (int i = 0; i < 500 / passes + 1; ++i, ++count) {
        profiler.measure("triad", stream.get(), [&] {
          triad<<<blocks, threads, 0, stream.get()>>>(reinterpret_cast<float4*>(a.get()),
                                                      reinterpret_cast<float4*>(b.get()),
                                                      reinterpret_cast<float4*>(c.get()), passes, each_pass);
        });
      }
      CUTICTOC_CHECK(cudaStreamSynchronize(stream.get()));
    }
    return count / seconds_since(start);
  };
  int count = 0;
  double alone = 0;
  {
    cutictoc::profiler profiler;
    run_for(profiler, 0.2, count);
    alone = run_for(profiler, std::min(seconds / 3, 3.0), count);
  }
  const tally counted(seconds);
  cutictoc::profiler profiler(streamed_to(path), counted.hooks);
  const std::clock_t cpu_start = std::clock();
  const double streamed = run_for(profiler, seconds, count);
  profiler.close();
  counted.print(static_cast<double>(count) * blocks * threads / 32 * passes, count / streamed, cpu_start);
  rig::print_figure("Slower than with recording alone", (alone / streamed - 1) * 100, "%", 3);
}

void persistent(double seconds, const char* path) {
  const int blocks = 2 * describe_cuda_device(0).sm_count;
  const auto frames = static_cast<unsigned>(seconds * 1e9 / frame_ns);
  std::vector<i64> next(std::size_t{recording_warps} * blocks);
  double out_of_order = 0, worst = 0;
  const tally counted(seconds, [&](const capture_data& part) {
    const columns& rows = part.samples.view;
    for (std::size_t i = 0; i < rows.size; ++i) {
      if (part.info.regions[rows.region[i]] == "work") {
        worst = std::max(worst, std::fabs(rows.duration_ns[i] / rows.value[i] - 1));
        continue;
      }
      const i64 expected = next[rows.block[i] * recording_warps + rows.warp[i]]++;
      out_of_order += rows.value[i] != expected || rows.iteration[i] != expected || rows.launch[i] != 0 ? 1 : 0;
    }
  });
  cutictoc::profiler profiler(streamed_to(path), counted.hooks);
  const std::clock_t cpu_start = std::clock();
  profiler.label("loop", nullptr, [&] { control_loop<<<blocks, 1024>>>(frames); });
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  profiler.close();
  counted.print(2.0 * frames * static_cast<double>(next.size()), seconds, cpu_start);
  rig::print_figure("Frames out of order, or misnumbered", out_of_order, "frames", 0);
  rig::print_figure("Worst duration against the timer", worst * 100, "%", 0.5);
}

[[noreturn]] void forever(const char* path) {
  cutictoc::profiler_options options = streamed_to(path);
  options.bytes = 16 << 20;
  options.regions_per_warp = 500;
  cutictoc::profiler profiler(options);
  for (;;) {
    profiler.measure("triad", [] { triad<<<16, threads>>>(nullptr, nullptr, nullptr, 5, 0); });
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return rig::run_benchmark([&] {
    const std::string mode = argc > 2 ? argv[1] : "";
    const auto path_at = [&](int i) { return argc > i ? argv[i] : ""; };
    if (mode == "launches" && argc > 3) return launches(std::stod(argv[2]), std::stoi(argv[3]), path_at(4));
    if (mode == "persistent") return persistent(std::stod(argv[2]), path_at(3));
    if (mode == "forever") forever(argv[2]);
    throw std::runtime_error(
        "usage: streaming launches SECONDS REGIONS [FILE] | persistent SECONDS [FILE] | forever FILE");
  });
}
