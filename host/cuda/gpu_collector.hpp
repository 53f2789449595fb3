// The profiler's view of the GPUs. Nothing here needs CUDA's headers.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <string>
#include <variant>

#include "host/cuda/collect_observer.hpp"
#include "host/live/ring_holders.hpp"
#include "host/live/ring_reader.hpp"

namespace cutictoc::detail {

/// Device code with a probe in it.
using probed_code = std::variant<const unit*, CUmod_st*, CUlib_st*>;

struct gpu_health {
  enum class state : std::uint8_t { working, crashed, reset };

  state now = state::working;
  std::exception_ptr error;  ///< Why it cannot be waited for, if it cannot.
  note remark;               ///< The same for a capture.
};

/// One device. Its destructor waits for the device, and leaves all code as it was with no profiler.
class gpu_collector {
 public:
  virtual ~gpu_collector() = default;

  [[nodiscard]] virtual int id() const = 0;

  /// What this device lacks for the options.
  [[nodiscard]] virtual std::vector<note> shortcomings() const { return {}; }

  /// From any thread. Waits for the device's kernels, if `waiting`.
  virtual gpu_health health(bool waiting) = 0;

  /// From any thread, just before `begin_measure`. Waits briefly for the measures of other threads to end.
  virtual void take_turn(u32 measure) = 0;

  // The calls of the program: one at a time. They can wait behind its other CUDA calls.

  /// Points code at the rings, and returns whether the code is new to them. A unit is passed over if it has no code for
  /// this device, or if CUDA does not know it yet.
  virtual bool attach(probed_code added) = 0;
  /// The JSON that the PTX pass has left in attached code, with its sources and line spans. Empty for other code.
  virtual std::string sources_in(probed_code /*attached*/) { return {}; }
  /// Returns whether it was attached. Its sites are kept until `forget_sites`.
  virtual bool detach(probed_code leaving) = 0;
  virtual void forget_sites() = 0;
  virtual void set_recording(bool on, stream_handle stream) = 0;
  virtual void begin_measure(u32 id, std::string_view label, stream_handle stream, bool with_events) = 0;
  /// Throws if a launch since `begin_measure` failed, unless `quietly`.
  virtual void end_measure(u32 id, bool quietly) = 0;
  /// Before the last drains of a stream: reads the cudaEvents of finished measures, if the device `works`.
  virtual void catch_up(bool works) = 0;
  /// Call it right after `health(true)`.
  /// Sets the samples, device, launches, measures and notes, and whatever the GPU has reduced.
  virtual capture_data collect(catalog& names, u32 first_launch) = 0;

  // From any thread, at any time. With streaming or a watchdog they wait for nothing that the program does.

  virtual ring_batch snapshot(u64 most_slots) = 0;
  virtual std::vector<ring_holder> holders() = 0;
  virtual bool read_site(u64 address, site& into) = 0;

  // For the thread that streams, as in `ring_reader`.

  virtual backlog look(i64 patience_ns) = 0;
  virtual ring_batch drain(reach how_far, u64 most_slots) = 0;
};

/// The GPUs of this process.
class gpu_platform {
 public:
  virtual ~gpu_platform() = default;

  /// The calling thread's. For a thread that has not used CUDA, it is a GPU that the process uses, if there is any.
  virtual int current() = 0;
  /// Those on which the process has a context.
  virtual std::vector<int> in_use() = 0;
  /// Each replay of a captured measure takes an id from `next_measure`.
  virtual std::unique_ptr<gpu_collector> open(int id, const profiler_options& options, u64 origin_ns,
                                              std::atomic<u32>& next_measure, const collect_observer& observer) = 0;
};

/// Null, with the reason in `why_not`, if this process has no GPU. Throws `cuda_error` if it has one that is unusable.
gpu_platform* find_cuda(std::string& why_not);

}  // namespace cutictoc::detail
