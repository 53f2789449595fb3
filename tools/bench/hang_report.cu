// How soon a hung kernel is reported, and what CUTICTOC_OPEN_REGIONS costs.
#define CUTICTOC_OPEN_REGIONS
#include <chrono>
#include <thread>

#include "tools/bench/slowdown.cuh"

namespace {

using namespace std::chrono_literals;
using clock_type = std::chrono::steady_clock;

/// Fills every warp slot and its ring, and then waits, for ten seconds at most.
__global__ void __launch_bounds__(256) hangs(const volatile int* released) {
  TICTOC_KERNEL();
  for (int i = 0; i < 1000; ++i) {
    TIC(work);
    TOC(work);
  }
  TIC(wait);
  for (int i = 0; threadIdx.x == 0 && i < 10'000 && (i % 50 != 49 || *released == 0); ++i) __nanosleep(1'000'000);
  __syncthreads();
  TOC(wait, cutictoc::tie());
}

double seconds_since(clock_type::time_point start) {
  return std::chrono::duration<double>(clock_type::now() - start).count();
}

void run() {
  const rig::slowdown kernels;
  cutictoc::profiler_options options;
  options.watchdog = {200ms, std::filesystem::temp_directory_path() / "cutictoc_hang_report.arrows"};
  const std::filesystem::path& path = options.watchdog->path;
  std::filesystem::remove(path);
  cutictoc::profiler profiler(options);
  rig::slowdown::print_heading();
  kernels.print_row("CUTICTOC_OPEN_REGIONS", 11);

  const auto released = cutictoc::detail::allocate_pinned<int>(1);
  *released = 0;
  const clock_type::time_point launched = clock_type::now();
  hangs<<<1056, 256>>>(released.get());
  std::thread program([&] {
    float4 result{};
    cudaMemcpy(&result, kernels.output(), sizeof result, cudaMemcpyDeviceToHost);
  });
  while (!std::filesystem::remove(path) && seconds_since(launched) < 5) std::this_thread::sleep_for(1ms);
  const double saved = seconds_since(launched + options.watchdog->limit);
  const clock_type::time_point asked = clock_type::now();
  const std::string report = profiler.snapshot(500'000).summary().to_string();
  const double reported = seconds_since(asked);
  const std::size_t all = profiler.snapshot().samples().size();
  const double whole = seconds_since(asked) - reported;
  *released = 1;
  program.join();

  std::printf("\n%s\nA snapshot of all %zu regions took %.2f s.\n\n", report.c_str(), all, whole);
  rig::print_heading();
  rig::print_figure("From the watchdog's limit to its file", saved, "s", 1);
  rig::print_figure("snapshot(500'000) and its summary", reported, "s", 1);
}

}  // namespace

int main() { return rig::run_benchmark(run); }
