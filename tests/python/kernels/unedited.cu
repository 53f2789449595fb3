// A program with no regions, for `cutictoc run --auto`. It prints a hash of each kernel's results.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int side = 512, tile = 32, count = side * side;

__constant__ float factors[2];
__device__ unsigned launches;

template <int Tile>
__global__ void multiply(const float* a, const float* b, float* c) {
  __shared__ float left[Tile][Tile], right[Tile][Tile];
  const unsigned x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < side; k += Tile) {
    left[y][x] = a[row * side + k + x];
    right[y][x] = b[(k + y) * side + column];
    __syncthreads();
    for (int i = 0; i < Tile; ++i) sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  c[row * side + column] = sum;
}

__global__ void with_variables(float* values, int size) {
  const int at = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (at >= size) return;
  values[at] = values[at] * factors[0] + factors[1];
  if (at == 0) atomicAdd(&launches, 1);
}

__global__ void together(float* values) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x, all = gridDim.x * blockDim.x;
  const float next = values[(at + blockDim.x) % all];
  cooperative_groups::this_grid().sync();
  values[at] = next;
}

__global__ void with_shared(float* values) {
  extern __shared__ float room[];
  room[20'000 + threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = room[20'000 + (threadIdx.x + 1) % blockDim.x];
}

__device__ __noinline__ float halve(float x) { return x / 2; }
__device__ __noinline__ float square(float x) { return x * x; }
__device__ float (*operations[])(float) = {halve, square};
__global__ void indirect(float* values) { values[threadIdx.x] = operations[threadIdx.x % 2](values[threadIdx.x]); }

namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

void print(const char* name, const float* values) {
  check(cudaGetLastError());
  std::vector<unsigned> words(count);
  check(cudaMemcpy(words.data(), values, count * sizeof(float), cudaMemcpyDeviceToHost));
  unsigned hash = 0;
  for (const unsigned word : words) hash = hash * 31 + word;
  std::printf("%s %08x\n", name, hash);
}

void replay(float* values) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  multiply<16><<<dim3(side / 16, side / 16), dim3(16, 16), 0, stream>>>(values, values, values + count);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&ready, graph));
  for (int i = 0; i < 3; ++i) check(cudaGraphLaunch(ready, stream));
}

}  // namespace

int main() {
  std::vector<float> start(count);
  for (int i = 0; i < count; ++i) start[i] = static_cast<float>(i % 97) / 97;
  float* a = nullptr;
  check(cudaMalloc(&a, 2 * sizeof(float) * count));
  check(cudaMemcpy(a, start.data(), count * sizeof(float), cudaMemcpyHostToDevice));
  float* c = a + count;

  replay(a);
  print("graph", c);
  multiply<tile><<<dim3(side / tile, side / tile), dim3(tile, tile)>>>(a, a, c);
  print("multiply", c);
  for (const float factor : {2.0F, 0.25F}) {
    const float both[] = {factor, 1};
    check(cudaMemcpyToSymbol(factors, both, sizeof both));
    with_variables<<<4, 256>>>(c, 1000);
  }
  print("with_variables", c);
  unsigned launched = 0;
  check(cudaMemcpyFromSymbol(&launched, launches, sizeof launched));
  std::printf("%u launches\n", launched);

  int sms = 0, blocks = 0;
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, together, 256, 0));
  void* arguments[] = {static_cast<void*>(&a)};
  check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(together), sms * blocks, 256, arguments));
  print("together", a);
  check(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 90'000));
  with_shared<<<1, 64, 90'000>>>(a);
  indirect<<<1, 32>>>(a);
  print("last", a);
}
