// The user's names of regions, roles and labels, in messages and look-ups.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cutictoc::detail {

/// `text` with control characters and invalid UTF-8 escaped, so that it is safe on one line of a terminal.
std::string printable(std::string_view text);

/// The first few of `names`, printable and parted by commas, and then how many more there are.
std::string list_names(const std::vector<std::string>& names);

/// Whether each of `known` is among `wanted`; all are if that is empty.
/// Throws `usage_error`, which lists the known ones, for a name that is not. `kind` is "region" or "role".
std::vector<bool> match_names(std::string_view kind, const std::vector<std::string>& known,
                              const std::vector<std::string>& wanted);

}  // namespace cutictoc::detail
