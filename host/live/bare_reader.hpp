// Reads the bare path's records while kernels add to them.
#pragma once

#include <array>

#include "host/live/buffer_source.hpp"
#include "host/live/ring_batch.hpp"

namespace cutictoc::detail {

class bare_reader {
 public:
  bare_reader(const ring_layout& layout, keep policy) : layout_(layout), keep_(policy) {}

  /// The most unread records of any shard, given the shards' `counters`.
  [[nodiscard]] u64 backlog(const std::vector<shard>& counters) const;

  /// Adds the unread records up to the tickets in `batch.counters`, at most the latest `most` of each shard.
  /// `staging` holds a shard's records.
  void read(buffer_source& source, char* staging, reach how_far, u64 most, ring_batch& batch);

 private:
  ring_layout layout_;
  keep keep_;
  std::array<u64, shards> next_{};
};

}  // namespace cutictoc::detail
