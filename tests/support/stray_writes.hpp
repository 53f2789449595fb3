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

inline void damage(ring_model::gpu& device, std::uint32_t hits, std::mt19937& random) {
  const std::array parts{bytes_of(device.slots), bytes_of(device.slots), bytes_of(device.slots),
                         bytes_of(device.bare),  bytes_of(device.words), bytes_of(device.counters)};
  for (; hits > 0; --hits) {
    const stray kind = any_stray(random);
    stray_write(parts[random() % parts.size()], kind, random);
  }
}

/// One write, which may also hit the description of a running warp. Only the first ring's busy bit can change, so
/// that warps still find rings.
inline void damage_while_running(ring_model::gpu& device, std::mt19937& random) {
  const auto before = device.words;
  if (random() % 5 == 0) {
    stray_write(bytes_of(device.holders), any_stray(random), random);
  } else {
    damage(device, 1, random);
  }
  for (std::size_t r = 1; r < before.size(); ++r) device.words[r] = (device.words[r] & ~1ULL) | (before[r] & 1);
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
