#include "host/cuda/ring_source.hpp"

#include <atomic>
#include <cstring>

#include "host/base/memory.hpp"
#include "host/cuda/lasting_memory.hpp"
#include "host/cuda/resources.hpp"

namespace cutictoc::detail {
namespace {

constexpr double most_drift = 1e-4;
constexpr const char* reading_rings = "reading the rings, perhaps after a kernel crashed,";

/// Frees something of a context, from any thread, unless that was the program's and is gone.
template <class T, class Free>
std::shared_ptr<T> owned_by(CUcontext context, T* held, Free free) {
  return {held, [context, free](T* own) {
            if (context_is_gone || driver().push_context(context) != CUDA_SUCCESS) return;
            free(own);
            CUcontext left = nullptr;
            driver().pop_context(&left);
          }};
}

}  // namespace

void timer_estimate::set(const clock_meeting& meeting) {
  const std::lock_guard lock(mutex_);
  last_ = meeting;
}

clock_meeting timer_estimate::last() const {
  const std::lock_guard lock(mutex_);
  return last_;
}

u64 timer_estimate::now() const {
  const clock_meeting met = last();
  return met.timer + (steady_ns() - met.steady_ns);
}

double timer_estimate::error_ns() const {
  const clock_meeting met = last();
  return met.error_ns + most_drift * static_cast<double>(static_cast<i64>(steady_ns() - met.steady_ns));
}

std::shared_ptr<CUctx_st> make_side_context(int device) {
  CUcontext made = nullptr;
  if (driver().create_context(&made, CU_CTX_SCHED_BLOCKING_SYNC, device) != CUDA_SUCCESS) return nullptr;
  for (const CUlimit unused : {CU_LIMIT_STACK_SIZE, CU_LIMIT_MALLOC_HEAP_SIZE, CU_LIMIT_PRINTF_FIFO_SIZE})
    driver().set_limit(unused, 0);
  driver().pop_context(&made);
  return {made, driver().destroy_context};
}

ring_source::ring_source(const char* rings, CUcontext context, const context_watch* resettable,
                         std::size_t staging_bytes, const timer_estimate& timer, site_cache& sites)
    : rings_(rings), context_(context), resettable_(resettable), timer_(timer), sites_(sites) {
  if (context == nullptr) {
    staging_ = {
        static_cast<char*>(std::aligned_alloc(alignof(slot_state), round_up(staging_bytes, alignof(slot_state)))),
        free_block()};
    if (!staging_) throw std::bad_alloc();
    return;
  }
  const in_context current(context);
  if (resettable != nullptr) {
    staging_ = allocate_lasting_host(staging_bytes);  // A reset would unmap the driver's own memory under the reader.
  } else {
    void* memory = nullptr;
    check(driver().allocate_pinned(&memory, staging_bytes), "allocating pinned host memory");
    staging_ = owned_by(context, static_cast<char*>(memory), driver().free_pinned);
  }
  CUstream stream = nullptr;
  check(driver().create_stream(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
  stream_ = owned_by(context, stream, driver().destroy_stream);
}

void ring_source::copy(void* to, u64 offset, u64 bytes) {
  if (context_ == nullptr) {
    std::atomic_thread_fence(std::memory_order_acquire);
    std::memcpy(to, rings_ + offset, bytes);
    return;
  }
  if (resettable_ != nullptr) resettable_->require();
  const in_context current(context_);
  check(driver().copy_to_host(to, reinterpret_cast<CUdeviceptr>(rings_ + offset), bytes, stream_.get()), reading_rings);
}

void ring_source::wait() {
  if (context_ == nullptr) return;
  if (resettable_ != nullptr) resettable_->require();
  const in_context current(context_);
  check(driver().wait_for_stream(stream_.get()), reading_rings);
}

}  // namespace cutictoc::detail
