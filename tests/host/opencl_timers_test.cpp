#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cutictoc/named_timers.hpp>
#include <future>
#include <iostream>
#include <thread>

#include "host/timers/stopwatch.hpp"
#include "tests/support/timer_matchers.hpp"

namespace {

/// Makes the device in use stand in for Intel's, whose markers have the time at which they were submitted.
bool like_intel = false;

template <class Function>
Function* loaders(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info which, size_t size, void* value, size_t* written) {
  const cl_int status = loaders(clGetDeviceInfo, "clGetDeviceInfo")(device, which, size, value, written);
  if (like_intel && which == CL_DEVICE_VENDOR_ID) *static_cast<cl_uint*>(value) = 0x8086;
  return status;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info which, size_t size, void* value, size_t* written) {
  cl_command_type type = 0;
  clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(type), &type, nullptr);
  if (like_intel && type == CL_COMMAND_MARKER) which = CL_PROFILING_COMMAND_QUEUED;
  return loaders(clGetEventProfilingInfo, "clGetEventProfilingInfo")(event, which, size, value, written);
}

namespace cutictoc {
namespace {

using namespace std::chrono_literals;

/// A GPU if any platform has one, and else the first device of any kind.
cl_device_id pick_device() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  if (clGetPlatformIDs(platforms.size(), platforms.data(), &count) != CL_SUCCESS) return nullptr;
  for (const cl_device_type type : {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
    for (cl_uint i = 0; i < std::min<cl_uint>(count, platforms.size()); ++i) {
      cl_device_id device = nullptr;
      if (clGetDeviceIDs(platforms[i], type, 1, &device, nullptr) != CL_SUCCESS) continue;
      std::array<char, 256> platform_name{};
      std::array<char, 256> device_name{};
      clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, platform_name.size() - 1, platform_name.data(), nullptr);
      clGetDeviceInfo(device, CL_DEVICE_NAME, device_name.size() - 1, device_name.data(), nullptr);
      std::cout << "OpenCL platform: " << platform_name.data() << ", device: " << device_name.data() << '\n';
      return device;
    }
  }
  return nullptr;
}

class opencl_timers_test : public testing::Test {
 protected:
  void SetUp() override {
    static auto* const picked = pick_device();
    device_ = picked;
    cl_device_type type = 0;
    if (device_ != nullptr) clGetDeviceInfo(device_, CL_DEVICE_TYPE, sizeof(type), &type, nullptr);
    const char* required = std::getenv("CUTICTOC_REQUIRE_GPU");
    if (required != nullptr && std::string_view(required) == "1") {
      ASSERT_NE(type & CL_DEVICE_TYPE_GPU, 0) << "no OpenCL platform has a GPU";
    }
    if (device_ == nullptr) GTEST_SKIP() << "no OpenCL device";

    context_ = clCreateContext(nullptr, 1, &device_, nullptr, nullptr, nullptr);
    ASSERT_NE(context_, nullptr);
    const char* source =
        "kernel void churn(global float* x, int n) {"
        "  float v = x[0]; for (int i = 0; i < n; ++i) v = v * 0.999f + 1.0f; x[0] = v; }";
    program_ = clCreateProgramWithSource(context_, 1, &source, nullptr, nullptr);
    ASSERT_EQ(clBuildProgram(program_, 1, &device_, "", nullptr, nullptr), CL_SUCCESS);
    kernel_ = clCreateKernel(program_, "churn", nullptr);
    float zero = 0;
    buffer_ = clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, sizeof(zero), &zero, nullptr);
    ASSERT_EQ(clSetKernelArg(kernel_, 0, sizeof(cl_mem), static_cast<void*>(&buffer_)), CL_SUCCESS);
  }

  void TearDown() override {
    like_intel = false;
    for (cl_command_queue queue : queues_) {
      clFinish(queue);
      clReleaseCommandQueue(queue);
    }
    for (cl_event event : events_) clReleaseEvent(event);
    if (buffer_ != nullptr) clReleaseMemObject(buffer_);
    if (kernel_ != nullptr) clReleaseKernel(kernel_);
    if (program_ != nullptr) clReleaseProgram(program_);
    if (context_ != nullptr) clReleaseContext(context_);
  }

  /// Warmed up, since a kernel's first run may compile it.
  cl_command_queue make_queue(cl_command_queue_properties properties = CL_QUEUE_PROFILING_ENABLE) {
    cl_command_queue queue = queues_.emplace_back(clCreateCommandQueue(context_, device_, properties, nullptr));
    churn(queue, 1);
    clFinish(queue);
    return queue;
  }

  cl_event churn(cl_command_queue queue, int steps, cl_event after = nullptr) {
    const std::size_t one = 1;
    clSetKernelArg(kernel_, 1, sizeof(steps), &steps);
    cl_event& done = events_.emplace_back();
    EXPECT_EQ(clEnqueueNDRangeKernel(queue, kernel_, 1, nullptr, &one, &one, after != nullptr ? 1 : 0,
                                     after != nullptr ? &after : nullptr, &done),
              CL_SUCCESS);
    return done;
  }

  cl_event make_gate() { return events_.emplace_back(clCreateUserEvent(context_, nullptr)); }

