// The names of kernels, as they are shown. A full name is a plain identifier, a demangled signature such as
// `void ns::k<4>(float*)`, or the compiler's `void ns::k(float *) [with int N = 4]`.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cutictoc::detail {

/// Returns the name alone, with no namespace, template arguments or parameters: `k`.
std::string plain_kernel_name(std::string_view full);

/// Returns the name with its scope and all its template arguments: `ns::k<4>`.
std::string instance_name(std::string_view full);

/// Returns a short name for each of `full`, such as `ns::k<4>`. Names that differ get short names that differ:
/// overloads keep their parameters, and a long name keeps the part that tells it from the others.
std::map<std::string, std::string> short_kernel_names(const std::vector<std::string>& full);

}  // namespace cutictoc::detail
