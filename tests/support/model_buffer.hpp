// The profiler's device buffer in host memory, and the source through which a reader copies from it.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <memory>
#include <stdexcept>

#include "host/decode/decoded.hpp"
#include "host/live/buffer_source.hpp"

namespace ring_model {

using namespace cutictoc::detail;

/// Zeroed bytes whose pages cost nothing until they are used. Most of the totals never are.
inline std::shared_ptr<char> map_zeros(u64 bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<char*>(pages), [bytes](char* all) { munmap(all, bytes); }};
}

class source final : public buffer_source {
 public:
  source(const ring_layout& layout, const char* buffer, site_directory::reader sites, std::function<u64()> timer)
      : layout_(layout),
        buffer_(buffer),
        sites_(std::move(sites)),
        timer_(std::move(timer)),
        staging_(staging_bytes(layout) / sizeof(slot_state) + 1) {}

  char* staging() override { return reinterpret_cast<char*>(staging_.data()); }

  /// States and records come a cache line at a time. The large tables come in larger pieces, to keep tests quick.
  void copy(void* to, u64 offset, u64 bytes) override {
    auto* const out = static_cast<char*>(to);
    if (offset + bytes > layout_.bytes() || out < staging() || out + bytes > staging() + staging_bytes(layout_))
      throw std::out_of_range("a copy leaves the buffer or the staging memory");
    for (u64 at = offset; at < offset + bytes;) {
      if (meanwhile) meanwhile();
      const bool by_line =
          at >= layout_.slots_offset() || (at >= ring_layout::states_offset() && at < layout_.keys_offset());
      const u64 size = std::min<u64>(offset + bytes - at, by_line ? 128 - at % 128 : 1 << 15);
      std::memcpy(out + (at - offset), buffer_ + at, size);
      at += size;
    }
  }

  void wait() override {}
  u64 now_timer() override { return timer_(); }
  bool read_site(u64 address, site& into) override { return sites_(address, into); }

  /// Runs between the pieces of each copy, as kernels do.
  std::function<void()> meanwhile;

 private:
  ring_layout layout_;
  const char* buffer_;
  site_directory::reader sites_;
  std::function<u64()> timer_;
  std::vector<slot_state> staging_;
};

}  // namespace ring_model
