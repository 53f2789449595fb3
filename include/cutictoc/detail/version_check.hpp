// Tells the library which release's headers a file was compiled with, so that it can refuse to misread their types.
#pragma once

#include <cutictoc/version.hpp>

// Every release keeps this signature. It is weak, so that including a header does not make a program need the library.
extern "C" [[gnu::weak, gnu::visibility("default")]] bool cutictoc_detail_announce_headers(int major,
                                                                                           int minor) noexcept;

namespace cutictoc::detail {

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): each file must run it as it is loaded.
[[maybe_unused]] static const bool headers_announced =
    &cutictoc_detail_announce_headers != nullptr &&
    cutictoc_detail_announce_headers(CUTICTOC_VERSION_MAJOR, CUTICTOC_VERSION_MINOR);

}  // namespace cutictoc::detail
