// Gives regions, roles and sites the ids that they keep for a profiler's life.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <cutictoc/detail/site.hpp>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

namespace cutictoc::detail {

/// Any thread may call it. Past 65,535 of one kind it throws `usage_error`.
class catalog {
 public:
  struct ids {
    std::uint16_t site;
    std::uint16_t region;
  };

  ids add_site(const site& where, bool has_value, bool bare);

  /// Returns the region of a site that may have no sample. The site is listed only if the region has no other yet.
  std::uint16_t add_region(const site& where, bool bare);

  /// `kernel` is the site of a `TICTOC_KERNEL()`.
  std::uint16_t add_role(const site& kernel);

  /// The name of the kernel that holds `where`. It is the plain name, unless the function has a scope or template
  /// arguments, or another function has taken that name.
  std::string kernel_name(const site& where);

  /// Sets the regions, roles and sites of `info`.
  void describe(capture_info& info) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> regions_;
  std::vector<std::string> roles_{""};
  std::vector<site_info> sites_;
  std::map<std::pair<std::string, std::string>, std::string> kernels_;  // By full name and file.
  std::set<std::string> kernel_names_;
  std::map<std::string, std::uint16_t> region_ids_;
  std::map<std::string, std::uint16_t> role_ids_{{"", 0}};
  std::map<std::tuple<std::uint16_t, std::string, u32, std::string, u32, bool, bool>, std::uint16_t> site_ids_;
};

/// A site's text, which need not be terminated if it came from damaged memory.
template <std::size_t Size>
std::string text_of(const char (&field)[Size]) {
  const std::string_view all(field, Size);
  return std::string(all.substr(0, all.find('\0')));
}

}  // namespace cutictoc::detail
