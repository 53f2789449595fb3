// The instrumented code on one device, and the settings that point it at the rings.
#pragma once

#include <map>
#include <string>

#include "host/cuda/driver.hpp"
#include "host/cuda/gpu_collector.hpp"
#include "host/cuda/resources.hpp"

namespace cutictoc::detail {

/// Its device must be current in every call.
class attached_code {
 public:
  /// `settings` have recording off.
  attached_code(const config& settings, cudaStream_t stream);
  attached_code(const attached_code&) = delete;
  attached_code& operator=(const attached_code&) = delete;
  /// Waits for the device if any code is attached, and leaves that code as it was with no profiler.
  ~attached_code();

  /// Returns the address of its anchor; zero if it is attached already, or has no code for this device.
  u64 attach(probed_code added);
  /// As in `gpu_collector`.
  std::string sources_in(probed_code attached);
  bool detach(probed_code leaving);
  void set_recording(bool on, cudaStream_t stream);
  /// The same in a stream that is being captured. Replays do nothing once `profiler`, a marker log's serial, has ended.
  void set_recording_in_graph(bool on, cudaStream_t stream, u32 profiler);
  /// Pauses all code and forgets it, without waiting for the device. The code's settings still point at the rings.
  void leave_paused();

  /// The driver's modules of all attached code. It may load a kernel, which waits for the device.
  std::vector<CUmodule> modules();

  /// Makes the launches that follow in `stream` draw anew for sampling, even if they repeat a grid id.
  void reseed(cudaStream_t stream);

 private:
  struct place {
    char* settings;
    unsigned long long buffer;  // The driver's id of the memory there, by which a module is seen to be gone.
  };

  void write(char* address, const config& settings);
  void drop_unloaded();
  void list_switches();

  const config settings_;
  cudaStream_t stream_;
  std::map<probed_code, place> places_;
  bool recording_ = true;
  pinned_memory<unsigned char*> switches_;  // Allocated for the first graph, and from then on kept as `places_` are.
  pinned_memory<std::uint16_t> seeds_;  // Every value, since a copy reads its source only when the stream gets there.
  std::uint16_t seed_ = 0;
};

}  // namespace cutictoc::detail
