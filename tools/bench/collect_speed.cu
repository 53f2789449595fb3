// How long a collect and a save take, and what memory they need. Usage: collect_speed [FOLDER_ON_A_RAM_DISK]
#include <unistd.h>

#include <chrono>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <fstream>

#include "host/profiler/profiler_hooks.hpp"
#include "tools/bench/rig.cuh"

namespace {

__global__ void two_regions(float* out, int iterations) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  for (int i = 0; i < iterations; ++i) {
    TIC(first, cutictoc::tie(x));
    for (int k = 0; k < 16; ++k) x = x * x + 0.25F;
    TOC(first, cutictoc::tie(x));
    TIC(second, cutictoc::tie(x));
    for (int k = 0; k < 48; ++k) x = x * x + 0.25F;
    TOC(second, cutictoc::tie(x));
  }
  out[threadIdx.x] = x;
}

template <class F>
double milliseconds(F f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double free_device_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  CUTICTOC_CHECK(cudaMemGetInfo(&available, &total));
  return static_cast<double>(available);
}

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void run(const std::filesystem::path& folder) {
  const auto out = rig::random_values<float>(256);
  {
    const cutictoc::profiler loads_the_kernels;
  }
  std::vector<double> on_gpu, whole, saves, small, medium;
  cutictoc::detail::profiler_hooks hooks;
  hooks.collect.reduced_on_gpu = [&](double seconds) { on_gpu.push_back(seconds * 1e3); };
  const double free_before = free_device_bytes();
  cutictoc::profiler profiler({}, hooks);
  const double device_bytes = free_before - free_device_bytes();

  double regions = 0;
  double host_bytes = 0;
  for (int i = 0; i < 9; ++i) {
    two_regions<<<1056, 256>>>(out.get(), 500);
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    const double resident_before = resident_bytes();
    std::optional<cutictoc::capture> capture;
    whole.push_back(milliseconds([&] { capture = profiler.collect(); }));
    host_bytes = resident_bytes() - resident_before;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the timed lambda has set it.
    regions = static_cast<double>(capture->samples().size());
    saves.push_back(milliseconds([&] { capture->save(folder / "collect_speed.arrows"); }));
    std::filesystem::remove(folder / "collect_speed.arrows");
  }
  const double decode = rig::median(on_gpu);
  for (int i = 0; i < 101; ++i) {
    profiler.measure("small", [&] { two_regions<<<4, 256>>>(out.get(), 8); });
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    small.push_back(milliseconds([&] { (void)profiler.collect().summary(); }));
    profiler.measure("medium", [&] { two_regions<<<132, 256>>>(out.get(), 8); });
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    medium.push_back(milliseconds([&] { (void)profiler.collect().summary(); }));
  }

  std::printf("%.0f regions. The first collect took %.1f ms, %.1f of them on the GPU.\n", regions, whole[0], on_gpu[0]);
  std::printf("A collect of 16,896 regions takes %.2f ms.\n\n", rig::median(medium));
  rig::print_heading();
  rig::print_figure("Decode, fit and summarise on the GPU", decode, "ms", 20);
  rig::print_figure("collect(), with all samples on the host", rig::median(whole), "ms", 100);
  rig::print_figure("collect() and summary() after a launch of 512 regions", rig::median(small), "ms", 2);
  rig::print_figure("save", rig::median(saves) * 1e6 / regions, "ns a region", 40);
  rig::print_figure("Device memory held", device_bytes / (1 << 20), "MiB", 256);
  rig::print_figure("Host memory", host_bytes / regions, "bytes a region", 100);
}

}  // namespace

int main(int argc, char** argv) {
  return rig::run_benchmark([&] { run(argc > 1 ? argv[1] : "/dev/shm"); });
}
