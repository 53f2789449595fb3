// All that records for one profiler: the CPU's threads, the GPUs, and the names that they share.
#pragma once

#include "host/profiler/cpu_recorder.hpp"
#include "host/profiler/pending_measures.hpp"
#include "host/profiler/profiler_hooks.hpp"

namespace cutictoc::detail {

/// Any thread may call it, except that `open_gpu` and `collect` are calls of the program, as in `gpu_collector`.
class recorders {
 public:
  recorders(const profiler_options& given, profiler_hooks given_hooks);
  /// Makes no call on `platform`. Its owner calls `open_current_gpu` ahead of each device's first launch.
  recorders(const profiler_options& given, gpu_platform& platform, u64 origin_ns);

  /// The collectors, which live as long as this.
  [[nodiscard]] std::vector<gpu_collector*> gpus() const;
  [[nodiscard]] bool has_gpu() const { return platform_ != nullptr; }

  /// The collector of the calling thread's device, or null if there is to be none.
  gpu_collector* open_current_gpu();
  /// Opens the devices that the process has begun to use, unless the options name the devices.
  void open_gpus_in_use();
  void set_recording(bool on, stream_handle stream);

  /// What every capture of this profiler says.
  [[nodiscard]] file_info process() const;
  /// Adds that, and the names so far, to the info of what was decoded.
  void complete(file_info& part) const;
  void name_value(value_name named);
  /// For the next collect, or the next part of a stream.
  void add_note(note added);
  std::vector<note> take_notes();

  [[nodiscard]] note no_gpu_note() const;

  /// Decodes a device's rings now, for the next `collect`.
  void decode_for_collect(gpu_collector& gpu);
  /// Detaches code that is about to be unloaded. The code's sites go with it, so on each GPU where the code was
  /// attached, `decode` must decode the recorded regions before it returns.
  void detach(probed_code leaving, const std::function<void(gpu_collector&)>& decode) const;
  capture collect();
  capture snapshot(std::optional<std::size_t> max_regions);

  const profiler_options options;
  const profiler_hooks hooks;
  const std::shared_ptr<catalog> names = std::make_shared<catalog>();
  pending_measures measures;
  std::atomic<u32> next_measure{0};

 private:
  gpu_collector& open_gpu(int id);
  capture_data read_live(gpu_collector& gpu, u64 most_slots, u32 first_launch);
  capture assemble(std::vector<capture_data> parts, std::uint64_t ended, bool taking);

  mutable std::mutex mutex_;  // Never held during a CUDA call.
  file_info process_;
  std::vector<note> notes_;
  std::vector<capture_data> parts_;  // Taken from the rings, and not yet handed out.
  u32 next_launch_ = 0;
  std::string why_no_gpu_;
  gpu_platform* const platform_;
  const bool opened_before_launches_ = false;
  std::vector<std::unique_ptr<gpu_collector>> gpus_;
  std::vector<int> crashed_and_read_;  // Crashed devices whose rings a collect has read.
  bool recording_ = true;

 public:
  const std::shared_ptr<cpu_recorder> cpu;
};

}  // namespace cutictoc::detail
