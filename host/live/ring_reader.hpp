// Reads a device's rings while kernels write to them, and changes nothing there. docs/internals.md has the method.
#pragma once

#include <memory>

#include "host/live/bare_reader.hpp"
#include "host/live/visit_follower.hpp"

namespace cutictoc::detail {

/// What waits to be read.
struct backlog {
  u64 slots = 0;       ///< Of visits that have ended, and of bare records.
  double fullest = 0;  ///< The greatest part of any ring that they take.
  /// Warps that have held their ring for a while. What they have written shows only in a read.
  u32 long_visits = 0;
};

/// Each read takes what the reads before it have not.
class ring_reader {
 public:
  static u64 staging_bytes(const ring_layout& layout);

  /// `source` must outlive it.
  ring_reader(const ring_layout& layout, const raw_facts& facts, buffer_source& source);

  /// Looks at the rings' states alone, which is quick. A stream follows a warp only once it has run for `patience_ns`,
  /// or 2 ms if that is more.
  backlog look(i64 patience_ns = 0);

  /// Takes the visits that had ended at the last `look`, and what running warps have written. With `most`, only about
  /// that many slots: the latest of each ring.
  ring_batch read(reach how_far, u64 most = ~u64{0});

 private:
  struct ring_memory {
    u64 word = 0;  // The state at the last read, less its busy bit.
    u64 head = 0;
    std::unique_ptr<visit_follower> follower;
    u64 followed_timer = 0;  // When it last advanced.
  };
  struct read_plan {
    reach how_far;
    u64 most_a_ring;
    read_moment moment;
  };

  [[nodiscard]] u64 head_at(u32 ring, u64 word) const;
  [[nodiscard]] bool is_followed(u32 ring, reach how_far) const;
  [[nodiscard]] bool needs_two_copies(u32 ring, reach how_far) const;
  [[nodiscard]] u64 oldest_intact(u32 ring, const ring_copies& copies, const read_moment& moment) const;
  std::size_t copy_some(array<const u32> wanted, reach how_far, std::vector<ring_copies>& copies);
  void read_ring(u32 ring, const ring_copies& copies, const read_plan& plan, ring_batch& batch);
  void read_ended(u32 ring, const ring_copies& copies, u64 oldest, ring_batch& batch);
  void count_shards(ring_batch& batch);

  ring_layout layout_;
  raw_facts facts_;
  buffer_source& source_;
  bare_reader bare_;
  std::vector<ring_memory> rings_;
  std::vector<ring_state> before_;
  std::vector<u64> seen_since_;  // The timer at the first look that found each state.
  std::vector<shard> counters_;
  shard* const fresh_counters_;
  ring_state* const after_;
  char* const room_;
  u64 looked_timer_ = 0;
  i64 patience_ns_ = 0;
  u64 running_slots_ = 0;  // What running warps added to the last batch.
  std::array<u32, shards> orphaned_{};
  u64 no_ring_ = 0, first_run_ = 0;
};

}  // namespace cutictoc::detail
