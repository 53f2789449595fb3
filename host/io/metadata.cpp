#include "host/io/metadata.hpp"

#include <array>
#include <cmath>
#include <cutictoc/errors.hpp>
#include <limits>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "host/io/fields.hpp"
#include "host/io/json_outline.hpp"
#include "host/model/joined_launches.hpp"
#include "host/model/totals.hpp"
#include "host/model/validate.hpp"

namespace cutictoc::detail {
namespace {

using json = nlohmann::json;

constexpr std::array<const char*, 2> enum_names(clock_model /*type*/) { return {"measured", "nominal"}; }
constexpr std::array<const char*, 4> enum_names(site_kind /*type*/) { return {"region", "mark", "token", "timer"}; }
constexpr std::array<const char*, 4> enum_names(rank_alignment /*type*/) {
  return {"unaligned", "steady_clock", "barrier", "mark"};
}

template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;
template <class T>
constexpr bool is_vector = false;
template <class T>
constexpr bool is_vector<std::vector<T>> = true;
template <class T>
constexpr bool is_shape = std::is_same_v<T, std::array<std::uint32_t, 3>>;

template <class T>
json write(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return enum_names(value).at(static_cast<std::size_t>(value));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (is_optional<T>) {
    return value ? write(*value) : json();
  } else if constexpr (is_vector<T> || is_shape<T>) {
    json list = json::array();
    for (const auto& element : value) list.push_back(write(element));
    return list;
  } else {
    json object = json::object();
    for_each_field<T>([&](const char* name, auto member) { object[name] = write(value.*member); });
    return object;
  }
}

std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

void require(bool holds, const char* field, const char* expected) {
  if (!holds) throw format_error(std::string("cutictoc: damaged metadata: \"") + field + "\" must be " + expected);
}

template <class T>
bool fits(const json& number) {
  using limits = std::numeric_limits<T>;
  if (number.is_number_unsigned()) return number.get<std::uint64_t>() <= static_cast<std::uint64_t>(limits::max());
  return number.is_number_integer() && number.get<std::int64_t>() >= static_cast<std::int64_t>(limits::min());
}

/// A missing field keeps its default and an unknown one is ignored, so that a version can gain fields.
template <class T>
void read(const json& from, const char* name, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const auto names = enum_names(value);
    const auto found = std::find(names.begin(), names.end(), from.is_string() ? from.get<std::string>() : "");
    require(found != names.end(), name, "one of its known names");
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_same_v<T, bool>) {
    require(from.is_boolean(), name, "true or false");
    from.get_to(value);
  } else if constexpr (std::is_integral_v<T>) {
    require(fits<T>(from), name, "an integer in range");
    from.get_to(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    require(from.is_number() && std::abs(from.get<double>()) <= 1e30, name, "a number in range");
    from.get_to(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    require(from.is_string(), name, "a string");
    from.get_to(value);
  } else if constexpr (is_optional<T>) {
    if (!from.is_null()) read(from, name, value.emplace());
  } else if constexpr (is_vector<T>) {
    require(from.is_array(), name, "a list");
    value.clear();
    for (const json& element : from) read(element, name, value.emplace_back());
  } else if constexpr (is_shape<T>) {
    require(from.is_array() && from.size() == value.size(), name, "a list of three integers");
    for (std::size_t i = 0; i < value.size(); ++i) read(from[i], name, value[i]);
  } else {
    require(from.is_object(), name, "an object");
    for_each_field<T>([&](const char* field_name, auto member) {
      if (const auto found = from.find(field_name); found != from.end()) read(*found, field_name, value.*member);
    });
  }
}

/// The lists that grow with a run. A tree of JSON values takes ten times the memory of its text, so their elements are
/// read and written one at a time.
template <class F>
void for_each_long_list(F f) {
  f("launches", &file_info::launches);
  f("measures", &file_info::measures);
}

template <class T>
std::string dump_list(const std::vector<T>& list) {
  std::string text = "[";
  for (const T& element : list) (text += text.size() == 1 ? "" : ",") += dump(write(element));
  return text += ']';
}

json write_short_fields(const file_info& info) {
  json object{{"format_version", format_version}};
  for_each_field<file_info>([&](const char* name, auto member) {
    using type = std::decay_t<decltype(info.*member)>;
    if constexpr (!std::is_same_v<type, std::vector<launch_info>> && !std::is_same_v<type, std::vector<measure_info>>)
      object[name] = write(info.*member);
  });
  return object;
}

template <class T>
T parse_as(std::string_view text, const char* name) {
  check_json_depth(text);
  T value;
  read(json::parse(text, nullptr, false), name, value);
  return value;
}

template <class T>
void read_lists(const std::vector<std::string_view>& lists, const char* name, std::vector<T>& all) {
  for (const std::string_view text : lists) {
    auto some = parse_as<std::vector<T>>(text, name);
    all.insert(all.end(), std::make_move_iterator(some.begin()), std::make_move_iterator(some.end()));
  }
}

}  // namespace

std::string to_json(const file_info& info) { return file_metadata(info, std::nullopt); }

std::string file_metadata(const file_info& info, std::optional<std::size_t> sample_count) {
  json object = write_short_fields(info);
  if (sample_count) object["sample_count"] = *sample_count;
  std::string text = dump(object);
  text.pop_back();
  for_each_long_list(
      [&](const char* name, auto member) { ((text += ",\"") += name).append("\":") += dump_list(info.*member); });
  return text += '}';
}

std::string short_fields_json(const file_info& info) { return dump(write_short_fields(info)); }

std::string changes_json(const file_info& before, const file_info& now) {
  json object = json::object();
  const auto grown = [&](const char* name, auto member) {
    const auto& list = now.*member;
    for (std::size_t i = (before.*member).size(); i < list.size(); ++i) object[name].push_back(write(list[i]));
  };
  const auto replaced = [&](const char* name, auto member) {
    if (json value = write(now.*member); value != write(before.*member)) object[name] = std::move(value);
  };
  grown("regions", &file_info::regions);
  grown("roles", &file_info::roles);
  grown("sites", &file_info::sites);
  grown("notes", &file_info::notes);
  grown("sources", &file_info::sources);
  grown("line_spans", &file_info::line_spans);
  replaced("devices", &file_info::devices);
  replaced("value_names", &file_info::value_names);
  replaced("binaries", &file_info::binaries);
  replaced("sampling", &file_info::sampling);
  if (!now.running.empty()) replaced("running", &file_info::running);
  return dump(object);
}

std::string launches_json(const file_info& info) { return dump_list(info.launches); }

std::string measures_json(const file_info& info) { return dump_list(info.measures); }

std::string totals_json(const file_info& info) { return dump(write(info.totals)); }

std::string devices_json(const std::vector<device_info>& devices) { return dump(write(devices)); }

std::vector<device_info> devices_from_json(std::string_view text) {
  return parse_as<std::vector<device_info>>(text, "devices");
}

file_info sources_from_json(std::string_view text) { return parse_as<file_info>(text, "sources"); }

std::string summary_json(const summary& value) { return dump(write(summary_data::of(value))); }

summary summary_from_json(std::string_view text) { return summary_data::wrap(parse_as<summary_data>(text, "summary")); }

std::string json_string(std::string_view text) { return dump(text); }

file_info from_json(std::string_view text) { return read_metadata(text).info; }

metadata_in_file read_metadata(std::string_view text) {
  check_json_depth(text);
  const json_outline outline = take_out_lists(text, {"launches", "measures"});
  const json object = json::parse(outline.rest, nullptr, false);
  if (!object.is_object()) throw format_error("cutictoc: not a capture: its metadata is not a JSON object");
  const auto version = object.find("format_version");
  if (version == object.end()) throw format_error("cutictoc: not a capture: its metadata has no format_version");
  require(version->is_number_unsigned() && *version != 0, "format_version", "a positive integer");
  if (version->get<std::uint64_t>() > format_version) {
    throw format_error("cutictoc: the capture has format version " + version->dump() + ", newer than version " +
                       std::to_string(format_version) + " that this cutictoc reads; upgrade cutictoc");
  }
  file_info info;
  if (version->get<std::uint64_t>() < 3) info.sampling.one_block_in = 1;  // Those versions drew no block unasked.
  read(object, metadata_key, info);
  for_each_long_list([&](const char* name, auto member) {
    const auto found = outline.elements.find(name);
    if (found == outline.elements.end()) return;
    (info.*member).reserve(found->second.size());
    for (const std::string_view element : found->second)
      read(json::parse(element, nullptr, false), name, (info.*member).emplace_back());
  });
  validate(info, columns{});
  const auto count = object.find("sample_count");
  const bool has_count = count != object.end() && count->is_number_integer();
  return {std::move(info), has_count ? std::optional(count->get<std::int64_t>()) : std::nullopt};
}

file_info from_batches(std::string_view fields, const std::vector<std::string_view>& launches,
                       const std::vector<std::string_view>& measures, const std::vector<std::string_view>& totals,
                       bool is_whole) {
  file_info info = from_json(fields);
  read_lists(launches, "launches", info.launches);
  read_lists(measures, "measures", info.measures);
  for (const std::string_view text : totals)
    add_totals(info.totals, parse_as<std::vector<kernel_total>>(text, "totals"));
  join_launches(info);
  if (is_whole) drop_absent_measures(info);
  validate(info, columns{});
  return info;
}

}  // namespace cutictoc::detail
