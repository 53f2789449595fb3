#include "host/base/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace cutictoc::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20, large_block = 4 * huge_page;

}  // namespace

void prefer_huge_pages(void* block, std::size_t bytes) {
  if (bytes >= large_block && std::align(huge_page, huge_page, block, bytes) != nullptr)
    madvise(block, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

memory_block allocate_block(std::size_t bytes) {
  const std::size_t alignment = bytes >= large_block ? huge_page : cache_line;
  bytes = round_up(std::max(bytes, alignment), alignment);
  memory_block block(std::aligned_alloc(alignment, bytes));
  if (!block) throw std::bad_alloc();
  prefer_huge_pages(block.get(), bytes);
  return block;
}

}  // namespace cutictoc::detail
