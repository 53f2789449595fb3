#include "host/cuda/device_rings.hpp"

#include <algorithm>

#include "host/cuda/lasting_memory.hpp"
#include "kernels/calibration.hpp"

namespace cutictoc::detail {
namespace {

std::shared_ptr<char> allocate_buffer(int device, std::size_t bytes, ring_memory where, bool lasting) {
  if (where == ring_memory::host) return allocate_lasting_host(bytes);
  if (lasting) return allocate_lasting_device(device, bytes);
  return allocate_device<char>(bytes, "for the rings (the option `bytes` sets less)");
}

}  // namespace

device_rings::device_rings(int device, const ring_layout& layout, u32 warps_per_sm, const profiler_options& options,
                           bool lasting, cudaStream_t stream)
    : layout_(layout),
      stream_(stream),
      buffer_(allocate_buffer(device, layout.bytes(), options.memory, lasting)),
      config_(layout.place(buffer_.get(), warps_per_sm, options.keep)),
      words_(allocate_pinned<u64>(layout.ring_count)),
      copies_(allocate_pinned<ring_copy>(layout.ring_count + shards)) {
  if (options.memory == ring_memory::device) CUTICTOC_CHECK(cudaMemsetAsync(buffer_.get(), 0, layout.bytes(), stream));
  read_device_constants(stream, allocate_pinned<u64>(4).get(), config_);
  CUTICTOC_CHECK(cudaDeviceSynchronize());
}

device_rings::lock::lock(device_rings& rings) : rings_(rings) {
  u64* const words = rings.words_.get();
  const u32 count = rings.layout_.ring_count;
  std::fill_n(words, count, ~u64{0});
  // A ring that is busy belongs to a kernel of another thread, or to a warp that is gone. Only the first will move on.
  for (std::vector<u64> before;;) {
    before.assign(words, words + count);
    lock_rings(rings.stream_, rings.config_, words, rings.counters_.get());
    CUTICTOC_CHECK(cudaStreamSynchronize(rings.stream_));
    CUTICTOC_CHECK(cudaDeviceSynchronize());  // For bare regions too, which hold no ring.
    const bool any_busy = std::any_of(words, words + count, [](u64 word) { return (word & 1) != 0; });
    if (!any_busy || std::equal(before.begin(), before.end(), words)) break;
  }
  counted_ = take_census(rings.layout_, rings.config_.keep_first != 0 ? keep::first : keep::latest, words,
                         rings.counters_.get());
  rings.locked_ = true;
}

device_rings::lock::~lock() {
  try {
    unlock_rings(rings_.stream_, rings_.config_, rings_.words_.get(), rings_.counters_.get(), empty_);
    CUTICTOC_CHECK(cudaStreamSynchronize(rings_.stream_));
  } catch (const cuda_error&) {  // NOLINT(bugprone-empty-catch): the next call reports a dead context.
  }
  rings_.locked_ = false;
}

array<ring_copy> device_rings::lock::list_copies(raw_rings* raw) const {
  const ring_layout& layout = rings_.layout_;
  array<ring_copy> copies{rings_.copies_.get(), 0};
  const auto size = static_cast<u32>(layout.ring_slots());
  auto* const slots = reinterpret_cast<slot*>(rings_.config_.rings);
  for (std::size_t i = 0; i < counted_.rings.size(); ++i) {
    const ring_extent& ring = counted_.rings[i];
    copies[copies.size++] = {slots + u64{counted_.ring_index[i]} * size,
                             raw != nullptr ? &raw->slots[ring.first] : nullptr, size,
                             static_cast<u32>((ring.written() - ring.count) % size), ring.count};
  }
  for (u32 r = 0; raw == nullptr && !counted_.abandoned.empty() && r < layout.ring_count; ++r) {
    if ((rings_.words_.get()[r] & 1) != 0) copies[copies.size++] = {slots + u64{r} * size, nullptr, size, 0, size};
  }
  constexpr u32 parts = sizeof(bare_record) / sizeof(slot);
  const u32 records = 1U << layout.bare_shift;
  for (std::size_t i = 0; i < counted_.bare_rings.size(); ++i) {
    const bare_extent& ring = counted_.bare_rings[i];
    bare_record* const base = rings_.config_.bare + u64{counted_.bare_index[i]} * records;
    copies[copies.size++] = {&base->opening, raw != nullptr ? &raw->bare[ring.first].opening : nullptr, records * parts,
                             static_cast<u32>(ring.first_ticket % records) * parts, ring.count * parts};
  }
  return copies;
}

void device_rings::lock::copy_out(raw_rings& raw) const {
  copy_rings(rings_.stream_, list_copies(&raw));
  CUTICTOC_CHECK(cudaStreamSynchronize(rings_.stream_));
  raw.rings = counted_.rings;
  raw.bare_rings = counted_.bare_rings;
}

void device_rings::lock::empty_on_release() {
  copy_rings(rings_.stream_, list_copies(nullptr));
  empty_ = true;
}

}  // namespace cutictoc::detail
