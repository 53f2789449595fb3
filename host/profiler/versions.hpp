// Guards against code that was compiled with the headers of another release.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <vector>

namespace cutictoc::detail {

/// Throws `usage_error` if a file that is linked to this library had the host headers of another minor release.
/// Each public class calls it before it reads an argument of its constructor.
void require_matching_headers();

/// A note for each executable or library of this process, closed since or not, whose probes have another protocol.
/// No profiler of this library touches those.
std::vector<note> foreign_code_notes();

}  // namespace cutictoc::detail
