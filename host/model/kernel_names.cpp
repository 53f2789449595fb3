#include "host/model/kernel_names.hpp"

#include <algorithm>
#include <cctype>

namespace cutictoc::detail {
namespace {

constexpr std::size_t max_length = 64;
constexpr std::size_t excerpt_length = 36;
constexpr std::size_t none = std::string_view::npos;

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0; }

/// Returns the last position of `wanted` that lies outside all brackets. An opening bracket lies outside its own pair.
std::size_t last_outside_brackets(std::string_view text, char wanted) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    depth += std::string_view(")>]}").find(text[i]) != none ? 1 : 0;
    depth -= std::string_view("(<[{").find(text[i]) != none ? 1 : 0;
    if (depth == 0 && text[i] == wanted) return i;
  }
  return none;
}

/// Turns `int N = 4; T = float` into `<4, float>`.
std::string template_arguments(std::string_view bindings) {
  std::string text;
  while (!bindings.empty()) {
    const std::string_view binding = bindings.substr(0, bindings.find("; "));
    const std::size_t equals = binding.find(" = ");
    text.append(text.empty() ? "<" : ", ").append(equals == none ? binding : binding.substr(equals + 3));
    bindings.remove_prefix(std::min(bindings.size(), binding.size() + 2));
  }
  return text.empty() ? text : text + '>';
}

struct signature {
  std::string scope;  ///< With its closing `::`.
  std::string name;
  std::string arguments;
  std::string parameters;
};

signature parse(std::string_view full) {
  std::string text(full);
  for (const std::string_view unnamed : {"(anonymous namespace)::", "<unnamed>::", "{anonymous}::"}) {
    for (std::size_t at = text.find(unnamed); at != none; at = text.find(unnamed, at)) text.erase(at, unnamed.size());
  }
  signature parts;
  std::string_view rest = text;
  const auto ends_with = [&](std::string_view end) {
    return rest.size() >= end.size() && rest.substr(rest.size() - end.size()) == end;
  };
  if (const std::size_t with = rest.find(" [with "); with != none && ends_with("]")) {
    parts.arguments = template_arguments(rest.substr(with + 7, rest.size() - with - 8));
    rest = rest.substr(0, with);
  }
  if (ends_with(") const")) rest.remove_suffix(6);
  const std::size_t open = ends_with(")") && !ends_with("operator()") ? last_outside_brackets(rest, '(') : none;
  if (open != none && open > 0 && rest[open - 1] != ' ') {
    parts.parameters = rest.substr(open);
    rest = rest.substr(0, open);
    rest.remove_prefix(last_outside_brackets(rest, ' ') + 1);
  }
  // A functor goes by its class, whose angle brackets hold only the names of the parameters that follow `with`.
  if (constexpr std::string_view call = "::operator()"; ends_with(call) && rest.find("->") == none) {
    rest.remove_suffix(call.size());
    if (!parts.arguments.empty() && ends_with(">")) rest = rest.substr(0, last_outside_brackets(rest, '<'));
  }
  if (const std::size_t angle = ends_with(">") ? last_outside_brackets(rest, '<') : none; angle != none && angle > 0) {
    parts.arguments.insert(0, rest.substr(angle));
    rest = rest.substr(0, angle);
  }
  const std::size_t colon = last_outside_brackets(rest, ':');
  const bool scoped = colon != none && colon > 0 && rest[colon - 1] == ':' && colon + 1 < rest.size();
  parts.scope = rest.substr(0, scoped ? colon + 1 : 0);
  parts.name = rest.substr(parts.scope.size());
  return parts;
}

/// Returns about `excerpt_length` bytes of `text`, from the word that holds position `at`, with a mark for each cut.
std::string excerpt(std::string_view text, std::size_t at) {
  std::size_t first = std::min(at, text.size());
  while (first > 0 && is_in_word(text[first - 1])) --first;
  if (first < excerpt_length / 2) first = 0;
  std::size_t end = std::min(text.size(), std::max(first + excerpt_length, at + 1));
  while (end < text.size() && is_in_word(text[end])) ++end;
  return (first > 0 ? "..." : "") + std::string(text.substr(first, end - first)) + (end < text.size() ? "..." : "");
}

/// Shortens the names of the kernels that share a plain name.
void shorten(const std::map<std::string, signature>& alike, std::map<std::string, std::string>& names,
             std::map<std::string, int>& taken) {
  std::map<std::string, int> uses;
  for (const auto& [full, parts] : alike) ++uses[parts.scope + parts.arguments];
  std::vector<std::pair<std::string, const std::string*>> details;
  for (const auto& [full, parts] : alike) {
    const std::string detail = parts.arguments + (uses[parts.scope + parts.arguments] > 1 ? parts.parameters : "");
    details.emplace_back(detail, &full);
  }
  std::sort(details.begin(), details.end());
  for (std::size_t i = 0; i < details.size(); ++i) {
    const std::string& detail = details[i].first;
    const signature& parts = alike.at(*details[i].second);
    std::string name = parts.scope + parts.name + detail;
    if (name.size() > max_length && !detail.empty()) {
      // In sorted order, the detail that agrees longest with this one is a neighbour.
      std::size_t common = 0;
      for (const std::size_t other : {i - 1, i + 1}) {
        if (other >= details.size()) continue;
        const std::string& near = details[other].first;
        const auto differs = std::mismatch(detail.begin(), detail.end(), near.begin(), near.end()).first;
        common = std::max<std::size_t>(common, differs - detail.begin());
      }
      const std::string part = excerpt(detail, common);
      const bool has_room = parts.scope.size() + parts.name.size() + part.size() <= max_length;
      name = (has_room ? parts.scope : "") + parts.name + (part[0] == '.' ? detail.substr(0, 1) : "") + part;
      if (part.back() == '.') name += detail.back();
    }
    if (const int count = ++taken[name]; count > 1) name += " #" + std::to_string(count);
    names[*details[i].second] = name;
  }
}

}  // namespace

std::string plain_kernel_name(std::string_view full) { return parse(full).name; }

std::string instance_name(std::string_view full) {
  const signature parts = parse(full);
  return parts.scope + parts.name + parts.arguments;
}

std::map<std::string, std::string> short_kernel_names(const std::vector<std::string>& full) {
  std::map<std::string, std::map<std::string, signature>> by_plain_name;
  for (const std::string& each : full) {
    const signature parts = parse(each);
    by_plain_name[parts.name].emplace(each, parts);
  }
  std::map<std::string, std::string> names;
  std::map<std::string, int> taken;
  for (const auto& [plain, alike] : by_plain_name) shorten(alike, names, taken);
  return names;
}

}  // namespace cutictoc::detail
