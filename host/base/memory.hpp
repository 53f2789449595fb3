// Host memory for large arrays.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace cutictoc::detail {

inline constexpr std::size_t cache_line = 64;

constexpr std::size_t round_up(std::size_t n, std::size_t step) { return (n + step - 1) / step * step; }

struct free_block {
  void operator()(void* block) const noexcept { std::free(block); }
};
using memory_block = std::unique_ptr<void, free_block>;

/// Asks for huge pages in a large block that is about to be filled. Faulting in small pages takes longer than computing
/// what goes into them.
void prefer_huge_pages(void* block, std::size_t bytes);

/// Returns uninitialised memory that is aligned to a cache line. Throws `bad_alloc`, and never returns null.
memory_block allocate_block(std::size_t bytes);

}  // namespace cutictoc::detail
