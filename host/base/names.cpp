#include "host/base/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cutictoc/errors.hpp>

namespace cutictoc::detail {

std::string printable(std::string_view text) {
  // fmt's debug form does the escaping. Quotes and backslashes bypass it, since it would escape those too.
  std::string result;
  while (true) {
    const std::size_t plain = text.find_first_of("\"\\");
    const std::string quoted = fmt::format("{:?}", text.substr(0, plain));
    result.append(quoted, 1, quoted.size() - 2);
    if (plain == std::string_view::npos) return result;
    result += text[plain];
    text.remove_prefix(plain + 1);
  }
}

std::string list_names(const std::vector<std::string>& names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 40);
  std::string result;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) result += ", ";
    result += names[i].empty() ? "\"\"" : printable(names[i]);
  }
  if (shown < names.size()) result += fmt::format(" and {} more", names.size() - shown);
  return result;
}

std::vector<bool> match_names(std::string_view kind, const std::vector<std::string>& known,
                              const std::vector<std::string>& wanted) {
  std::vector<bool> matches(known.size(), wanted.empty());
  for (const std::string& name : wanted) {
    bool found = false;
    for (std::size_t i = 0; i < known.size(); ++i) {
      if (known[i] == name) matches[i] = found = true;
    }
    if (!found) {
      throw usage_error(fmt::format("cutictoc: unknown {} \"{}\"; the capture has {}", kind, printable(name),
                                    known.empty() ? "none" : list_names(known)));
    }
  }
  return matches;
}

}  // namespace cutictoc::detail
