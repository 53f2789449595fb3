#include "host/base/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace cutictoc::detail {

memory_block allocate_block(std::size_t bytes) {
  // Faulting in small pages takes longer than computing what goes into them.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= 4 * huge_page ? huge_page : cache_line;
  bytes = round_up(std::max(bytes, alignment), alignment);
  memory_block block(std::aligned_alloc(alignment, bytes));
  if (!block) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(block.get(), bytes, MADV_HUGEPAGE);
#endif
  return block;
}

}  // namespace cutictoc::detail
