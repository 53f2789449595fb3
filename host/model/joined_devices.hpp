// One device's figures over several parts, collects or ranks.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <vector>

namespace cutictoc::detail {

/// Adds up the losses, and keeps the worse of each other figure, so that one throttled rank or poor fit still shows.
void join_devices(device_info& into, const device_info& other);

/// Joins `added` to the device of its id, or else appends it. Returns that entry.
device_info& add_device(std::vector<device_info>& all, const device_info& added);

}  // namespace cutictoc::detail
