// Reads a device's rings while kernels write to them, and changes nothing there. docs/internals.md has the method.
#pragma once

#include "host/live/buffer_tables.hpp"
#include "host/live/draw_memory.hpp"
#include "host/live/reached_timer.hpp"
#include "host/live/ring_batch.hpp"
#include "host/live/ring_copy.hpp"
#include "host/live/running_census.hpp"

namespace cutictoc::detail {

/// What waits to be read.
struct backlog {
  u64 slots = 0;       ///< As far as the rings' states show.
  double fullest = 0;  ///< The greatest part of any ring that those take.
  /// Warps that have held their ring for a while. What they have written shows only in a read.
  u32 long_visits = 0;
};

/// Each read takes what the reads before it have not.
class ring_reader {
 public:
  /// `source` must outlive it. `facts.now_timer` is a time that the device's timer has reached.
  ring_reader(const ring_layout& layout, const raw_facts& facts, buffer_source& source);

  /// Looks at the rings' states alone, which is quick. A stream follows a warp only once it has run for `patience_ns`,
  /// or 2 ms if that is more.
  backlog look(i64 patience_ns = 0);

  /// With `most`, it takes only about that many slots: the latest of each ring.
  ring_batch read(reach how_far, u64 most = ~u64{0});

 private:
  struct ring_progress {
    u64 position = 0;      // Earlier reads have dealt with all before it.
    bool unbroken = true;  // They have missed no record of the warp that wrote next.
    u64 head = 0;          // As the latest read found it.
    u64 waiting = 0;       // At most this many passes from `position` on were in the totals of the latest read.
  };
  struct slot_progress {
    ring_progress rings[ring_kinds];
    u64 seen_start = 0;  // The `counted_to.timer` of the slot's holder, ...
    u64 seen_since = 0;  // ... and the timer at the first look that found it.
    slot identity{};     // That of a segment which earlier reads have taken the beginning of, or else blank.
    // The rest describes the warp that was followed last.
    u64 lived_from = 0;  // Its `counted_to.timer`.
    reading last_end;
    u64 followed_at = 0;
    u64 look_ahead = 0;
  };
  struct planned_copy {
    u32 hardware_slot;
    ring_kind kind;
    bool follows;  // It reaches past the head, to what a running warp has written.
    slot_state before;
    ring_copy copy;
  };
  struct read_plan {
    reach how_far;
    u64 most_a_ring;
    u64 horizon;  // A timer. A settled read leaves records that end later for the next.
  };

  [[nodiscard]] bool is_followed(u32 hardware_slot, reach how_far) const;
  [[nodiscard]] u64 count_rings_in_use(reach how_far) const;
  [[nodiscard]] std::vector<u32> grids_of_holders() const;
  std::optional<planned_copy> plan_copy(u32 hardware_slot, ring_kind kind, const read_plan& plan, ring_batch& batch);
  void carry_out(std::vector<planned_copy>& planned, u64 slots);
  void take(const planned_copy& planned, const read_plan& plan, ring_batch& batch);
  void add_run(const planned_copy& planned, u64 ended, u64 open, bool names_open, bool running, ring_batch& batch);
  void follow(const planned_copy& planned, array<const slot> taken, u64 seen, ring_batch& batch);
  void count(device_totals totals, reach how_far, census& counted);

  ring_layout layout_;
  raw_facts facts_;
  buffer_source& source_;
  buffer_tables tables_;
  reached_timer reached_;
  running_census census_;
  draw_memory draws_;
  std::vector<slot_progress> progress_;
  std::vector<slot> copied_;
  u64 looked_timer_ = 0;
  i64 patience_ns_ = 0;
  u64 latest_end_ = 0;      // The timer of the latest record that the read in hand has seen.
  u64 expected_slots_ = 0;  // Those of the last read, or what a later look found if that is more.
};

}  // namespace cutictoc::detail
