// How instrumented code and the profiler find each other, with no library linked and no symbol exported.
//
// Each executable or shared library is an `image`, with a list of its instrumented translation units. An ELF note
// points to it, so anyone can walk the images of the process, stripped or opened with dlopen as they may be.
#pragma once

#include <link.h>

#include <ctime>
#include <cutictoc/version.hpp>

#define CUTICTOC_DETAIL_OF_PROTOCOL(name) CUTICTOC_DETAIL_JOIN(name, CUTICTOC_DETAIL_PROTOCOL)
#define CUTICTOC_DETAIL_JOIN(a, b) CUTICTOC_DETAIL_JOIN_NOW(a, b)
#define CUTICTOC_DETAIL_JOIN_NOW(a, b) a##b
#define CUTICTOC_DETAIL_TEXT(...) CUTICTOC_DETAIL_TEXT_NOW(__VA_ARGS__)
#define CUTICTOC_DETAIL_TEXT_NOW(...) #__VA_ARGS__

namespace cutictoc::detail {

struct site;

// So that the linker never takes one protocol's inline function for another's.
inline namespace CUTICTOC_DETAIL_OF_PROTOCOL(protocol_) {

class unit;

struct thread_role {
  unsigned role;
  bool silent;
  unsigned long long lap_start_ns;
};

/// The live profiler's entry points. They stay callable after it is gone.
struct hooks {
  void (*record)(const site* where, unsigned long long start_ns, unsigned long long end_ns, const unsigned* value);
  void (*lap)(const site* where, unsigned long long end_ns, const unsigned* value);
  thread_role (*enter)(const site* kernel, bool wanted);  ///< Returns the role to restore.
  void (*leave)(thread_role outer);
  void (*loaded)(const unit* added);
  void (*unloading)(const unit* leaving);
};

struct image {
  /// Called when code of another protocol is loaded. It is the one member that every protocol has, and has first.
  void (*on_foreign)();
  const hooks* live;
  unit* units;
};

struct release {
  int major, minor, patch;
};

/// The body of a note. It is the same in every protocol.
struct image_note {
  int offset;
  int protocol;
  release headers;

  [[nodiscard]] image& target() const {
    return *reinterpret_cast<image*>(const_cast<char*>(reinterpret_cast<const char*>(this)) + offset);
  }
};

extern "C" {
// Hidden, so that each executable or library has its own, and one for each protocol that was linked into it.
[[gnu::used, gnu::visibility("hidden")]] inline image CUTICTOC_DETAIL_OF_PROTOCOL(cutictoc_image_v){};
}

[[gnu::visibility("hidden")]] inline image& this_image() { return CUTICTOC_DETAIL_OF_PROTOCOL(cutictoc_image_v); }

#ifndef __CUDA_ARCH__
// clang-format off
asm(".pushsection .note.cutictoc, \"a\", %note\n"
    ".balign 4\n"
    ".long 9, 20, 1\n"
    ".asciz \"cutictoc\"\n"
    ".balign 4\n"
    ".long " CUTICTOC_DETAIL_TEXT(CUTICTOC_DETAIL_OF_PROTOCOL(cutictoc_image_v) - ., CUTICTOC_DETAIL_PROTOCOL,
                                  CUTICTOC_VERSION_MAJOR, CUTICTOC_VERSION_MINOR, CUTICTOC_VERSION_PATCH) "\n"
    ".popsection");
// clang-format on
#endif

/// Calls `visit(const image_note&, const char* path)` for the note of each instrumented translation unit, of whatever
/// protocol. The program's own path is empty. No library is loaded or unloaded meanwhile.
template <class Visit>
[[gnu::visibility("hidden")]] void for_each_note(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* visitor) {
        for (int i = 0; i < object->dlpi_phnum; ++i) {
          const ElfW(Phdr) & segment = object->dlpi_phdr[i];
          if (segment.p_type != PT_NOTE) continue;
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          const auto* const notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
          const size_t spare = segment.p_align == 8 ? 7 : 3;
          for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
            const auto* head = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
            const size_t body = (at + sizeof *head + head->n_namesz + spare) & ~spare;
            if (head->n_type == 1 && head->n_namesz == 9 && head->n_descsz >= sizeof(image_note) &&
                __builtin_memcmp(head + 1, "cutictoc", 9) == 0) {
              (*static_cast<Visit*>(visitor))(*reinterpret_cast<const image_note*>(notes + body), object->dlpi_name);
            }
            at = (body + head->n_descsz + spare) & ~spare;
          }
        }
        return 0;
      },
      &visit);
}

/// Calls `visit(image&)` once for each image of this protocol.
template <class Visit>
[[gnu::visibility("hidden")]] void for_each_image(Visit visit) {
  const image* last = nullptr;
  for_each_note([&](const image_note& each, const char* /*path*/) {
    if (each.protocol != CUTICTOC_DETAIL_PROTOCOL || &each.target() == last) return;
    last = &each.target();
    visit(each.target());
  });
}

[[gnu::visibility("hidden")]] inline const hooks* live_hooks() {
  return __atomic_load_n(&this_image().live, __ATOMIC_ACQUIRE);
}

/// `std::chrono::steady_clock`, without the cost of including <chrono>.
inline unsigned long long steady_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<unsigned long long>(now.tv_sec) * 1'000'000'000 + static_cast<unsigned long long>(now.tv_nsec);
}

/// One instrumented translation unit. It makes no CUDA call until a profiler asks.
class unit {
 public:
  /// Gives the device addresses of the unit's `config` and anchor, and returns a `cudaError_t`.
  using locator = int (*)(void** settings, void** anchor);

  /// Launches the kernel of probe_timing.cuh, and returns a `cudaError_t`.
  using timer = int (*)(void* stream, unsigned long long* cycles);

  /// `find` is null for a unit with no device code, and `time` unless the unit is built with -G.
  [[gnu::visibility("hidden")]] unit(locator find, timer time) noexcept
      : locate(find), time_probe(time), next(this_image().units) {
    if (next == nullptr) {
      for_each_note([](const image_note& each, const char* /*path*/) {
        const image& other = each.target();
        if (each.protocol != CUTICTOC_DETAIL_PROTOCOL) {
          if (other.on_foreign != nullptr) other.on_foreign();
        } else if (const hooks* live = __atomic_load_n(&other.live, __ATOMIC_ACQUIRE)) {
          __atomic_store_n(&this_image().live, live, __ATOMIC_RELEASE);
        }
      });
    }
    __atomic_store_n(&this_image().units, this, __ATOMIC_RELEASE);
    if (const hooks* live = live_hooks()) live->loaded(this);
  }

  unit(const unit&) = delete;
  unit& operator=(const unit&) = delete;

  [[gnu::visibility("hidden")]] ~unit() {
    __atomic_store_n(&this_image().units, next, __ATOMIC_RELEASE);  // Units end in the reverse order.
    if (const hooks* live = live_hooks()) live->unloading(this);
  }

  const locator locate;
  const timer time_probe;
  unit* const next;
};

// clang-format off
}  // The protocol's namespace.
// clang-format on
}  // namespace cutictoc::detail
