// What passes between `cutictoc run` and the processes under it: options one way, and a journal the other.
// tools/cutictoc/_run.py is the other end.
#pragma once

#include <cutictoc/profiler.hpp>
#include <filesystem>
#include <string_view>

namespace cutictoc::run {

class settings {
 public:
  /// Whether the environment is one that the command set up.
  static bool given();

  /// Reads the environment.
  settings();

  /// Whether this is the program that the command itself started.
  [[nodiscard]] bool is_first_process() const;

  /// Throws `usage_error` for an option that no profiler takes.
  void check() const;

  /// The options, with a file that no other process of this run has.
  [[nodiscard]] profiler_options claim_file() const;

  /// Appends to the journal. If the command is gone, so is the entry.
  void report(std::string_view event, std::string_view text = {}) const;

 private:
  std::filesystem::path folder_;
  profiler_options options_;
  long command_pid_;
};

}  // namespace cutictoc::run
