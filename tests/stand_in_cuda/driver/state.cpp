#include "tests/stand_in_cuda/driver/state.hpp"

#include <algorithm>
#include <utility>

#include "tests/support/model_buffer.hpp"

namespace stand_in {
namespace {

template <class Map, class Gone>
void erase_if(Map& map, Gone gone) {
  for (auto each = map.begin(); each != map.end();) each = gone(each->second) ? map.erase(each) : std::next(each);
}

template <class Forbids>
void invalidate_captures(cudaError_t status, Forbids forbids) {
  bool any = false;
  for (const auto& [handle, stream] : all().streams) {
    if (stream->capture && forbids(*stream)) any = stream->capture->invalidated = true;
  }
  if (any) throw cudaError_t{status};
}

}  // namespace

state& all() {
  static auto* const only = new state;  // Modules are unregistered during exit.
  return *only;
}

thread_state& own_thread() {
  thread_local thread_state own;
  return own;
}

std::unique_lock<std::recursive_mutex> lock() {
  static auto* const mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

void restart(const machine& next) {
  const auto held = lock();
  for (CUctx_st& primary : all().primaries) end_context(&primary);
  all().is = next;
  all().waits.clear();
  all().faults.clear();
  own_thread() = {};
}

std::vector<int> devices_in_use() {
  const auto held = lock();
  std::vector<int> devices;
  for (const CUctx_st& primary : all().primaries) {
    if (primary.id != 0) devices.push_back(primary.device);
  }
  return devices;
}

std::vector<std::string> take_waits() {
  const auto held = lock();
  return std::exchange(all().waits, {});
}

std::vector<std::string> faults() {
  const auto held = lock();
  return all().faults;
}

CUctx_st* start_primary(int device) {
  if (device < 0 || device >= all().is.devices) throw cudaErrorInvalidDevice;
  if (all().is.context_status != cudaSuccess) throw cudaError_t{all().is.context_status};
  CUctx_st& primary = all().primaries.at(device);
  if (primary.id == 0) primary = {device, all().next_id++};
  return &primary;
}

CUctx_st* current() {
  thread_state& own = own_thread();
  if (own.contexts.empty()) own.contexts.push_back(start_primary(own.device));
  CUctx_st* const context = own.contexts.back();
  return context->id != 0 ? context : start_primary(context->device);
}

void end_context(CUctx_st* context) {
  erase_if(all().memory, [&](const allocation& each) { return each.context == context; });
  erase_if(all().streams, [&](const auto& each) { return each->context == context; });
  erase_if(all().events, [&](const auto& each) { return each->context == context; });
  context->id = 0;
}

void potentially_unsafe() {
  if (own_thread().mode == cudaStreamCaptureModeRelaxed) return;
  invalidate_captures(cudaErrorStreamCaptureUnsupported, [](const CUstream_st&) { return true; });
}

void wait_for_device(const char* call) {
  const CUctx_st* const context = current();
  invalidate_captures(cudaErrorStreamCaptureUnsupported, [&](const CUstream_st& s) { return s.context == context; });
  all().waits.emplace_back(call);
}

CUstream_st* use_stream(cudaStream_t stream) {
  const CUctx_st* const context = current();
  if (stream == nullptr || stream == cudaStreamLegacy) {
    invalidate_captures(cudaErrorStreamCaptureImplicit,
                        [&](const CUstream_st& s) { return s.context == context && s.blocking; });
    return nullptr;
  }
  if (all().streams.count(stream) == 0) fault("a stream that is gone");
  if (stream->context != context) throw cudaErrorInvalidResourceHandle;
  return stream;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const CUstream_st* const own = use_stream(stream);
  if (own == nullptr || !own->capture) return work();
  own->capture->nodes.push_back(std::move(work));
}

cudaStream_t create_stream(bool blocking) {
  auto made = std::make_unique<CUstream_st>(CUstream_st{current(), blocking, nullptr});
  cudaStream_t handle = made.get();
  all().streams[handle] = std::move(made);
  return handle;
}

void fault(std::string what) {
  all().faults.push_back(std::move(what));
  throw cudaErrorIllegalAddress;
}

char* allocate(std::size_t size, CUctx_st* context) {
  if (size > std::size_t{1} << 34) throw cudaErrorMemoryAllocation;
  const std::shared_ptr<char> pages = ring_model::map_zeros(std::max<std::size_t>(size, 1));
  all().memory[pages.get()] = {size, context, pages, all().next_id++};
  return pages.get();
}

std::map<const char*, allocation>::iterator allocation_at(const void* address) {
  const auto* const wanted = static_cast<const char*>(address);
  auto found = all().memory.upper_bound(wanted);
  if (found == all().memory.begin()) return all().memory.end();
  --found;
  return wanted < found->first + found->second.size ? found : all().memory.end();
}

void require_memory(const void* address, const char* user) {
  const auto found = allocation_at(address);
  if (found != all().memory.end() && (found->second.context == nullptr || found->second.context == current())) return;
  fault(std::string(user) + " used memory that its context does not have");
}

}  // namespace stand_in
