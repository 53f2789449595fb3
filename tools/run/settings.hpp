// What passes between `cutictoc run` and the processes under it: options one way, and a journal the other.
// tools/cutictoc/_recording/program.py is the other end.
#pragma once

#include <cutictoc/profiler.hpp>
#include <filesystem>
#include <string_view>

#include "host/profiler/launch_filter.hpp"

namespace cutictoc::run {

class settings {
 public:
  /// Returns whether `cutictoc run` has set up this process's environment.
  static bool given();

  /// Reads the environment.
  settings();

  /// Returns whether `cutictoc run` itself started this process.
  [[nodiscard]] bool is_first_process() const;

  /// Throws `usage_error` for an option that no profiler takes.
  void check() const;

  /// Returns null if every launch is to record. Throws as `check` does.
  [[nodiscard]] std::unique_ptr<detail::launch_filter> make_filter() const;

  /// Returns whether kernels that have PTX are to get probes.
  [[nodiscard]] bool places_probes() const { return places_probes_; }
  /// Holds the journal, and the socket of the PTX pass.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Returns the file of this process's rank, or an empty path if no launcher has started the process.
  [[nodiscard]] std::filesystem::path file_of_rank() const;

  /// Claims a file name that no other process of this run has, and returns the options with that file.
  [[nodiscard]] profiler_options claim_file() const;

  /// Appends an entry to the journal. The entry is dropped if the command has already ended.
  void report(std::string_view event, std::string_view text = {}) const;

 private:
  std::filesystem::path folder_;
  profiler_options options_;
  detail::launch_choice choice_;
  long command_pid_;
  bool places_probes_;
};

}  // namespace cutictoc::run
