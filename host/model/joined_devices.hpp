// Joins the figures that several collects, ranks or parts of a stream give for one device.
#pragma once

#include <cstddef>
#include <cutictoc/capture_info.hpp>
#include <map>
#include <vector>

namespace cutictoc::detail {

/// Adds up the losses and keeps the worse of each other figure, so that one throttled rank or one poor fit still
/// shows: the lowest measured rate, the nominal model if either used it, and the largest errors and costs.
/// `into` keeps its id, gets the larger number of SMs, and is named "A or B" if the names differ.
void join_devices(device_info& into, const device_info& other);

/// Joins `added` to the device with the same id, or else appends it. Returns that entry.
device_info& add_device(std::vector<device_info>& all, const device_info& added);

/// Joins `added` to the GPU with the same name, or the CPU to the CPU, or else appends it. An appended device gets a
/// new id if its own is taken. Returns that entry.
device_info& add_device_by_name(std::vector<device_info>& all, device_info added);

/// Averages each device's clock over the parts of one stream, weighted by their samples. A short part measures the
/// rate poorly or not at all, so the worst of thousands of parts would make a healthy GPU look throttled.
class clock_average {
 public:
  /// Calls `add_device`, and then gives the entry the mean rate so far and the clock model of most samples so far.
  void add_part(std::vector<device_info>& all, const device_info& part, std::size_t samples);

 private:
  struct average {
    double mean_hz = 0;
    std::size_t samples_with_rate = 0;
    std::size_t measured_samples = 0;
    std::size_t nominal_samples = 0;
  };

  std::map<int, average> by_device_;
};

}  // namespace cutictoc::detail
