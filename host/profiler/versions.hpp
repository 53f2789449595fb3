// Guards against code that was compiled with the headers of another release.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <vector>

namespace cutictoc::detail {

/// Throws `usage_error` if a file that is linked to this library had the host headers of another minor release.
/// Each public class calls it before it reads an argument of its constructor.
void require_matching_headers();

/// Returns a note for each executable or library of this process whose probes have another protocol, even if it has
/// been closed since. The profiler does not record such code.
std::vector<note> foreign_code_notes();

}  // namespace cutictoc::detail
