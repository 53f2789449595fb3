// A site is the description of one macro call, built at compile time. The probe records only its address.
#pragma once

#ifdef __CUDACC__
#define CUTICTOC_DETAIL_FN __host__ __device__ __forceinline__
#else
#define CUTICTOC_DETAIL_FN __attribute__((always_inline)) inline  // No copy is left for another release to call.
#endif

namespace cutictoc::detail {

using u32 = unsigned;
using u64 = unsigned long long;

/// A `batched` site is a region or a cursor whose probe the PTX pass has made to record in batches.
enum class use : u32 { region, mark, token, cursor, batched };

/// A cursor sums the passes of each site in one of this many counters, chosen by the macro's serial number.
inline constexpr u32 counter_count = 31;

/// The name in a macro's arguments: `text` up to its first `stop`, or what stands between its leading quotes.
struct name_in {
  static constexpr u32 longest = 127;
  const char* first;
  u32 size = 0;  ///< In the source, where a quote or a backslash between quotes takes two characters.
  bool is_quoted = false;

  CUTICTOC_DETAIL_FN constexpr name_in(const char* text, char stop) : first(text) {
    if (stop != 0 && *first == '"') stop = *first++;
    is_quoted = stop == '"';
    while (size < longest && first[size] != 0 && first[size] != stop) size += is_escape(size) ? 2 : 1;
    while (size > 0 && first[size - 1] == ' ') --size;
  }

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_escape(u32 at) const {
    return is_quoted && first[at] == '\\' && (first[at + 1] == '"' || first[at + 1] == '\\');
  }

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 hash() const {
    u32 mixed = 0x811C9DC5;
    for (u32 i = 0; i < size; ++i) mixed = (mixed ^ static_cast<unsigned char>(first[i])) * 0x01000193;
    return mixed;
  }

  /// Whether it stands in `list`, whose names are parted by colons or commas, and may be quoted.
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_in(const char* list) const {
    for (bool at_name = true; *list != 0; ++list) {
      u32 i = 0;
      while (i < size && list[i] == first[i]) ++i;
      if (at_name && i == size) {
        while (list[i] == ' ') ++i;
        if (ends_a_name(list[i])) return true;
      }
      at_name = ends_a_name(*list) || (at_name && *list == ' ');
    }
    return false;
  }

  CUTICTOC_DETAIL_FN static constexpr bool ends_a_name(char c) { return c == 0 || c == ':' || c == ',' || c == '"'; }
};

/// A function's name, and the compiler's full description of it, with its scope and template arguments.
struct function_name {
  const char* plain;
  const char* full = nullptr;
  u32 full_size = 0;
};

/// One call site. Its address is its id; its text is inline, so that one copy fetches all but `full_name`.
/// The driver aligns a module's data to 256 bytes at most.
struct alignas(256) site {
  static constexpr u64 signature = 0x32434F5443495443;  // "CTICTOC2": it ends in CUTICTOC_DETAIL_PROTOCOL.

  u64 magic = signature;
  u32 line = 0;
  use kind = use::region;
  char name[name_in::longest + 1] = {};
  char function[96] = {};
  const char* full_name = nullptr;  ///< Of the function. It can take kilobytes, so all its sites share it.
  u64 full_name_size = 0;
  char file[256] = {};  ///< The path's end, if it is longer.

  constexpr site() = default;

  CUTICTOC_DETAIL_FN constexpr site(use what, name_in text, const char* path, function_name holder, u32 at)
      : line(at), kind(what), full_name(holder.full), full_name_size(holder.full_size) {
    for (u32 i = 0, to = 0; i < text.size; ++i) name[to++] = text.first[text.is_escape(i) ? ++i : i];
    for (u32 i = 0; i + 1 < sizeof function && holder.plain[i] != 0; ++i) function[i] = holder.plain[i];
    u32 length = 0;
    while (path[length] != 0) ++length;
    const u32 skipped = length < sizeof file ? 0 : length - u32{sizeof file - 1};
    for (u32 i = skipped; i < length; ++i) file[i - skipped] = path[i];
  }
};
static_assert(sizeof(site) == 512);

}  // namespace cutictoc::detail
