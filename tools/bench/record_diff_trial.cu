// Records the runs that diff_trial.py judges. Run it once for each side, so that every pair spans two processes:
//   record_diff_trial FOLDER before && record_diff_trial FOLDER after
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <exception>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "kernels/check.hpp"

namespace {

constexpr int pairs = 100;
constexpr int launches = 10;
constexpr int threads = 256;
constexpr int tiles = 4;
constexpr int recording_blocks = 16;  // Keeps the files small.
constexpr int normal_tile = 200;
constexpr int slower_tile = 220;

/// The forces on each body from `tiles` tiles of its neighbours.
__global__ void forces(const float4* bodies, float4* out, int tile_size) {
  TICTOC_KERNEL_IF(threadIdx.x < warpSize && blockIdx.x % (gridDim.x / recording_blocks) == 0);
  __shared__ float4 tile[threads];
  const unsigned index = blockIdx.x * threads + threadIdx.x;
  const float4 self = bodies[index];
  float x = 0;
  float y = 0;
  float z = 0;
  for (unsigned t = 1; t <= tiles; ++t) {
    TIC(load);
    tile[threadIdx.x] = bodies[(blockIdx.x + 7 * t) % gridDim.x * threads + threadIdx.x];
    __syncthreads();
    TOC(load);
    TIC(interact, cutictoc::tie(x, y, z));
#pragma unroll 4
    for (int j = 0; j < tile_size; ++j) {
      const float4 other = tile[j];
      const float dx = other.x - self.x;
      const float dy = other.y - self.y;
      const float dz = other.z - self.z;
      const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-4F);
      const float pull = other.w * inverse * inverse * inverse;
      x += pull * dx;
      y += pull * dy;
      z += pull * dz;
    }
    __syncthreads();
    TOC(interact, cutictoc::tie(x, y, z));
  }
  out[index] = {x, y, z, 0};
}

/// One run as a user's benchmark would make it: fresh buffers, a warm-up, then the launches.
void record_run(cutictoc::profiler& profiler, const std::vector<float4>& bodies, int tile_size,
                const std::filesystem::path& path) {
  const auto blocks = static_cast<unsigned>(bodies.size() / threads);
  const std::size_t bytes = bodies.size() * sizeof(float4);
  float4* data = nullptr;
  CUTICTOC_CHECK(cudaMalloc(&data, 2 * bytes));
  CUTICTOC_CHECK(cudaMemcpy(data, bodies.data(), bytes, cudaMemcpyHostToDevice));
  const auto launch = [&] { forces<<<blocks, threads>>>(data, data + bodies.size(), tile_size); };
  profiler.pause();
  launch();
  profiler.resume();
  for (int i = 0; i < launches; ++i) launch();
  CUTICTOC_CHECK(cudaGetLastError());
  profiler.collect().save(path);
  CUTICTOC_CHECK(cudaFree(data));
}

void record_side(const std::filesystem::path& folder, const std::string& side) {
  int sms = 0;
  CUTICTOC_CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  std::vector<float4> bodies(std::size_t{4} * threads * std::max(sms, recording_blocks));
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform;
  for (float4& body : bodies) body = {uniform(random), uniform(random), uniform(random), uniform(random)};

  std::filesystem::create_directories(folder);
  cutictoc::profiler profiler;
  for (int pair = 0; pair < pairs; ++pair) {
    const std::string suffix = "_" + std::to_string(pair) + "_" + side + ".arrows";
    record_run(profiler, bodies, normal_tile, folder / ("same" + suffix));
    record_run(profiler, bodies, side == "after" ? slower_tile : normal_tile, folder / ("slower" + suffix));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string side = argc == 3 ? argv[2] : "";
  if (side != "before" && side != "after") {
    std::fputs("usage: record_diff_trial FOLDER before|after\n", stderr);
    return 2;
  }
  try {
    record_side(argv[1], side);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
