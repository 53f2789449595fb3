// Reads the model's rings as a stream or a snapshot does, and gathers what the reads bring.
#pragma once

#include "host/arrays/host_backend.hpp"
#include "host/live/launch_joiner.hpp"
#include "host/model/joined_launches.hpp"
#include "host/model/totals.hpp"
#include "tests/support/stray_writes.hpp"

namespace ring_model {

/// A model GPU with a clock that the test moves, and one stream of reads.
struct bench {
  explicit bench(ring_layout layout, cutictoc::keep policy = cutictoc::keep::latest) : device(layout, policy) {}

  reading tick(double ns = 700) { return sm(now_ns += ns); }

  void pass(warp& w, u64 where, std::optional<u32> value = {}) {
    const reading start = tick(100);
    if (with_openings) device.open(w, where == work ? work_opening : where, start);
    device.close(w, where, start.clock, tick(), value);
  }

  void bare_pass(const identity& who, u64 where, std::optional<u32> value = {}) {
    const reading start = tick(100);
    device.close_bare(who, where, start, tick(), value);
  }

  [[nodiscard]] raw_facts facts() const {
    raw_facts all = device.facts;
    all.now_timer = sm.first_timer;
    return all;
  }

  cutictoc::capture as_capture(decoded_batch part) {
    join_launches(part.data.info);
    if (with_strays) expect_well_formed(part.data, false);
    warned += warns_of_damage(part.data.info) ? 1 : 0;
    EXPECT_TRUE(with_strays || warned == 0);
    return capture_data::wrap(std::move(part.data));
  }

  /// Returns how many samples it brought.
  std::size_t drain(reach how_far = reach::settled) {
    tick(read_gap_ns);
    reader.look();
    ring_batch batch = reader.read(how_far);
    batch.device.id = 0;
    batch.device.nominal_hz = sm.hz;
    const std::size_t before = samples.size();
    for (decoded_batch& each : decode_in_parts(std::move(batch), names, device.site_reader(), scratch, 8)) {
      joiner.join(each, next_launch);
      const cutictoc::capture& part = parts.emplace_back(as_capture(std::move(each)));
      missed += lost(part);
      add_totals(whole.totals, part.info().totals);
      whole.regions = part.info().regions;
      exact = exact && part.info().devices[0].losses.exact;
      for (const cutictoc::sample& s : part.samples()) samples.push_back(s);
    }
    return samples.size() - before;
  }

  cutictoc::capture snapshot(u64 most = ~u64{0}) {
    ring_reader fresh(device.layout, facts(), bytes);
    fresh.look();
    ring_batch batch = fresh.read(reach::everything, most);
    batch.device.id = 0;
    return as_capture(decode_batch(std::move(batch), names, device.site_reader()));
  }

  gpu device;
  steady_sm sm{1.98e9, 0x3A'FFFF'0000, 0x18A5'77C1'FFF0'0000};
  double now_ns = 0;
  double read_gap_ns = 200;
  bool with_openings = false, with_strays = false;
  u32 warned = 0;
  u64 work = device.add_site("work", 1), work_opening = device.add_site("work", 2), wait = device.add_site("wait", 3);
  source bytes = device.make_source([this] { return sm(now_ns).timer; });
  ring_reader reader{device.layout, facts(), bytes};
  catalog names;
  host_backend scratch;
  launch_joiner joiner;
  u32 next_launch = 0;
  std::vector<cutictoc::capture> parts;
  std::vector<cutictoc::sample> samples;
  cutictoc::capture_info whole;  ///< Has the totals so far.
  u64 missed = 0;
  bool exact = true;
};

}  // namespace ring_model
