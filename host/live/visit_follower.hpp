// Follows one warp that holds a ring, and cuts what it has written into visits that the decoder can read.
#pragma once

#include "host/live/entry_times.hpp"
#include "host/live/ring_batch.hpp"

namespace cutictoc::detail {

/// Two copies of one ring, the second made after the first; or one copy twice. A copy is not of one moment, so the
/// first says how far the warp had come, and the second, by which all of that had landed, what it wrote.
struct ring_copies {
  const slot* first = nullptr;
  const slot* second = nullptr;
  u64 size = 0;
  u64 limit = ~u64{0};   ///< The position at which a warp stops advancing, with keep::first.
  u64 wanted = ~u64{0};  ///< How far back to look in a ring that its warp has gone round.

  [[nodiscard]] const slot& early(u64 position) const { return first[position & (size - 1)]; }
  [[nodiscard]] const slot& late(u64 position) const { return second[position & (size - 1)]; }
};

inline bool operator==(const slot& x, const slot& y) { return x.a == y.a && x.b == y.b && x.c == y.c && x.d == y.d; }

/// The warp that holds a ring, as if it had recorded nothing.
warp_place place_at_claim(const ring_state& state);

/// Whether `held` is certainly an entry of the warp that holds a ring.
bool is_written_by(const ring_state& state, const slot& held, const read_moment& moment);

class visit_follower {
 public:
  /// Of the warp that `state` describes, whose first slot is at `head`. Empty if the copies do not show it.
  static std::optional<visit_follower> find(const ring_state& state, u64 head, const ring_copies& ring,
                                            const read_moment& moment);

  /// How far that warp had come in one `copy`; a whole ring past `head` at most.
  static u64 front_in(const ring_state& state, u64 head, const slot* copy, u64 size, const read_moment& moment);

  /// Takes in the entries that are new in `ring`.
  void advance(const ring_copies& ring, const read_moment& moment);

  /// Where its next entry will be. After a lap that no read saw, too low by a multiple of the ring's size.
  [[nodiscard]] u64 position() const { return position_; }
  /// Whether its entries have gone round the ring unseen.
  [[nodiscard]] bool lapped() const { return lapped_; }
  /// The regions that earlier batches have accounted for.
  [[nodiscard]] u64 counted() const { return counted_; }

  /// Adds the entries that no batch has yet, or the latest `most` slots of them, as one extent.
  void hand_over(ring_batch& batch, reach how_far, u64 most, const read_moment& moment);

  /// After it has handed over everything.
  void release_memory() { pending_ = std::vector<slot>(); }

  /// Once the warp has left: whether `ring` still holds all from `position` on.
  [[nodiscard]] bool is_unbroken(const ring_copies& ring) const { return ring.late(position_ - 1) == last_; }

  /// Once the warp has left: begins the extent that has the rest of its visit, or else says that it is `broken` off.
  extent_edges begin_rest(ring_batch& batch, bool broken) const;

  [[nodiscard]] warp_place place(const read_moment& moment) const;

 private:
  struct placed_entry {
    timed_entry times;
    slot entry{};
    bool has_value = false;
  };

  visit_follower(const ring_state& state, u64 head);

  void take(const slot* value, const slot& entry, const timed_entry& times);
  void track_openings(const placed_entry& placed);
  void scan(const ring_copies& ring, const read_moment& moment);
  void find_again(const ring_copies& ring, const read_moment& moment);

  slot identity_;
  warp_place who_;
  entry_times times_;
  reading cut_;  // Where the last part ended.
  u64 position_;
  slot last_{};       // Before `position_`. While it is there, the warp has not come round.
  slot beyond_[2]{};  // From `position_` on, at the last read.
  bool seen_ = false;
  bool lapped_ = false;
  bool lap_is_new_ = false;
  bool full_ = false;
  bool announced_ = false;
  u64 missed_ = 0;
  u64 counted_ = 0;
  std::vector<slot> pending_;  // The values and entries that no batch has yet.
  u64 pending_regions_ = 0;
  std::vector<placed_entry> open_;
  placed_entry closed_;
};

}  // namespace cutictoc::detail
