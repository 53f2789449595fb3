// What a faulty kernel writes over the profiler's buffer, and what must hold of the capture all the same.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <random>

#include "host/io/metadata.hpp"
#include "host/model/validate.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/ring_model.hpp"

/// `usual`, times the variable CUTICTOC_FUZZ_SCALE.
inline std::uint32_t fuzz_seeds(std::uint32_t usual) {
  const char* const scale = std::getenv("CUTICTOC_FUZZ_SCALE");
  return scale == nullptr ? usual : usual * static_cast<std::uint32_t>(std::stoul(scale));
}

enum class stray : std::uint8_t { bit_flip, zeros, ones, floats, noise, small_numbers, copy };

inline stray any_stray(std::mt19937& random) { return random() % 3 == 0 ? stray::bit_flip : stray(random() % 7); }

template <class Container>
cutictoc::detail::array<unsigned char> bytes_of(Container& all) {
  return {reinterpret_cast<unsigned char*>(all.data()), all.size() * sizeof all[0]};
}

/// Writes a word, a slot or a long run somewhere in `memory`, or with `everywhere` all of it.
inline void stray_write(cutictoc::detail::array<unsigned char> memory, stray kind, std::mt19937& random,
                        bool everywhere = false) {
  if (kind == stray::bit_flip) {
    memory[random() % memory.size] ^= 1U << random() % 8;
    return;
  }
  const std::size_t words = memory.size / 4;
  const std::size_t wanted = std::array<std::size_t, 4>{1, 4, 4, 1 + random() % 400}[random() % 4];
  const std::size_t count = everywhere ? words : std::min(wanted, words);
  const auto place = [&] { return 4 * (random() % (words - count + 1) / (count == 4 ? 4 : 1) * (count == 4 ? 4 : 1)); };
  unsigned char* const to = &memory[place()];
  if (kind == stray::copy) {
    std::memmove(to, &memory[place()], 4 * count);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    std::uint32_t word = kind == stray::ones ? ~0U : 0;
    if (kind == stray::noise) word = random();
    if (kind == stray::small_numbers) word = random() % 40;
    if (kind == stray::floats) {
      const float value = std::normal_distribution<float>()(random);
      std::memcpy(&word, &value, sizeof word);
    }
    std::memcpy(to + 4 * i, &word, sizeof word);
  }
}

/// The bytes of the model's buffer from `from` up to `to`.
inline cutictoc::detail::array<unsigned char> bytes_of(ring_model::gpu& device, std::size_t from, std::size_t to) {
  return {reinterpret_cast<unsigned char*>(device.memory.get()) + from, to - from};
}

inline cutictoc::detail::array<unsigned char> slots_of(ring_model::gpu& device) {
  return bytes_of(device, device.layout.slots_offset(), device.layout.bytes());
}

/// Half of the writes hit records. The others hit a table, and in the totals a row that is in use.
inline void damage(ring_model::gpu& device, std::uint32_t hits, std::mt19937& random) {
  using cutictoc::detail::ring_layout;
  const ring_layout& layout = device.layout;
  std::vector<std::size_t> rows{cutictoc::detail::overflow_row};
  for (std::size_t row = 0; row < cutictoc::detail::overflow_row; ++row) {
    if (device.buffer.keys[row] != 0) rows.push_back(row);
  }
  for (; hits > 0; --hits) {
    const std::size_t row = rows[random() % rows.size()];
    const std::size_t cell = cutictoc::detail::cell_index(row, random() % 2) * sizeof(cutictoc::detail::total_cell);
    const std::array tables{bytes_of(device, cell, cell + sizeof(cutictoc::detail::total_cell)),
                            bytes_of(device, layout.keys_offset() + row * 8, layout.keys_offset() + row * 8 + 8),
                            bytes_of(device, ring_layout::states_offset(), layout.keys_offset()),
                            bytes_of(device, ring_layout::states_offset(), layout.keys_offset()),
                            bytes_of(device, layout.keys_offset(), layout.frames_offset()),
                            bytes_of(device, layout.frames_offset(), layout.extents_offset()),
                            bytes_of(device, layout.extents_offset(), layout.passes_offset()),
                            bytes_of(device, layout.passes_offset(), layout.bare_offset()),
                            bytes_of(device, layout.bare_offset(), layout.slots_offset())};
    const stray kind = any_stray(random);
    stray_write(random() % 2 == 0 ? slots_of(device) : tables.at(random() % tables.size()), kind, random);
  }
}

inline bool warns_of_damage(const cutictoc::capture_info& info) {
  return has_note(info, "damaged_rings") || has_note(info, "unknown_sites");
}

inline auto has_no_nan() { return testing::Not(testing::ContainsRegex("[^a-z](nan|inf)[^a-z]")); }

/// Makes the checks that loading makes. `thoroughly` also goes through the file's metadata, and the summary.
inline void expect_well_formed(const cutictoc::detail::capture_data& data, bool thoroughly) {
  using namespace cutictoc::detail;
  const columns& rows = data.samples.view;
  EXPECT_NO_THROW(validate(thoroughly ? from_json(to_json(data.info)) : data.info, rows));
  EXPECT_TRUE(std::all_of(rows.duration_ns, rows.duration_ns + rows.size, [](double ns) { return ns >= 0; }));
  for (const cutictoc::device_info& device : data.info.devices) {
    EXPECT_TRUE(std::isfinite(device.measured_hz) && std::isfinite(device.fit_error_ns));
  }
  for (const cutictoc::launch_info& launch : data.info.launches) {
    for (const cutictoc::role_time& role : launch.roles) EXPECT_TRUE(std::isfinite(role.lifetime_ns));
  }
  if (!thoroughly) return;
  EXPECT_THAT(capture_data::wrap(data).summary().to_string(), has_no_nan());
}
