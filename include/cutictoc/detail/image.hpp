// How instrumented code and the profiler find each other, with no library linked and no symbol exported.
//
// Each executable or shared library is an `image`, with a list of its instrumented translation units. An ELF note
// points to it, so anyone can walk the images of the process, stripped or opened with dlopen as they may be.
#pragma once

#include <link.h>

#include <ctime>

namespace cutictoc::detail {

struct site;
class unit;

struct thread_role {
  unsigned role;
  bool silent;
};

/// The live profiler's entry points. They stay callable after it is gone.
struct hooks {
  void (*record)(const site* where, unsigned long long start_ns, unsigned long long end_ns, const unsigned* value);
  thread_role (*enter)(const site* kernel, bool wanted);  ///< Returns the role to restore.
  void (*leave)(thread_role outer);
  void (*loaded)(const unit* added);
  void (*unloading)(const unit* leaving);
};

struct image {
  const hooks* live;
  unit* units;
};

extern "C" {
// Hidden, so that there is one in each image.
[[gnu::used, gnu::visibility("hidden")]] inline image cutictoc_image_v1{};
}

#ifndef __CUDA_ARCH__
asm(".pushsection .note.cutictoc, \"a\", %note\n"
    ".balign 4\n"
    ".long 9, 4, 1\n"
    ".asciz \"cutictoc\"\n"
    ".balign 4\n"
    ".long cutictoc_image_v1 - .\n"
    ".popsection");
#endif

/// The image that a note segment points to, or null.
[[gnu::visibility("hidden")]] inline image* image_in(char* notes, size_t size, size_t alignment) {
  const auto padded = [alignment](size_t n) { return (n + alignment - 1) / alignment * alignment; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
    char* const body = notes + padded(at + sizeof *note + note->n_namesz);
    if (note->n_type == 1 && note->n_namesz == 9 && __builtin_memcmp(note + 1, "cutictoc", 9) == 0) {
      return reinterpret_cast<image*>(body + *reinterpret_cast<const int*>(body));
    }
    at = padded(static_cast<size_t>(body - notes) + note->n_descsz);
  }
  return nullptr;
}

/// Calls `visit(image&)` for each instrumented image. No library is loaded or unloaded meanwhile.
template <class Visit>
[[gnu::visibility("hidden")]] void for_each_image(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* visitor) {
        for (int i = 0; i < object->dlpi_phnum; ++i) {
          const ElfW(Phdr) & segment = object->dlpi_phdr[i];
          if (segment.p_type != PT_NOTE) continue;
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          auto* const notes = reinterpret_cast<char*>(object->dlpi_addr + segment.p_vaddr);
          if (image* const found = image_in(notes, segment.p_memsz, segment.p_align == 8 ? 8 : 4)) {
            (*static_cast<Visit*>(visitor))(*found);
            break;
          }
        }
        return 0;
      },
      &visit);
}

[[gnu::visibility("hidden")]] inline const hooks* live_hooks() {
  return __atomic_load_n(&cutictoc_image_v1.live, __ATOMIC_ACQUIRE);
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

  /// `find` is null for a unit with no device code.
  [[gnu::visibility("hidden")]] explicit unit(locator find) noexcept : locate(find), next(cutictoc_image_v1.units) {
    if (next == nullptr) {
      for_each_image([](const image& other) {
        const hooks* live = __atomic_load_n(&other.live, __ATOMIC_ACQUIRE);
        if (live != nullptr) __atomic_store_n(&cutictoc_image_v1.live, live, __ATOMIC_RELEASE);
      });
    }
    __atomic_store_n(&cutictoc_image_v1.units, this, __ATOMIC_RELEASE);
    if (const hooks* live = live_hooks()) live->loaded(this);
  }

  unit(const unit&) = delete;
  unit& operator=(const unit&) = delete;

  [[gnu::visibility("hidden")]] ~unit() {
    __atomic_store_n(&cutictoc_image_v1.units, next, __ATOMIC_RELEASE);  // Units end in the reverse order.
    if (const hooks* live = live_hooks()) live->unloading(this);
  }

  const locator locate;
  unit* const next;
};

}  // namespace cutictoc::detail
