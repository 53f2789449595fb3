// What a part adds to the metadata of a streamed file. docs/file-format.md describes it.
#pragma once

#include "host/io/arrow_writer.hpp"
#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

/// `before` is what the file says so far, and `part` has been through `whole_run_info::add_part`. Empty if the part
/// adds nothing to the file.
key_values batch_metadata(const file_info& before, const capture_data& part);

}  // namespace cutictoc::detail
