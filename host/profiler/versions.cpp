#include "host/profiler/versions.hpp"

#include <atomic>
#include <cerrno>
#include <cutictoc/detail/image.hpp>
#include <cutictoc/detail/site.hpp>
#include <cutictoc/errors.hpp>
#include <mutex>
#include <set>
#include <string>

namespace cutictoc::detail {
namespace {

struct alignas(8) minor_release {
  int major, minor;
};

std::atomic<minor_release> other_headers{{-1, -1}};

std::string text_of(const release& version) {
  return std::to_string(version.major) + "." + std::to_string(version.minor) + "." + std::to_string(version.patch);
}

// Under NVRTC the device header stands alone, so it spells the protocol out.
static_assert(site::signature >> 56 == '0' + CUTICTOC_DETAIL_PROTOCOL);

constexpr release own{CUTICTOC_VERSION_MAJOR, CUTICTOC_VERSION_MINOR, CUTICTOC_VERSION_PATCH};

/// Looks for code with another ring protocol. Returns a message for each such image that any call has found.
std::set<std::string> look_for_foreign_code() {
  static auto* const mutex = new std::mutex;  // Never destroyed: a library may be opened during exit.
  static auto* const known = new std::set<std::string>;
  std::set<std::string> found;
  for_each_note([&](const image_note& each, const image* /*found*/, const char* path) {
    if (each.protocol == CUTICTOC_DETAIL_PROTOCOL) return;
    found.insert(std::string("Code in ") + (path[0] == 0 ? program_invocation_name : path) +
                 " was not recorded: it was compiled with the headers of cutictoc " + text_of(each.headers) +
                 " (ring protocol " + std::to_string(each.protocol) + "), and the profiler is cutictoc " +
                 text_of(own) + " (ring protocol " + std::to_string(CUTICTOC_DETAIL_PROTOCOL) +
                 "). Build both with one release.");
  });
  const std::lock_guard lock(*mutex);
  known->merge(found);
  return *known;
}

[[gnu::constructor]] void listen_for_foreign_code() {
  this_image().on_foreign = [] { look_for_foreign_code(); };
}

}  // namespace

void require_matching_headers() {
  const minor_release other = other_headers.load();
  if (other.major < 0) return;
  throw usage_error("cutictoc: this program was compiled with the headers of version " + std::to_string(other.major) +
                    "." + std::to_string(other.minor) + " and is linked to the library of version " + text_of(own) +
                    "; build it with the headers and the library of one release");
}

std::vector<note> foreign_code_notes() {
  std::vector<note> notes;
  for (const std::string& text : look_for_foreign_code()) notes.push_back({"other_version", text});
  return notes;
}

}  // namespace cutictoc::detail

bool cutictoc_detail_announce_headers(int major, int minor) noexcept {
  const bool same = major == CUTICTOC_VERSION_MAJOR && minor == CUTICTOC_VERSION_MINOR;
  if (!same) cutictoc::detail::other_headers.store({major, minor});
  return same;
}
