#include "host/profiler/launch_filter.hpp"

#include <charconv>
#include <cutictoc/errors.hpp>
#include <utility>

#include "host/base/text.hpp"

namespace cutictoc::detail {
namespace {

constexpr std::size_t most_streams = 256;  // A switch forgets the streams, of which a program may make any number.
constexpr std::size_t most_listed_names = 8;

bool skip_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.substr(0, prefix.size()) == prefix;
  if (found) text.remove_prefix(prefix.size());
  return found;
}

std::optional<std::size_t> take_number(std::string_view& text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string_view function_in(std::string_view symbol) {
  std::string_view rest = symbol, name = symbol;
  // With -rdc, a static kernel's symbol follows the length of its unit's id, and that id between underscores.
  if (skip_prefix(rest, "__nv_static_")) {
    const std::size_t length = take_number(rest).value_or(0);
    rest.remove_prefix(std::min(length + 2, rest.size()));
  }
  if (!skip_prefix(rest, "_Z")) return symbol;
  // The Itanium ABI gives each part of a nested name its length, and puts L before a static one.
  const bool nested = skip_prefix(rest, "N");
  do {
    skip_prefix(rest, "L");
    const std::optional<std::size_t> length = take_number(rest);
    if (!length) break;
    name = rest.substr(0, *length);
    rest.remove_prefix(name.size());
  } while (nested);
  return name;
}

launch_filter::launch_filter(launch_choice choice) : choice_(std::move(choice)) {
  try {
    pattern_.assign(choice_.kernel);
  } catch (const std::regex_error& error) {
    throw usage_error("cutictoc: --kernel \"" + choice_.kernel + "\" is no regular expression: " + error.what());
  }
}

bool launch_filter::matches(std::string_view symbol) {
  const std::string_view name = function_in(symbol);
  const std::lock_guard lock(names_mutex_);
  if (const auto known = names_.find(name); known != names_.end()) return known->second;
  return names_.emplace(name, std::regex_search(name.begin(), name.end(), pattern_)).first->second;
}

void launch_filter::switch_to(stream_driver& driver, context_state& context, bool on, void* stream) {
  for (const auto& [id, event] : std::exchange(context.last_launches, {})) {
    driver.wait(stream, event);
    driver.destroy(event);
  }
  context.recording.reset();
  if (!driver.set_recording(on, stream)) return;
  context.recording = on;
  driver.record(context.switched, stream);
}

void launch_filter::launch(stream_driver& driver, bool matching, void* stream, const std::function<void()>& submit) {
  const std::lock_guard lock(launching_);
  ++launched_;
  const bool is_chosen = matching && matched_++ >= choice_.skip && chosen_ < choice_.count.value_or(UINT64_MAX);
  if (is_chosen) ++chosen_;

  context_state& context = contexts_[driver.context_id()];
  const std::uint64_t id = driver.stream_id(stream);
  if (context.recording != is_chosen || context.last_launches.size() >= most_streams) {
    switch_to(driver, context, is_chosen, stream);
  } else if (context.last_launches.count(id) == 0) {
    driver.wait(stream, context.switched);
  }
  submit();
  if (context.recording) driver.record(context.last_launches[id], stream);
}

std::string launch_filter::describe() const {
  const std::string all = count_text(launched_, "launch", "launches");
  if (chosen_ != 0) return "--kernel, --skip and --count chose " + count_text(chosen_) + " of " + all + ".";
  if (matched_ != 0 || launched_ == 0)
    return "--skip " + std::to_string(choice_.skip) + " left none of " + count_text(matched_, "launch", "launches") +
           ".";
  std::string text = "--kernel \"" + choice_.kernel + "\" matches none of " + all + ", whose kernels are ";
  const std::lock_guard lock(names_mutex_);
  std::size_t listed = 0;
  for (const auto& [name, matching] : names_) {
    if (listed == most_listed_names) return text + " and " + count_text(names_.size() - listed) + " more.";
    text += (listed++ == 0 ? "" : ", ") + name;
  }
  return text + ".";
}

}  // namespace cutictoc::detail
