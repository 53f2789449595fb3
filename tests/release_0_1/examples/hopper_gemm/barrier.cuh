// Hopper's mbarrier: a barrier in shared memory that counts both arriving threads and copied bytes.
#pragma once

#include <cstdint>

namespace hopper {

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Makes this thread's earlier writes to shared memory visible to the copy engine and the tensor cores.
__device__ inline void publish_shared_memory() { asm volatile("fence.proxy.async.shared::cta;" : : : "memory"); }

/// A phase ends when all its arrivals and expected bytes have come, and the next begins at once.
class barrier {
 public:
  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" : : "r"(address()), "r"(arrivals) : "memory");
  }

  __device__ void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(address()) : "memory"); }

  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" : : "r"(address()), "r"(bytes) : "memory");
  }

  /// Returns once that phase has ended. Only its parity counts, so it must be the current phase or the one before.
  /// Phases count from 0, and -1 is over from the start.
  __device__ void wait(int phase) {
    while (!wait_a_while(phase)) continue;
  }

  [[nodiscard]] __device__ std::uint32_t address() const { return shared_address(&state_); }

 private:
  __device__ bool wait_a_while(int phase) {
    int over = 0;
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                 : "=r"(over)
                 : "r"(address()), "r"(phase & 1)
                 : "memory");
    return over != 0;
  }

  std::uint64_t state_;
};

}  // namespace hopper
