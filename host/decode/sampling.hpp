// Turns the sampling options into the settings that the probe draws by.
#pragma once

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

/// A bit for each chosen block; empty for all.
std::vector<u32> block_bits(const sampling& rules);

/// Makes `settings` obey `rules`. `blocks` is a copy of `block_bits` that kernels can read.
void apply_sampling(const sampling& rules, const u32* blocks, u32 hardware_slots, config& settings);

}  // namespace cutictoc::detail
