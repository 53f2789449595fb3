#include "host/cuda/device_rings.hpp"

#include <algorithm>
#include <cstring>

#include "host/cuda/lasting_memory.hpp"

namespace cutictoc::detail {
namespace {

std::shared_ptr<char> allocate_buffer(int device, std::size_t bytes, ring_memory where, bool lasting) {
  if (where == ring_memory::host) return allocate_lasting_host(bytes);
  if (lasting) return allocate_lasting_device(device, bytes);
  return allocate_device<char>(bytes, "for the rings (the option `bytes` sets less)");
}

}  // namespace

device_rings::device_rings(int device, const ring_layout& layout, const device_constants& constants,
                           const profiler_options& options, bool lasting, cudaStream_t stream)
    : layout_(layout),
      policy_(options.keep),
      stream_(stream),
      buffer_(allocate_buffer(device, layout.bytes(), options.memory, lasting)),
      config_(layout.place(buffer_.get(), options.keep)) {
  config_.stack_top = constants.stack_top;
  config_.store_policy = constants.store_policy;
  if (options.memory == ring_memory::device) CUTICTOC_CHECK(cudaMemsetAsync(buffer_.get(), 0, layout.bytes(), stream));
  reset_rings(stream, layout, config_, false);
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
}

template <class T>
array<const T> device_rings::stage(const std::vector<T>& list) {
  CUTICTOC_CHECK(cudaStreamSynchronize(stream_));
  const std::size_t bytes = list.size() * sizeof(T);
  if (bytes > staged_bytes_) {
    const std::size_t room = std::max<std::size_t>(2 * bytes, 1 << 16);  // Freeing a smaller one waits for the device.
    staged_ = allocate_pinned<char>(room);
    staged_bytes_ = room;
  }
  if (bytes != 0) std::memcpy(staged_.get(), list.data(), bytes);
  return {reinterpret_cast<const T*>(staged_.get()), list.size()};
}

device_rings::lock::lock(device_rings& rings, bool in_use) : rings_(rings) {
  freeze_rings(rings.stream_, rings.layout_, rings.config_, true);
  CUTICTOC_CHECK(cudaStreamSynchronize(rings.stream_));
  // For kernels that other threads launched before the rings were frozen.
  if (in_use) CUTICTOC_CHECK(cudaDeviceSynchronize());
}

device_rings::lock::~lock() {
  try {
    freeze_rings(rings_.stream_, rings_.layout_, rings_.config_, false);
    CUTICTOC_CHECK(cudaStreamSynchronize(rings_.stream_));
  } catch (const cuda_error&) {  // NOLINT(bugprone-empty-catch): the next call reports a dead context.
  }
}

void device_rings::lock::read_tables(buffer_source& source) {
  plan_ = plan_idle_read(rings_.layout_, rings_.policy_, source);
}

void device_rings::lock::copy_out(raw_rings& raw) const {
  copy_slots(rings_.stream_, rings_.buffer_.get(), rings_.stage(plan_.copies), raw.slots.data);
  CUTICTOC_CHECK(cudaStreamSynchronize(rings_.stream_));
  raw.runs = plan_.runs;
  raw.keys = plan_.keys;
}

void device_rings::lock::empty_on_release() {
  const ring_layout& layout = rings_.layout_;
  if (plan_.counted.abandoned != 0 || plan_.counted.damaged) {
    CUTICTOC_CHECK(cudaMemsetAsync(rings_.config_.slots, 0, layout.slot_count() * sizeof(slot), rings_.stream_));
  } else {
    copy_slots(rings_.stream_, rings_.buffer_.get(), rings_.stage(plan_.copies), nullptr);
  }
  reset_rings(rings_.stream_, layout, rings_.config_, true);
  subtract_totals(rings_.stream_, rings_.config_, rings_.stage(plan_.rows));
}

}  // namespace cutictoc::detail