  static double own_seconds(cl_event command) {
    cl_ulong start = 0;
    cl_ulong end = 0;
    clWaitForEvents(1, &command);
    clGetEventProfilingInfo(command, CL_PROFILING_COMMAND_START, sizeof(start), &start, nullptr);
    clGetEventProfilingInfo(command, CL_PROFILING_COMMAND_END, sizeof(end), &end, nullptr);
    return static_cast<double>(end - start) / 1e9;
  }

  named_timers timers;

 private:
  cl_device_id device_ = nullptr;
  cl_context context_ = nullptr;
  cl_program program_ = nullptr;
  cl_kernel kernel_ = nullptr;
  cl_mem buffer_ = nullptr;
  std::vector<cl_command_queue> queues_;
  std::vector<cl_event> events_;
};

TEST_F(opencl_timers_test, times_a_kernel_and_not_the_work_before_it) {
  cl_command_queue queue = make_queue();
  cl_event earlier = nullptr;
  cl_event timed = nullptr;
  const seconds outer = host_time([&] {
    earlier = churn(queue, 10'000'000);
    timers.start("kernel", queue);
    timed = churn(queue, 5'000'000);
    timers.stop("kernel", queue);
    EXPECT_EQ(timers.count("kernel"), 1);
  });
  EXPECT_THAT(timers.last("kernel").count(),
              in_range(0.99 * own_seconds(timed), outer.count() - 0.99 * own_seconds(earlier)));
  EXPECT_THAT(timers.to_capture().info().devices.at(0).name, testing::HasSubstr("OpenCL"));
}

TEST_F(opencl_timers_test, times_a_kernel_where_markers_are_stamped_on_entry) {
  like_intel = true;
  cl_command_queue queue = make_queue();
  timers.start("kernel", queue);
  cl_event gate = make_gate();
  cl_event timed = churn(queue, 5'000'000, gate);
  timers.stop("kernel", queue);
  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_EQ(timers.count("kernel"), 1);
  EXPECT_GE(timers.last("kernel").count(), 0.99 * own_seconds(timed));
}

TEST_F(opencl_timers_test, an_out_of_order_queue_is_accepted) {
  cl_command_queue queue = make_queue(CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event timed = nullptr;
  const seconds outer = host_time([&] {
    timers.start("kernel", queue);
    clFinish(queue);
    timed = churn(queue, 5'000'000);
    timers.stop("kernel", queue);
    EXPECT_EQ(timers.count("kernel"), 1);
  });
  EXPECT_THAT(timers.last("kernel").count(), in_range(0.99 * own_seconds(timed), outer.count()));
}

TEST_F(opencl_timers_test, start_stop_and_polling_do_not_drain_a_blocked_queue) {
  cl_command_queue queue = make_queue();
  cl_event gate = make_gate();
  churn(queue, 1, gate);
  auto calls = std::async(std::launch::async, [&] {
    for (int i = 0; i < 3; ++i) {
      const auto timed = timers.scope("blocked", queue);
      churn(queue, 1);
    }
    return timers.ready("blocked");
  });
  EXPECT_EQ(calls.wait_for(20s), std::future_status::ready);

  auto reader = std::async(std::launch::async, [&] { return timers.count("blocked"); });
  EXPECT_EQ(reader.wait_for(20ms), std::future_status::timeout);
  auto beside_reader = std::async(std::launch::async, [&] { timers.start("blocked"); });
  EXPECT_EQ(beside_reader.wait_for(20s), std::future_status::ready);

  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_FALSE(calls.get());
  EXPECT_EQ(reader.get(), 3);
  EXPECT_TRUE(timers.ready("blocked"));
}

TEST_F(opencl_timers_test, a_queue_without_profiling_is_named_and_earlier_samples_stay) {
  cl_command_queue queue = make_queue();
  timers.start("kernel", queue);
  timers.stop("kernel", queue);
  EXPECT_THAT([&] { timers.start("kernel", make_queue(0)); }, throws_usage("CL_QUEUE_PROFILING_ENABLE"));
  EXPECT_THAT([&] { timers.start("kernel", queue_handle{}); }, throws_usage("null"));
  EXPECT_EQ(timers.count("kernel"), 1);
}

TEST_F(opencl_timers_test, an_end_before_its_start_is_an_error_not_a_wrapped_number) {
  cl_command_queue late = make_queue();
  cl_command_queue early = make_queue();
  detail::interval_log log(4);
  detail::stopwatch watch(detail::device_of(late), "crossed", log);
  cl_event gate = make_gate();
  churn(late, 1000, gate);
  watch.start(late);
  watch.stop(early, 0);
  clFinish(early);
  clSetUserEventStatus(gate, CL_COMPLETE);
  EXPECT_THAT([&] { watch.read(true); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("before its start")));
  EXPECT_EQ(log.count(), 0);
}

TEST_F(opencl_timers_test, thousands_of_unread_intervals_are_all_counted) {
  cl_command_queue queue = make_queue();
  for (int i = 0; i < 3000; ++i) const auto timed = timers.scope("empty", queue);
  EXPECT_EQ(timers.statistics("empty").count, 3000);
}

}  // namespace
}  // namespace cutictoc
