// Sends the parts of a streamed run to the capture file and to the run's statistics, on background threads.
#pragma once

#include <cutictoc/summary.hpp>
#include <filesystem>
#include <memory>

#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

/// After a file error the log stops writing and adds a note to the summary. The file's whole batches stay readable, and
/// the statistics go on.
class run_log {
 public:
  /// Replaces the file at `path` at once with a capture that has no samples yet, or throws `filesystem_error`. With an
  /// empty `path` the log keeps only statistics. If another log is still writing that file, this one adds its pid to
  /// the name.
  run_log(const std::filesystem::path& path, const file_info& process);
  run_log(const run_log&) = delete;
  run_log& operator=(const run_log&) = delete;
  /// Ends the file as `finish` does, but throws nothing.
  ~run_log();

  [[nodiscard]] const std::filesystem::path& path() const;

  /// Queues a part, and waits only if the bounded queues are full. One thread at a time may call it. Throws
  /// `usage_error` after `finish`, and never throws for a file error. A part becomes one batch of the file, and may
  /// have no rows. The part's info must have:
  /// - `sampling`, `value_names`, and the regions, roles and sites so far;
  /// - devices with this part's losses, rates and errors;
  /// - the launch of each of its rows, with what this part adds: extents join, and warps and lifetimes add up. Every
  ///   part of one launch must give it the same `one_block_in`;
  /// - what this part adds to the totals;
  /// - the measures and notes that are new, and running warps if they are to replace the earlier ones.
  void append(capture_data part);

  /// Waits until all appended parts are in the file and the summary. Then throws the log's first error, if there has
  /// been one, on every call.
  void wait();

  /// Ends the file, and then waits and throws as `wait` does. It may be called again.
  void finish();

  /// Returns the summary so far. Any thread may call it, and waits for at most one part to be counted.
  [[nodiscard]] cutictoc::summary summary() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace cutictoc::detail
