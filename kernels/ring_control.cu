#include <cutictoc/cutictoc.cuh>

#include "kernels/launch.cuh"
#include "kernels/ring_control.hpp"

namespace cutictoc::detail {
namespace {

constexpr u32 block_size = 256;

__constant__ marker_log current_log;

__global__ void freeze_kernel(slot_state* states, u32 count, u32 frozen) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) states[i].claim.frozen = frozen;
}

__global__ void reset_kernel(ring_layout layout, config buffer, u32 frozen) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < layout.hardware_slots()) reset_slot(layout, buffer, i, frozen);
}

/// The blocks of one column share a copy, which can be most of the buffer.
__global__ void copy_kernel(char* buffer, const slot_copy* copies, slot* to) {
  const slot_copy own = copies[blockIdx.x];
  auto* const held = reinterpret_cast<slot*>(buffer + own.offset);
  for (u32 i = blockIdx.y * blockDim.x + threadIdx.x; i < own.count; i += gridDim.y * blockDim.x) {
    if (to != nullptr) {
      to[own.to + i] = held[i];
    } else {
      held[i] = {};
    }
  }
}

__global__ void subtract_kernel(total_cell* cells, const row_sums* rows) {
  const row_sums row = rows[blockIdx.x];
  region_sums& cell = cells[cell_index(row.of.row, threadIdx.x)].region;
  // A longer pass has run during the collect, and belongs to the next capture.
  if (!counts_lifetime(row.of.key) && cell.longest <= row.sums.region.longest) cell.longest = 0;
  if (threadIdx.x != 0) return;
  atomicAdd(&cell.passes, 0 - row.sums.region.passes);
  atomicAdd(&cell.cycles, 0 - row.sums.region.cycles);
  atomicAdd(&cell.lanes, 0 - row.sums.region.lanes);
  if (counts_lifetime(row.of.key)) atomicAdd(&cell.longest, 0 - row.sums.region.longest);
}

#ifdef __CUDA_ARCH__
__device__ void write_marker_record(u64 timer, u32 measure, u32 ending) {
  const u64 index = atomicAdd(current_log.count, 1ULL);
  auto* const halves = reinterpret_cast<slot*>(current_log.entries + index % current_log.capacity);
  store(halves[0], {low(timer), high(timer), low(grid_id()), low(index + 1)});
  store(halves[1], {measure, ending, unit_config.recording & 1, low(index + 1)});
}
#endif

__global__ void marker_kernel(u32 profiler, u32 measure, u32 ending) {
#ifdef __CUDA_ARCH__
  u64 timer = read_timer();
#if __CUDA_ARCH__ >= 900
  // The next kernel may start at once, and what it waits for ends only after the last kernel.
  cudaTriggerProgrammaticLaunchCompletion();
  if (ending != 0) cudaGridDependencySynchronize();
  if (ending != 0) timer = read_timer();
#endif
  if (current_log.profiler == profiler) write_marker_record(timer, measure, ending);
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
#endif
}

__global__ void switch_kernel(u32 profiler, recording_switches switches, u32 on) {
  if (current_log.profiler != profiler) return;
  for (; *switches != nullptr; ++switches) **switches = static_cast<unsigned char>(on);
}

u32 blocks_for(const ring_layout& layout) { return (layout.hardware_slots() + block_size - 1) / block_size; }

}  // namespace

void freeze_rings(cudaStream_t stream, const ring_layout& layout, const config& buffer, bool frozen) {
  launch(freeze_kernel, blocks_for(layout), block_size, stream, buffer.states, layout.hardware_slots(),
         frozen ? 1U : 0U);
}

void reset_rings(cudaStream_t stream, const ring_layout& layout, const config& buffer, bool frozen) {
  launch(reset_kernel, blocks_for(layout), block_size, stream, layout, buffer, frozen ? 1U : 0U);
}

void copy_slots(cudaStream_t stream, char* buffer, array<const slot_copy> copies, slot* to) {
  constexpr u32 enough_blocks = 2048;
  if (copies.size == 0) return;
  const auto count = static_cast<u32>(copies.size);
  launch(copy_kernel, dim3(count, lesser(enough_blocks / count + 1, 64U)), block_size, stream, buffer, copies.data, to);
}

void subtract_totals(cudaStream_t stream, const config& buffer, array<const row_sums> rows) {
  if (rows.size != 0)
    launch(subtract_kernel, static_cast<u32>(rows.size), cells_a_row, stream, buffer.cells, rows.data);
}

bool set_marker_log(cudaStream_t stream, const marker_log& log) {
  cudaFuncAttributes attributes{};  // Loads the kernels now: a first launch waits for every running kernel.
  CUTICTOC_CHECK(cudaFuncGetAttributes(&attributes, switch_kernel));
  CUTICTOC_CHECK(cudaFuncGetAttributes(&attributes, marker_kernel));
  CUTICTOC_CHECK(cudaMemcpyToSymbolAsync(current_log, &log, sizeof log, 0, cudaMemcpyHostToDevice, stream));
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  return attributes.ptxVersion >= 90;
}

void write_marker(cudaStream_t stream, u32 profiler, u32 measure, bool ending, bool overlaps) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  launch({1, 1, 0, stream, &early, overlaps ? 1U : 0U}, marker_kernel, profiler, measure, ending ? 1U : 0U);
}

void set_switches(cudaStream_t stream, u32 profiler, recording_switches switches, bool on) {
  launch(switch_kernel, 1, 1, stream, profiler, switches, on ? 1U : 0U);
}

}  // namespace cutictoc::detail
