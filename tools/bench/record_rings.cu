// Records the raw rings that tests/host/recorded_rings_test.cpp decodes. Usage: record_rings FOLDER
#include <cstring>

#include "host/profiler/profiler_hooks.hpp"
#include "tests/gpu/clock_kernels.cuh"
#include "tests/support/raw_file.hpp"
#include "tools/bench/rig.cuh"
#include "tools/bench/throttler.cuh"

namespace {

using namespace cutictoc::detail;

/// Every value is its own iteration.
__global__ void mixed(int passes) {
  TICTOC_KERNEL("mixed");
  TICTOC_MARK(setup, cutictoc::value(0));
  for (int i = 0; i < passes; ++i) {
    TIC(outer);
    if (i % 3 == 0) TICTOC_MARK(third, cutictoc::value(i / 3));
    if (i >= passes - 4) {
      TICTOC_BARE();
      TICTOC_MARK(bare, cutictoc::value(i - (passes - 4)));
    }
    TOC(outer, cutictoc::value(i));
  }
}

/// Only the first 30 blocks record, each `block % 3` regions. Every value is its own block.
__global__ void huge_grid() {
  TICTOC_KERNEL_IF(blockIdx.x < 30);
  for (unsigned i = 0; i < blockIdx.x % 3; ++i) {
    TIC(plain);
    TOC(plain);
  }
  if (blockIdx.x % 2 == 0) TICTOC_MARK(valued, cutictoc::value(blockIdx.x));
}

/// Saves what a profiler collects of the kernels that `launch` starts.
template <class Launch>
void record(const std::filesystem::path& path, const double* truth, std::size_t truths, Launch launch) {
  profiler_hooks hooks;
  hooks.collect.decoded_on_host = [&](const raw_rings& raw, const site_directory& sites) {
    raw_file file{{raw.facts},
                  {raw.slots.data, raw.slots.data + raw.slots.size},
                  {raw.bare.data, raw.bare.data + raw.bare.size},
                  raw.rings,
                  raw.bare_rings,
                  {},
                  {truth, truth + truths}};
    for (const auto& [address, where] : sites.known()) {
      site unrooted = where;  // The folder of the build is no part of the data.
      std::fill(std::begin(unrooted.file), std::end(unrooted.file), 0);
      std::filesystem::path(where.file).filename().string().copy(unrooted.file, sizeof unrooted.file - 1);
      file.sites.push_back({address, {}});
      std::memcpy(file.sites.back().bytes, &unrooted, sizeof unrooted);
    }
    file.write(path);
  };
  cutictoc::profiler profiler({}, hooks);
  launch();
  (void)profiler.collect();
}

void run(const std::filesystem::path& folder) {
  record(folder / "mixed.rings", nullptr, 0, [] {
    mixed<<<2, 33>>>(10);
    mixed<<<1, 32>>>(900);
  });
  record(folder / "huge.rings", nullptr, 0, [] {
    for (int launch = 0; launch < 2; ++launch) huge_grid<<<100'000, 128>>>();
  });
#if CUTICTOC_HAVE_CUBLAS
  const auto hot = make_stream();
  const auto beside = make_stream();
  const auto truth = allocate_pinned<double>(400);
  const rig::throttler gemms(hot.get());
  record(folder / "throttled.rings", truth.get(), 400, [&] {
    gemms.queue(1500);
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    gemms.queue(30);
    clock_kernels::timed_regions<<<4, 32, 0, beside.get()>>>(truth.get(), 100, 200'000);
    clock_kernels::same_moments<<<16, 32, 0, beside.get()>>>(10);
  });
#endif
}

}  // namespace

int main(int argc, char** argv) {
  return rig::run_benchmark([&] { run(argc > 1 ? argv[1] : "."); });
}
