// The metadata of one batch of a streamed file. docs/reference.md describes the keys.
#pragma once

#include "host/io/arrow_writer.hpp"
#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

/// Returns the metadata for the batch of `part`, or nothing if the part adds nothing to the file. `before` is what the
/// file says so far. The part's info must have been through `whole_run_info::add_part`.
key_values batch_metadata(const file_info& before, const capture_data& part);

}  // namespace cutictoc::detail
