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

struct CUfunc_st;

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

/// Each protocol's image holds this plus its number.
inline constexpr unsigned long long image_mark = 0x636F'7463'6974'7500;

struct image {
  /// Called when code of another protocol is loaded. It is the one member that every protocol has, and has first.
  void (*on_foreign)();
  unsigned long long mark;  ///< The second member from protocol 2 on.
  const hooks* live;
  unit* units;
};

struct release {
  int major, minor, patch;
};

/// The body of a note. It is the same in every protocol, except that protocol 1 lacks the last member.
struct image_note {
  int offset;  ///< From here to the image, as they were linked.
  int protocol;
  release headers;
  int header_offset;  ///< From here to the ELF header, as they were linked.
};

/// Returns the image that a note of `object` points to, or null. patchelf moves notes, and in a program with fixed
/// addresses also lowers the ELF header by some pages.
[[gnu::visibility("hidden")]] inline image* find_image(const dl_phdr_info& object, const image_note& note,
                                                       size_t note_bytes) {
  using address = ElfW(Addr);
  constexpr address page = 4096;
  const ElfW(Phdr)* const segments = object.dlpi_phdr;
  const bool is_marked = note_bytes >= sizeof note;
  address first = reinterpret_cast<address>(&note) + static_cast<address>(note.offset);
  for (int i = 0; is_marked && i < object.dlpi_phnum; ++i) {
    if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0)
      first = object.dlpi_addr + segments[i].p_vaddr + static_cast<address>(note.offset - note.header_offset);
  }
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    if (segments[i].p_type != PT_LOAD || (segments[i].p_flags & PF_W) == 0) continue;
    const address begin = object.dlpi_addr + segments[i].p_vaddr, end = begin + segments[i].p_memsz;
    address at = first < begin && is_marked ? begin + (first - begin) % page : first;
    for (; at >= begin && at + 2 * sizeof(address) <= end; at += page) {
      auto* const found = reinterpret_cast<image*>(at);  // NOLINT(performance-no-int-to-ptr)
      if (!is_marked || found->mark == image_mark + static_cast<unsigned>(note.protocol)) return found;
    }
  }
  return nullptr;
}

extern "C" {
// Hidden, so that each executable or library has its own, and one for each protocol that was linked into it.
[[gnu::used, gnu::visibility("hidden")]] inline image CUTICTOC_DETAIL_OF_PROTOCOL(cutictoc_image_v){
    nullptr, image_mark + CUTICTOC_DETAIL_PROTOCOL, nullptr, nullptr};
}

[[gnu::visibility("hidden")]] inline image& this_image() { return CUTICTOC_DETAIL_OF_PROTOCOL(cutictoc_image_v); }

#ifndef __CUDA_ARCH__
// clang-format off
asm(".pushsection .note.cutictoc, \"a\", %note\n"
    ".balign 4\n"
    ".long 9, 24, 1\n"
    ".asciz \"cutictoc\"\n"
    ".balign 4\n"
    ".long " CUTICTOC_DETAIL_TEXT(CUTICTOC_DETAIL_OF_PROTOCOL(cutictoc_image_v) - ., CUTICTOC_DETAIL_PROTOCOL,
                                  CUTICTOC_VERSION_MAJOR, CUTICTOC_VERSION_MINOR, CUTICTOC_VERSION_PATCH) "\n"
    ".hidden __ehdr_start\n"
    ".long __ehdr_start - . + 20\n"
    ".popsection");
// clang-format on
#endif

/// Calls `visit(const image_note&, image*, const char* path)` for the note of each instrumented translation unit, of
/// whatever protocol. The image is null if it cannot be found. The program's own path is empty. No library is loaded or
/// unloaded meanwhile.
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
            if (head->n_type == 1 && head->n_namesz == 9 && head->n_descsz >= sizeof(image_note) - sizeof(int) &&
                __builtin_memcmp(head + 1, "cutictoc", 9) == 0) {
              const auto& note = *reinterpret_cast<const image_note*>(notes + body);
              (*static_cast<Visit*>(visitor))(note, find_image(*object, note, head->n_descsz), object->dlpi_name);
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
  for_each_note([&](const image_note& each, image* found, const char* /*path*/) {
    if (each.protocol != CUTICTOC_DETAIL_PROTOCOL || found == nullptr || found == last) return;
    last = found;
    visit(*found);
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

  /// Gives one of the unit's kernels, and returns a `cudaError_t`. Only the unit's own copy of the runtime knows them.
  using kernel_finder = int (*)(CUfunc_st** found);

  /// `find` and `any_kernel` are null for a unit with no device code, and `time` unless the unit is built with -G.
  [[gnu::visibility("hidden")]] unit(locator find, timer time, kernel_finder any_kernel) noexcept
      : locate(find), time_probe(time), find_kernel(any_kernel), next(this_image().units) {
    if (next == nullptr) {
      for_each_note([](const image_note& each, const image* found, const char* /*path*/) {
        if (found == nullptr) return;
        const image& other = *found;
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
  const kernel_finder find_kernel;
  unit* const next;
};

// clang-format off
}  // The protocol's namespace.
// clang-format on
}  // namespace cutictoc::detail
