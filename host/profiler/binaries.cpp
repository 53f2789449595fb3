#include "host/profiler/binaries.hpp"

#include <sys/stat.h>

#include <cutictoc/detail/image.hpp>
#include <filesystem>
#include <set>
#include <string>

namespace cutictoc::detail {

std::vector<binary_info> instrumented_binaries() {
  std::set<std::string> names;
  for_each_note([&](const image_note& each, const image* found, const char* path) {
    if (each.protocol != CUTICTOC_DETAIL_PROTOCOL || found == nullptr) return;
    if (__atomic_load_n(&found->units, __ATOMIC_ACQUIRE) == nullptr) return;
    names.insert(path[0] == 0 ? "/proc/self/exe" : path);
  });
  std::vector<binary_info> binaries;
  for (const std::string& name : names) {
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(name, error);
    struct stat status{};
    if (error || stat(name.c_str(), &status) != 0) continue;
    binaries.push_back({path.string(), static_cast<std::uint64_t>(status.st_size),
                        status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
  }
  return binaries;
}

}  // namespace cutictoc::detail
