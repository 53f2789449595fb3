#include "host/decode/catalog.hpp"

#include <cutictoc/errors.hpp>
#include <filesystem>

#include "host/model/kernel_names.hpp"

namespace cutictoc::detail {
namespace {

template <class Key, class T>
std::uint16_t intern(std::map<Key, std::uint16_t>& known, std::vector<T>& all, const Key& key, const T& item) {
  if (const auto found = known.find(key); found != known.end()) return found->second;
  if (all.size() == UINT16_MAX) throw usage_error("cutictoc: one profiler can tell at most 65,535 sites apart");
  all.push_back(item);
  return known[key] = static_cast<std::uint16_t>(all.size() - 1);
}

site_kind kind_of(use what) {
  if (what == use::mark) return site_kind::mark;
  return what == use::token ? site_kind::token : site_kind::region;
}

}  // namespace

catalog::ids catalog::add_site(const site& where, bool has_value, bool bare) {
  const std::lock_guard lock(mutex_);
  const std::string name = text_of(where.name);
  const std::uint16_t region = intern(region_ids_, regions_, name, name);
  const site_info info{region,
                       kind_of(where.kind),
                       bare,
                       has_value,
                       text_of(where.file),
                       where.line,
                       text_of(where.function),
                       where.kind == use::batched};
  const auto key =
      std::tuple(region, info.file, info.line, info.function, static_cast<u32>(where.kind), has_value, bare);
  return {intern(site_ids_, sites_, key, info), region};
}

std::uint16_t catalog::add_region(const site& where, bool bare) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = region_ids_.find(text_of(where.name)); known != region_ids_.end()) return known->second;
  }
  return add_site(where, false, bare).region;
}

std::uint16_t catalog::add_role(const site& kernel) {
  const std::lock_guard lock(mutex_);
  const std::string name = text_of(kernel.name);
  return intern(role_ids_, roles_, name, name);
}

std::string catalog::kernel_name(const site& where) {
  std::string plain = text_of(where.function), file = text_of(where.file);
  if (where.full_name == nullptr) return plain;
  const std::string full(where.full_name, where.full_name_size);
  // A header can be included by several paths.
  const std::string file_name = std::filesystem::path(file).filename();
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = kernels_.try_emplace({full, file_name});
  if (!is_new) return known->second;
  std::string name = instance_name(full) == plain ? plain : full;
  if (kernel_names_.count(name) != 0) name = full;
  if (kernel_names_.count(name) != 0) name = file_name + "::" + instance_name(full);
  kernel_names_.insert({name, full});
  return known->second = name;
}

void catalog::describe(capture_info& info) const {
  const std::lock_guard lock(mutex_);
  info.regions = regions_;
  info.roles = roles_;
  info.sites = sites_;
}

}  // namespace cutictoc::detail
