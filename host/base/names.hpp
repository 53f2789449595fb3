// The user's names of regions, roles and labels, in messages and look-ups.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cutictoc::detail {

/// Returns `text` with control characters and invalid UTF-8 escaped, so that it is safe on one line of a terminal.
std::string printable(std::string_view text);

/// Returns the first 40 of `names`, printable and separated by commas, and then says how many more there are.
std::string list_names(const std::vector<std::string>& names);

/// Returns, for each of `known`, whether it is among `wanted`. An empty `wanted` matches every name. Throws
/// `usage_error`, with a list of the known names, if a wanted name is unknown. `kind` is "region" or "role".
std::vector<bool> match_names(std::string_view kind, const std::vector<std::string>& known,
                              const std::vector<std::string>& wanted);

}  // namespace cutictoc::detail
