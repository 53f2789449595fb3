// Device memory for the length of one collect.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "kernels/check.hpp"

namespace cutictoc::detail {

/// A stack in a few large blocks, since each cudaMalloc takes as long as a stage of the decoder. All work on it must
/// be in one stream.
class scratch {
 public:
  /// Frees, at its end, all that was allocated after it.
  class scope {
   public:
    explicit scope(scratch& memory) : memory_(memory), block_(memory.block_), used_(memory.used_) {}
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() {
      memory_.block_ = block_;
      memory_.used_ = used_;
    }

   private:
    scratch& memory_;
    std::size_t block_;
    std::size_t used_;
  };

  explicit scratch(std::size_t block_bytes) : block_bytes_(block_bytes) {}
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    for (const block& each : blocks_) cudaFree(each.data);
  }

  void* allocate(std::size_t bytes) {
    bytes = (bytes / alignment + 1) * alignment;
    for (;; ++block_, used_ = 0) {
      if (block_ == blocks_.size()) {
        block added{nullptr, std::max(bytes, block_bytes_)};
        check(cudaMalloc(&added.data, added.size), "allocating device memory to decode in");
        blocks_.push_back(added);
      }
      if (used_ + bytes <= blocks_[block_].size) break;
    }
    used_ += bytes;
    return static_cast<char*>(blocks_[block_].data) + used_ - bytes;
  }

 private:
  static constexpr std::size_t alignment = 256;

  struct block {
    void* data;
    std::size_t size;
  };

  std::size_t block_bytes_;
  std::vector<block> blocks_;
  std::size_t block_ = 0;
  std::size_t used_ = 0;
};

/// Runs a CUB algorithm: `call(storage, bytes)` once for the size of its storage, and once more with it.
template <class Call>
void with_cub_storage(scratch& memory, Call call) {
  const scratch::scope held(memory);
  std::size_t bytes = 0;
  check(call(nullptr, bytes), "sizing a CUB algorithm");
  check(call(memory.allocate(bytes), bytes), "running a CUB algorithm");
}

}  // namespace cutictoc::detail
