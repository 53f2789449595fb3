#include "host/cuda/device_rings.hpp"

#include <algorithm>

namespace cutictoc::detail {

device_rings::device_rings(const ring_layout& layout, u32 warps_per_sm, keep policy, cudaStream_t stream)
    : layout_(layout),
      stream_(stream),
      buffer_(allocate_device<char>(layout.bytes(), "for the rings (the option `bytes` sets less)")),
      config_(layout.place(buffer_.get(), warps_per_sm, policy)),
      words_(allocate_pinned<u64>(layout.ring_count)),
      copies_(allocate_pinned<ring_copy>(layout.ring_count + shards)) {
  CUTICTOC_CHECK(cudaMemsetAsync(buffer_.get(), 0, layout.bytes(), stream));
  CUTICTOC_CHECK(cudaDeviceSynchronize());
}

device_rings::~device_rings() {
  try {
    // Running kernels go on using every setting but `recording`.
    set_recording(false, stream_);
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    for (const auto& [each, address] : units_) write_config(address, {});
  } catch (const cuda_error&) {  // NOLINT(bugprone-empty-catch): a dead context runs no more kernels.
  }
}

void device_rings::write_config(void* address, const config& settings) {
  CUTICTOC_CHECK(cudaMemcpyAsync(address, &settings, sizeof settings, cudaMemcpyHostToDevice, stream_));
  CUTICTOC_CHECK(cudaStreamSynchronize(stream_));
}

void device_rings::attach(const unit& added) {
  if (added.locate == nullptr || units_.count(&added) != 0) return;
  void* address = nullptr;
  void* anchor = nullptr;
  const auto status = static_cast<cudaError_t>(added.locate(&address, &anchor));
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidSymbol) {
    cudaGetLastError();
    return;
  }
  check(status, "finding an instrumented module on the device");
  units_[&added] = address;
  config settings = config_;
  write_config(address, settings);
  settings.recording = recording_ ? 1 : 0;
  write_config(address, settings);
}

void device_rings::set_recording(bool on, cudaStream_t stream) {
  static_assert(offsetof(config, recording) == 0);
  for (const auto& [each, address] : units_)
    check(cudaMemsetAsync(address, on ? 1 : 0, 1, stream), "pausing or resuming");
  recording_ = on;
}

device_rings::lock::lock(device_rings& rings) : rings_(rings) {
  u64* const words = rings.words_.get();
  const u32 count = rings.layout_.ring_count;
  std::fill_n(words, count, ~u64{0});
  check(cudaDeviceSynchronize(), "a kernel before collect()");
  // A ring that is busy belongs to a kernel of another thread, or to a warp that is gone. Only the first will move on.
  for (std::vector<u64> before;;) {
    before.assign(words, words + count);
    lock_rings(rings.stream_, rings.config_, words, rings.counters_.get());
    CUTICTOC_CHECK(cudaStreamSynchronize(rings.stream_));
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    const bool any_busy = std::any_of(words, words + count, [](u64 word) { return (word & 1) != 0; });
    if (!any_busy || std::equal(before.begin(), before.end(), words)) break;
  }
  counted_ = take_census(rings.layout_, rings.config_.keep_first != 0 ? keep::first : keep::latest, words,
                         rings.counters_.get());
}

device_rings::lock::~lock() {
  try {
    unlock_rings(rings_.stream_, rings_.config_, rings_.words_.get(), rings_.counters_.get(), empty_);
    CUTICTOC_CHECK(cudaStreamSynchronize(rings_.stream_));
  } catch (const cuda_error&) {  // NOLINT(bugprone-empty-catch): the next call reports a dead context.
  }
}

void device_rings::lock::copy_out(raw_rings& raw) const {
  const ring_layout& layout = rings_.layout_;
  array<ring_copy> copies{rings_.copies_.get(), 0};
  const auto size = static_cast<u32>(layout.ring_slots());
  for (std::size_t i = 0; i < counted_.rings.size(); ++i) {
    const ring_extent& ring = counted_.rings[i];
    const slot* const base = reinterpret_cast<const slot*>(rings_.config_.rings) + u64{counted_.ring_index[i]} * size;
    copies[copies.size++] = {base, &raw.slots[ring.first], size, static_cast<u32>((ring.written() - ring.count) % size),
                             ring.count};
  }
  constexpr u32 parts = sizeof(bare_record) / sizeof(slot);
  const u32 records = 1U << layout.bare_shift;
  for (std::size_t i = 0; i < counted_.bare_rings.size(); ++i) {
    const bare_extent& ring = counted_.bare_rings[i];
    const bare_record* const base = rings_.config_.bare + u64{counted_.bare_index[i]} * records;
    copies[copies.size++] = {&base->opening, &raw.bare[ring.first].opening, records * parts,
                             static_cast<u32>(ring.first_ticket % records) * parts, ring.count * parts};
  }
  copy_rings(rings_.stream_, copies);
  CUTICTOC_CHECK(cudaStreamSynchronize(rings_.stream_));
  raw.rings = counted_.rings;
  raw.bare_rings = counted_.bare_rings;
}

}  // namespace cutictoc::detail
