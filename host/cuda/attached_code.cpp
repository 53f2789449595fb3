#include "host/cuda/attached_code.hpp"

#include <numeric>
#include <set>

#include "kernels/ring_control.hpp"

namespace cutictoc::detail {
namespace {

constexpr const char* other_version = "cutictoc: the code given to attach was compiled with another version's header";

/// A graph switches at most this many translation units and modules.
constexpr std::size_t most_switches = 1 << 16;

struct symbols {
  void* settings = nullptr;
  void* anchor = nullptr;
};

symbols locate(const unit* code) {
  symbols found;
  if (code->locate == nullptr) return {};
  const auto status = static_cast<cudaError_t>(code->locate(&found.settings, &found.anchor));
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidSymbol) return {};
  check(status, "finding an instrumented module on the device");
  return found;
}

template <class Handle, class Find>
symbols locate_loaded(Handle code, Find find) {
  if (code == nullptr) throw usage_error("cutictoc: attach was given a null handle");
  const auto global = [&](const char* name, std::size_t expected) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    const CUresult status = find(&address, &bytes, code, name);
    if (status == CUDA_ERROR_NOT_FOUND) {
      throw usage_error(
          "cutictoc: the code given to attach has no probe. It must include <cutictoc/cutictoc.cuh> without "
          "CUTICTOC_DISABLE, and unless NVRTC compiles it, define CUTICTOC_ATTACHABLE");
    }
    check(status, "finding the probe in the code given to attach");
    if (bytes != expected) throw usage_error(other_version);
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  };
  return {global("cutictoc_config", sizeof(config)), global("cutictoc_anchor", sizeof(u64))};
}

symbols locate(CUmodule code) { return locate_loaded(code, driver().module_global); }
symbols locate(CUlibrary code) { return locate_loaded(code, driver().library_global); }

CUmodule module_of(CUmodule code) { return code; }

CUmodule module_of(CUlibrary code) {
  CUmodule found = nullptr;
  driver().module_of_library(&found, code);
  return found;
}

CUmodule module_of(const unit* code) {
  cudaFunction_t function = nullptr;
  CUmodule found = nullptr;
  check(static_cast<cudaError_t>(code->find_kernel(&function)), "finding an instrumented module's kernels");
  driver().module_of_function(&found, function);
  return found;
}

/// Zero where there is no memory.
unsigned long long buffer_at(const void* address) {
  unsigned long long id = 0;
  const CUresult status =
      driver().pointer_attribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, reinterpret_cast<CUdeviceptr>(address));
  return status == CUDA_SUCCESS ? id : 0;
}

}  // namespace

attached_code::attached_code(const config& settings, cudaStream_t stream) : settings_(settings), stream_(stream) {
  if (settings.recording == 0) return;
  seeds_ = allocate_pinned<std::uint16_t>(1 << 16);
  std::iota(seeds_.get(), seeds_.get() + (1 << 16), 0);
}

attached_code::~attached_code() {
  if (context_is_gone || places_.empty()) return;
  try {
    // Running kernels go on using every setting but `recording`.
    set_recording(false, stream_);
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    for (const auto& [code, at] : places_) write(at.settings, {});
  } catch (const cuda_error&) {  // NOLINT(bugprone-empty-catch): a dead context runs no more kernels.
  }
}

void attached_code::write(char* address, const config& settings) {
  CUTICTOC_CHECK(cudaMemcpyAsync(address, &settings, sizeof settings, cudaMemcpyHostToDevice, stream_));
  CUTICTOC_CHECK(cudaStreamSynchronize(stream_));
}

/// A module that was unloaded without `detach` must not be written to: the program may own its memory by now.
void attached_code::drop_unloaded() {
  const std::size_t before = places_.size();
  for (auto each = places_.begin(); each != places_.end();) {
    const bool gone =
        !std::holds_alternative<const unit*>(each->first) && buffer_at(each->second.settings) != each->second.buffer;
    each = gone ? places_.erase(each) : std::next(each);
  }
  if (places_.size() != before) list_switches();
}

