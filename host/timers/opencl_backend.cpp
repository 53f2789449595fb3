#include "host/timers/opencl_backend.hpp"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <algorithm>
#include <cutictoc/errors.hpp>
#include <limits>
#include <map>
#include <mutex>
#include <string>

namespace cutictoc::detail {
namespace {

void check_opencl(cl_int status, const char* doing) {
  if (status >= CL_SUCCESS) return;
  throw std::runtime_error(std::string("cutictoc: ") + doing + " failed: OpenCL error " + std::to_string(status));
}

struct known_devices {
  std::mutex mutex;
  std::vector<cl_device_id> handles;
  std::vector<device_info> infos;  ///< Taken at first use: a sub-device may be released before a capture is made.
};

known_devices& known() {
  static known_devices devices;
  return devices;
}

device_info query_device(cl_device_id device, int id) {
  std::size_t size = 0;
  check_opencl(clGetDeviceInfo(device, CL_DEVICE_NAME, 0, nullptr, &size), "asking for a device's name");
  std::vector<char> name(size + 1);
  check_opencl(clGetDeviceInfo(device, CL_DEVICE_NAME, size, name.data(), nullptr), "asking for a device's name");
  std::size_t step_ns = 0;
  check_opencl(clGetDeviceInfo(device, CL_DEVICE_PROFILING_TIMER_RESOLUTION, sizeof(step_ns), &step_ns, nullptr),
               "asking for a device's timer resolution");
  device_info info;
  info.id = id;
  info.name = std::string(name.data()) + " (OpenCL)";
  info.timer_step_ns = static_cast<double>(step_ns);
  return info;
}

bool reached(cl_event marker, bool wait) {
  if (wait) check_opencl(clWaitForEvents(1, &marker), "waiting for a timer's marker");
  cl_int status = CL_QUEUED;
  check_opencl(clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, nullptr),
               "asking for a marker's status");
  check_opencl(status, "a command before a timer's marker");
  return status == CL_COMPLETE;
}

cl_ulong end_ns(cl_event marker) {
  cl_ulong ns = 0;
  check_opencl(clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof(ns), &ns, nullptr),
               "reading a marker's time");
  if (ns == 0) throw std::runtime_error("cutictoc: this OpenCL driver gave a timer's marker no time");
  return ns;
}

template <class T>
T queue_info(cl_command_queue queue, cl_command_queue_info which) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the value can be a handle.
  check_opencl(clGetCommandQueueInfo(queue, which, sizeof(T), static_cast<void*>(&value), nullptr),
               "asking about a timer's queue");
  return value;
}

/// Intel's drivers give a marker the time at which it entered the device, though earlier commands were still running.
bool stamps_markers_on_entry(cl_command_queue queue) {
  constexpr cl_uint intel = 0x8086;
  cl_uint vendor = 0;
  check_opencl(clGetDeviceInfo(queue_info<cl_device_id>(queue, CL_QUEUE_DEVICE), CL_DEVICE_VENDOR_ID, sizeof(vendor),
                               &vendor, nullptr),
               "asking for a device's vendor");
  return vendor == intel;
}

class marker_backend final : public timer_backend {
 public:
  ~marker_backend() override {
    for (const auto& [context, word] : words_) clReleaseMemObject(word);
  }

  /// A marker completes after all earlier commands, even in an out-of-order queue, and delays no later command.
  void* mark(void* queue) override {
    auto* const commands = static_cast<cl_command_queue>(queue);
    cl_mem word = stamps_markers_on_entry(commands) ? word_for(commands) : nullptr;
    cl_event marker = nullptr;
    check_opencl(clEnqueueMarkerWithWaitList(commands, 0, nullptr, &marker), "enqueuing a timer's marker");
    if (word != nullptr) {  // The time of a real command that waits for the marker is right on any driver.
      const cl_uint zero = 0;
      cl_event plain = marker;
      const cl_int filled =
          clEnqueueFillBuffer(commands, word, &zero, sizeof(zero), 0, sizeof(zero), 1, &plain, &marker);
      clReleaseEvent(plain);
      check_opencl(filled, "enqueuing a timer's marker");
    }
    // A driver may hold commands back until a flush, which would move the mark and make polling endless.
    const cl_int status = clFlush(commands);
    if (status != CL_SUCCESS) clReleaseEvent(marker);
    check_opencl(status, "flushing a timer's queue");
    return marker;
  }

  void release(void* event) noexcept override { clReleaseEvent(static_cast<cl_event>(event)); }

  std::optional<double> between(const timer_mark& from, const timer_mark& to, bool wait) override {
    auto* const first = static_cast<cl_event>(from.event);
    auto* const second = static_cast<cl_event>(to.event);
    if (!reached(second, wait) || !reached(first, wait)) return std::nullopt;
    return static_cast<double>(static_cast<std::int64_t>(end_ns(second) - end_ns(first)));
  }

 private:
  cl_mem word_for(cl_command_queue queue) {
    auto* const context = queue_info<cl_context>(queue, CL_QUEUE_CONTEXT);
    if (const auto known = words_.find(context); known != words_.end()) return known->second;
    cl_int status = CL_SUCCESS;
    cl_mem word = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof(cl_uint), nullptr, &status);
    check_opencl(status, "allocating a timer's buffer");
    return words_[context] = word;
  }

  std::map<cl_context, cl_mem> words_;
};

}  // namespace

int opencl_device_of(queue_handle queue) {
  if (queue == nullptr) throw usage_error("cutictoc: a timer's OpenCL queue is null");
  if ((queue_info<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) & CL_QUEUE_PROFILING_ENABLE) == 0) {
    throw usage_error("cutictoc: the OpenCL queue has no profiling: create it with CL_QUEUE_PROFILING_ENABLE");
  }
  auto* const device = queue_info<cl_device_id>(queue, CL_QUEUE_DEVICE);

  known_devices& devices = known();
  const std::lock_guard lock(devices.mutex);
  const auto found = std::find(devices.handles.begin(), devices.handles.end(), device);
  const int id = first_opencl_device + static_cast<int>(found - devices.handles.begin());
  if (found != devices.handles.end()) return id;
  if (id > std::numeric_limits<std::int8_t>::max())
    throw usage_error("cutictoc: timers take at most 64 OpenCL devices");
  devices.infos.push_back(query_device(device, id));
  devices.handles.push_back(device);
  return id;
}

std::unique_ptr<timer_backend> make_marker_backend() { return std::make_unique<marker_backend>(); }

device_info describe_opencl_device(int device) {
  const std::lock_guard lock(known().mutex);
  return known().infos.at(device - first_opencl_device);
}

}  // namespace cutictoc::detail
