// Lays a capture out as tracks, for a writer of any trace format.
#pragma once

#include <cutictoc/trace.hpp>
#include <functional>
#include <memory>

#include "host/trace/trace_writer.hpp"

namespace cutictoc::detail {

using trace_writer_factory = std::function<std::unique_ptr<trace_writer>(const trace_source&)>;

/// Chooses the samples that `options` asks for, and only then makes a writer and hands it the tracks.
/// The result's `path` and `bytes` are left for the caller to set. Throws as `save_trace` does.
trace_result write_tracks(const capture& source, const trace_options& options, const trace_writer_factory& make_writer);

}  // namespace cutictoc::detail
