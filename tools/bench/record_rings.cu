// Records the raw rings that tests/host/recorded_rings_test.cpp decodes. Usage: record_rings FOLDER
#include <cstring>

#include "host/model/options.hpp"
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
    if (i == passes - 1) {
      TICTOC_BARE();
      TICTOC_MARK(bare, cutictoc::value(0));
    }
    TOC(outer, cutictoc::value(i));
  }
}

/// Its warps are so short that the profiler draws blocks. Every value is its own block.
__global__ void huge_grid() {
  TICTOC_KERNEL_IF(threadIdx.x < 32);  // One warp of each block keeps the file small.
  TIC(brief);
  TOC(brief, cutictoc::value(blockIdx.x));
}

/// Saves what a profiler collects of the kernels that `launch` starts.
template <class Launch>
void record(const std::filesystem::path& path, const cutictoc::profiler_options& options, const double* truth,
            std::size_t truths, Launch launch) {
  profiler_hooks hooks;
  hooks.collect.most_slots_on_host = SIZE_MAX;
  hooks.collect.decoded_on_host = [&](const raw_rings& raw, const site_directory& sites) {
    raw_file file{{raw.facts}, {raw.slots.data, raw.slots.data + raw.slots.size},
                  raw.runs,    raw.keys,
                  {},          {truth, truth + truths}};
    for (const auto& [address, where] : sites.known()) {
      site unrooted = where;  // The folder of the build is no part of the data.
      std::fill(std::begin(unrooted.file), std::end(unrooted.file), 0);
      std::filesystem::path(where.file).filename().string().copy(unrooted.file, sizeof unrooted.file - 1);
      file.sites.push_back({address, {}});
      std::memcpy(file.sites.back().bytes, &unrooted, sizeof unrooted);
    }
    file.write(path);
  };
  cutictoc::profiler profiler(options, hooks);
  launch();
  (void)profiler.collect();
}

void run(const std::filesystem::path& folder) {
  cutictoc::profiler_options small;  // Its pool is so small that the first launch wraps its ring.
  small.bytes = fewest_bytes;
  record(folder / "mixed.rings", small, nullptr, 0, [] {
    mixed<<<1, 32>>>(9000);
    mixed<<<2, 33>>>(10);
  });
  record(folder / "huge.rings", {}, nullptr, 0, [] { huge_grid<<<40'000, 512>>>(); });
#if CUTICTOC_HAVE_CUBLAS
  const auto hot = make_stream();
  const auto beside = make_stream();
  const auto truth = allocate_pinned<double>(400);
  const rig::throttler gemms(hot.get());
  record(folder / "throttled.rings", {}, truth.get(), 400, [&] {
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
