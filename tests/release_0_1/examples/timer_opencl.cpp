// Times commands in an OpenCL queue by name, without draining the queue.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cutictoc/timers.hpp>
#include <iostream>
#include <vector>

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr) != CL_SUCCESS) {
    std::cout << "no OpenCL device\n";
    return 77;
  }
  std::vector<int> values(1 << 22);
  const std::size_t bytes = values.size() * sizeof(int);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);

  cutictoc::named_timers_options options;
  options.warmups = 2;
  cutictoc::named_timers timers(options);
  for (int i = 1; i <= 12; ++i) {
    timers.start("fill", queue);
    clEnqueueFillBuffer(queue, buffer, &i, sizeof(i), 0, bytes, 0, nullptr, nullptr);
    timers.stop("fill", queue);
  }
  std::cout << timers.table();

  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return values.back() == 12 && timers.count("fill") == 10 && timers.total("fill").count() > 0 ? 0 : 1;
}
