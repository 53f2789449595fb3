// Where a streaming profiler's parts go: into the capture file, and into the statistics of the whole run.
#pragma once

#include <cutictoc/summary.hpp>
#include <filesystem>
#include <memory>

#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

/// A file error ends the file, whose whole batches stay readable, and adds a note to the summary. The statistics go on.
class run_log {
 public:
  /// With an empty `path` it keeps statistics alone. Otherwise it replaces that file at once, with a capture that has
  /// no samples yet, or throws `filesystem_error`.
  run_log(const std::filesystem::path& path, const file_info& process);
  run_log(const run_log&) = delete;
  run_log& operator=(const run_log&) = delete;
  /// Finishes, silently.
  ~run_log();

  /// From one thread at a time, and not after `finish`. Never throws for a file error. Queues, in bounded memory: it
  /// blocks when the log is too far behind. A part becomes one batch of the file, and may have no rows. Its info has:
  /// - `sampling`, `value_names`, and the regions, roles and sites so far;
  /// - devices with this part's losses, rates and errors;
  /// - the launch of each of its rows, with what this part adds: extents join, and warps and lifetimes add up;
  /// - the measures and notes that are new, and running warps if they are to replace the earlier ones.
  void append(capture_data part);

  /// Waits until all that was appended is in the file and the summary. Then throws the first error, each time.
  void wait();

  /// Ends the stream, and then does as `wait`. Idempotent.
  void finish();

  /// From any thread at any time. Waits for at most one part to be added.
  [[nodiscard]] cutictoc::summary summary() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace cutictoc::detail
