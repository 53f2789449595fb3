// Follows the brackets of a JSON text without parsing it.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cutictoc::detail {

/// Throws `format_error` for JSON that nests deeply enough to overflow a parser's stack. The parser's own callback
/// could do so too, but it takes quadratic time over a list of objects.
void check_json_depth(std::string_view text);

struct json_outline {
  std::string rest;                                                    ///< The text, with the chosen lists made empty.
  std::map<std::string_view, std::vector<std::string_view>> elements;  ///< Of each chosen list that was found.
};

/// Finds the members of an object that have one of the `names` and are lists. If the text is not valid JSON, then
/// neither is the rest, or else one of the elements.
json_outline take_out_lists(std::string_view text, std::initializer_list<std::string_view> names);

}  // namespace cutictoc::detail
