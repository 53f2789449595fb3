// The source text that modules from the PTX pass bring along. A profiler attaches every such module of the process, so
// a module's text goes into captures only once its kernel has recorded.
#pragma once

#include <mutex>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

/// Any thread may call it.
class held_sources {
 public:
  /// Takes the `sources` and `line_spans` of one module.
  void add(file_info module);

  /// Sets those two lists of `info` by its sites and totals. From call to call the lists only grow.
  void describe(file_info& info);

 private:
  std::mutex mutex_;
  std::vector<file_info> waiting_;
  file_info shown_;
};

}  // namespace cutictoc::detail
