// What the profiler's GPU examples share.
#pragma once

#include <cstdlib>
#include <cutictoc/cutictoc.hpp>
#include <iostream>
#include <stdexcept>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
class device_array {
 public:
  explicit device_array(const std::vector<T>& values) : size_(values.size()) {
    check(cudaMalloc(&data_, size_ * sizeof(T)));
    check(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  device_array(const device_array&) = delete;
  device_array& operator=(const device_array&) = delete;
  ~device_array() { cudaFree(data_); }

  [[nodiscard]] T* data() const { return data_; }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size_);
    check(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

inline void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("wrong result: ") + what);
}

/// Runs `profile(profiler)`. Returns the exit status: 77 where there is no GPU.
template <class Profile>
int run_example(const cutictoc::profiler_options& options, Profile profile) try {
  cutictoc::profiler profiler(options);
  if (!profiler.has_gpu()) {
    std::cerr << "This example needs a GPU.\n";
    return 77;
  }
  profile(profiler);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}

/// The same, and prints the summary of the capture that `profile` returns, and saves it if the command line names a
/// file.
template <class Profile>
int run_example(int argc, char** argv, Profile profile) {
  return run_example({}, [&](cutictoc::profiler& profiler) {
    const cutictoc::capture capture = profile(profiler);
    std::cout << capture.summary();
    if (argc > 1) capture.save(argv[1]);
  });
}
