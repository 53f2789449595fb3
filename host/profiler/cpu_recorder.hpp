// Records the regions of CPU threads, each in a ring of its own.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "host/decode/catalog.hpp"
#include "host/decode/raw.hpp"
#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

struct thread_log;

/// The recording threads share ownership of the recorder, so it outlives its profiler while a thread is in a TOC.
class cpu_recorder {
 public:
  static constexpr u32 no_measure = ~0U;

  cpu_recorder(const profiler_options& options, std::shared_ptr<catalog> names, u64 origin_ns);

  /// Makes `recorder` the target of the static functions below. Null stops the recording.
  static void install(std::shared_ptr<cpu_recorder> recorder);

  /// The macros reach these four functions through `hooks`.
  static void record(const site* where, u64 start_ns, u64 end_ns, const u32* value);
  static void lap(const site* where, u64 end_ns, const u32* value);
  static thread_role enter(const site* kernel, bool wanted);
  static void leave(thread_role outer);

  /// Drops the threads' caches of site addresses. Call it before a library is unloaded, since another library may put
  /// its sites at the same addresses.
  static void forget_sites();

  /// A region belongs to the innermost measure that its own thread has open, or else to the latest open measure of any
  /// thread.
  void open_measure(u32 id);
  void close_measure(u32 id);

  void set_paused(bool paused) { paused_ = paused; }

  enum class mode : std::uint8_t {
    take,    ///< Empties the rings.
    peek,    ///< Leaves the rings as they are.
    stream,  ///< Empties the rings. Launches go on until their measures close. For one thread only.
  };

  /// Returns the recorded samples, with their launches, their totals and the CPU's device. New launches take their ids
  /// from `next_launch`.
  capture_data drain(u32& next_launch, mode how);

 private:
  struct open_launch {
    std::optional<u32> id;                                      // Empty until a sample is kept.
    std::string kernel;                                         // The function of its first region.
    std::map<std::pair<u32, std::uint16_t>, double> last_ends;  // By thread and role.
  };

  static void describe_launches(const columns& rows, const std::map<u32, open_launch*>& by_id, capture_info& info);
  static thread_log* this_thread_log();
  /// Returns how many entries a full ring may add to its `room`.
  std::size_t more_room(std::size_t room);

  const std::size_t capacity_;
  const keep keep_;
  const std::shared_ptr<catalog> names_;
  const u64 origin_ns_;
  std::atomic<bool> paused_{false};
  std::atomic<u32> latest_measure_{no_measure};
  std::mutex mutex_;
  std::vector<u32> open_measures_;
  std::vector<std::shared_ptr<thread_log>> logs_;
  u32 threads_ = 0;
  const bool streaming_;
  const i64 pool_size_;
  std::atomic<i64> pool_;                // The entries that rings may still add until the next drain.
  std::vector<u32> closed_measures_;     // Those closed since the stream's last drain.
  std::map<u32, open_launch> streamed_;  // By measure.
};

}  // namespace cutictoc::detail
