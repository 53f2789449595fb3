#include "host/io/json_outline.hpp"

#include <algorithm>
#include <cutictoc/errors.hpp>

namespace cutictoc::detail {
namespace {

constexpr int max_depth = 32;

/// Calls `visit(position, depth, last_string)` for each bracket and comma outside strings. A bracket has the depth of
/// what it encloses.
template <class Visit>
void walk(std::string_view text, Visit visit) {
  std::ptrdiff_t depth = 0;
  std::string_view last_string;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      const std::size_t first = ++i;
      while (i < text.size() && text[i] != '"') i += text[i] == '\\' ? 2 : 1;
      last_string = text.substr(first, i - first);
    } else if (c == '[' || c == '{') {
      visit(i, ++depth, last_string);
    } else if (c == ']' || c == '}') {
      visit(i, depth--, last_string);
    } else if (c == ',') {
      visit(i, depth, last_string);
    }
  }
}

}  // namespace

void check_json_depth(std::string_view text) {
  walk(text, [](std::size_t /*position*/, std::ptrdiff_t depth, std::string_view /*last_string*/) {
    if (depth > max_depth)
      throw format_error("cutictoc: not a capture: its metadata nests deeper than " + std::to_string(max_depth));
  });
}

json_outline take_out_lists(std::string_view text, std::initializer_list<std::string_view> names) {
  json_outline outline;
  std::vector<std::string_view>* open = nullptr;
  std::size_t from = 0;  // The first character that has gone neither to the rest nor to an element.
  walk(text, [&](std::size_t at, std::ptrdiff_t depth, std::string_view last_string) {
    if (depth != 2) return;
    if (open != nullptr) {
      const std::string_view element = text.substr(from, at - from);
      const bool ends = text[at] != ',';
      if (!ends || !open->empty() || element.find_first_not_of(" \t\r\n") != std::string::npos)
        open->push_back(element);
      from = ends ? at : at + 1;
      if (ends) open = nullptr;
    } else if (text[at] == '[' && std::find(names.begin(), names.end(), last_string) != names.end()) {
      outline.rest += text.substr(from, at + 1 - from);
      from = at + 1;
      open = &(outline.elements[last_string] = {});
    }
  });
  outline.rest += text.substr(from);
  return outline;
}

}  // namespace cutictoc::detail
