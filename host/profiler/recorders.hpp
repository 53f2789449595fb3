// All that records for one profiler: the CPU's threads, the GPUs, and the names that they share.
#pragma once

#include "host/profiler/cpu_recorder.hpp"
#include "host/profiler/held_sources.hpp"
#include "host/profiler/pending_measures.hpp"
#include "host/profiler/profiler_hooks.hpp"

namespace cutictoc::detail {

/// Any thread may call the members. Those that open a GPU, detach code or collect must be called one at a time, like
/// "the calls of the program" in `gpu_collector`.
class recorders {
 public:
  /// Opens the GPUs that the options name, or else those in use. Throws `usage_error` if GPUs are named and there is
  /// none.
  recorders(const profiler_options& given, profiler_hooks given_hooks);
  /// Opens no GPU, and makes no call on `platform`. The owner must call `open_current_gpu` before each GPU's first
  /// launch.
  recorders(const profiler_options& given, gpu_platform& platform, u64 origin_ns);

  /// Returns the collectors of the open GPUs, which live as long as this object.
  [[nodiscard]] std::vector<gpu_collector*> gpus() const;
  [[nodiscard]] bool has_gpu() const { return platform_ != nullptr; }

  /// Returns the collector of the calling thread's GPU, and opens that GPU if need be. Returns null if there is no GPU,
  /// or if the options name only other GPUs.
  gpu_collector* open_current_gpu();
  /// Opens the devices that the process has begun to use, unless the options name the devices.
  void open_gpus_in_use();
  /// Attaches code that was loaded at run time, and keeps the source text that it holds for the captures.
  void attach(gpu_collector& gpu, probed_code loaded);
  /// Pauses or resumes all recorders. The current GPU switches in `stream`, and the others in their default streams.
  void set_recording(bool on, stream_handle stream);

  /// Returns the info that all captures of this profiler share: the process, the sampling and the value names.
  [[nodiscard]] file_info process() const;
  /// Adds that shared info, and the names so far, to the info of a decoded part.
  void complete(file_info& part) const;
  /// Adds the instrumented files that are loaded now to that shared info.
  void note_binaries();
  void name_value(value_name named);
  /// Keeps a note for the next collect, or the next part of a stream. A repeat of a waiting note is dropped.
  void add_note(note added);
  std::vector<note> take_notes();

  [[nodiscard]] note no_gpu_note() const;

  /// Waits for a GPU, decodes its rings, and keeps the samples for the next `collect`. Throws the GPU's error after a
  /// crash, unless the rings are in host memory and have not been read since.
  void decode_for_collect(gpu_collector& gpu);
  /// Detaches code that is about to be unloaded. The code's sites go with it, so on each GPU where the code was
  /// attached, `decode` must decode the recorded regions before it returns.
  void detach(probed_code leaving, const std::function<void(gpu_collector&)>& decode) const;
  /// These two do the work of the `profiler` members with the same names.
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
  mutable held_sources sources_;
  std::vector<note> notes_;
  std::vector<capture_data> parts_;  // Taken from the rings, and not yet handed out.
  u32 next_launch_ = 0;
  std::string why_no_gpu_;
  gpu_platform* const platform_;
  const bool opened_before_launches_ = false;
  std::vector<std::unique_ptr<gpu_collector>> gpus_;
  std::vector<int> crashed_and_read_;  // Crashed GPUs whose rings a collect has read.
  bool recording_ = true;

 public:
  const std::shared_ptr<cpu_recorder> cpu;
};

}  // namespace cutictoc::detail