/// Writes the list from its end, so that a replay which reads the list meanwhile finds only code that is or was just in
/// it.
void attached_code::list_switches() {
  static_assert(offsetof(config, recording) == 0);
  if (!switches_) return;
  std::vector<unsigned char*> all;
  all.reserve(places_.size() + 1);
  for (const auto& [code, at] : places_) all.push_back(reinterpret_cast<unsigned char*>(at.settings));
  all.resize(std::min(all.size(), most_switches));
  all.push_back(nullptr);
  for (std::size_t i = all.size(); i-- > 0;) __atomic_store_n(&switches_.get()[i], all[i], __ATOMIC_RELEASE);
}

u64 attached_code::attach(probed_code added) {
  if (!std::holds_alternative<const unit*>(added)) drop_unloaded();
  if (places_.count(added) != 0) return 0;
  const symbols found = std::visit([](auto code) { return locate(code); }, added);
  if (found.settings == nullptr) return 0;
  if (!std::holds_alternative<const unit*>(added)) {
    u64 signature = 0;
    CUTICTOC_CHECK(cudaMemcpyAsync(&signature, found.anchor, sizeof signature, cudaMemcpyDeviceToHost, stream_));
    CUTICTOC_CHECK(cudaStreamSynchronize(stream_));
    if (signature != site::signature) throw usage_error(other_version);
  }
  auto* const address = static_cast<char*>(found.settings);
  places_[added] = {address, buffer_at(address)};
  config settings = settings_;
  write(address, settings);
  settings.recording |= recording_ ? 1 : 0;
  write(address, settings);
  list_switches();
  return reinterpret_cast<u64>(found.anchor);
}

std::string attached_code::sources_in(probed_code attached) {
  CUmodule module = std::visit([](auto code) { return module_of(code); }, attached);
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  if (driver().module_global(&address, &bytes, module, "cutictoc_sources") != CUDA_SUCCESS) return {};
  std::string text(bytes, '\0');
  check(driver().copy_to_host(text.data(), address, bytes, stream_), "reading a kernel's source text");
  CUTICTOC_CHECK(cudaStreamSynchronize(stream_));
  return text;
}

bool attached_code::detach(probed_code leaving) {
  const bool is_unit = std::holds_alternative<const unit*>(leaving);
  if (!is_unit) drop_unloaded();
  const auto found = places_.extract(leaving);
  if (!found) return false;
  list_switches();
  if (is_unit) return true;
  // It may stay loaded, and run after the rings are gone.
  try {
    CUTICTOC_CHECK(cudaDeviceSynchronize());
    write(found.mapped().settings, {});
  } catch (const cuda_error&) {
    places_.emplace(leaving, found.mapped());
    throw;
  }
  return true;
}

void attached_code::set_recording(bool on, cudaStream_t stream) {
  drop_unloaded();
  for (const auto& [code, at] : places_)
    check(cudaMemsetAsync(at.settings, on ? 1 : 0, 1, stream), "pausing or resuming");
  recording_ = on;
}

void attached_code::set_recording_in_graph(bool on, cudaStream_t stream, u32 profiler) {
  drop_unloaded();
  if (!switches_) switches_ = allocate_pinned<unsigned char*>(most_switches + 1);
  list_switches();
  set_switches(stream, profiler, switches_.get(), on);
  recording_ = on;
}

void attached_code::leave_paused() {
  set_recording(false, stream_);
  CUTICTOC_CHECK(cudaStreamSynchronize(stream_));
  places_.clear();
}

std::vector<CUmodule> attached_code::modules() {
  drop_unloaded();
  std::set<CUmodule> all;
  for (const auto& [code, at] : places_) all.insert(std::visit([](auto each) { return module_of(each); }, code));
  return {all.begin(), all.end()};
}

void attached_code::reseed(cudaStream_t stream) {
  if (!seeds_ || (settings_.block_odds & settings_.launch_odds) == ~0U) return;
  drop_unloaded();
  const std::uint16_t* const seed = seeds_.get() + ++seed_;
  for (const auto& [code, at] : places_)
    check(cudaMemcpyAsync(at.settings + 2, seed, sizeof *seed, cudaMemcpyHostToDevice, stream), "seeding the sampling");
}

}  // namespace cutictoc::detail
