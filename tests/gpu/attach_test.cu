// Code that NVRTC compiles and the driver API loads. The driver's functions are looked up at run time, so that this
// program also starts where there is no driver.
#include <cuda.h>
#include <gmock/gmock.h>

#include <cutictoc/cutictoc.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/check.hpp"
#include "tests/gpu/gpu_test.hpp"

#if __has_include(<nvrtc.h>)
#include <dlfcn.h>
#include <nvrtc.h>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr unsigned blocks = 3;

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const CUresult status = reinterpret_cast<Function*>(dlsym(driver, name))(arguments...);
  if (status != CUDA_SUCCESS) throw std::runtime_error(name + (" returned " + std::to_string(status)));
}
#define DRIVER(function, ...) call_driver<decltype(function)>(#function, __VA_ARGS__)

enum class output : std::uint8_t { cubin, ptx };

/// A kernel `steps(count)`, whose warps pass `count` times through `region`. Its TOC is on line 6 of steps.cu.
std::string compile(const std::string& region, output kind = output::cubin, const char* option = "-DNOTHING") {
  const std::string source = R"(#include <cutictoc/cutictoc.cuh>
extern "C" __global__ void steps(int count) {
  TICTOC_KERNEL();
  for (int i = 0; i < count; ++i) {
    TIC()" + region + R"();
    TOC()" + region + R"(, cutictoc::value(i));
  }
})";
  cudaDeviceProp device{};
  CUTICTOC_CHECK(cudaGetDeviceProperties(&device, 0));
  const std::string architecture = "-arch=sm_" + std::to_string(device.major * 10 + device.minor);
  const std::vector<const char*> options{"-std=c++17", architecture.c_str(), "-I" CUTICTOC_TEST_DATA "/../../include",
                                         option};
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "steps.cu", 0, nullptr, nullptr);
  const nvrtcResult status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  const auto take = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    nvrtcDestroyProgram(&program);
    return bytes;
  };
  if (status != NVRTC_SUCCESS) throw std::runtime_error(take(nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  return kind == output::cubin ? take(nvrtcGetCUBINSize, nvrtcGetCUBIN) : take(nvrtcGetPTXSize, nvrtcGetPTX);
}

void launch(CUfunction kernel, int count) {
  void* arguments[] = {&count};
  DRIVER(cuLaunchKernel, kernel, blocks, 1U, 1U, 32U, 1U, 1U, 0U, nullptr, arguments, nullptr);
}

struct as_module {
  explicit as_module(const std::string& image) { DRIVER(cuModuleLoadData, &handle, image.data()); }
  void unload() const { DRIVER(cuModuleUnload, handle); }
  void run(int count) const {
    CUfunction kernel = nullptr;
    DRIVER(cuModuleGetFunction, &kernel, handle, "steps");
    launch(kernel, count);
  }

  CUmodule handle = nullptr;
};

struct as_library {
  explicit as_library(const std::string& image) {
    DRIVER(cuLibraryLoadData, &handle, image.data(), nullptr, nullptr, 0U, nullptr, nullptr, 0U);
  }
  void unload() const { DRIVER(cuLibraryUnload, handle); }
  void run(int count) const {
    CUkernel kernel = nullptr;
    DRIVER(cuLibraryGetKernel, &kernel, handle, "steps");
    launch(reinterpret_cast<CUfunction>(kernel), count);
  }

  CUlibrary handle = nullptr;
};

/// How many passes each launch's warps kept.
std::vector<std::uint64_t> passes(const cutictoc::capture& capture) {
  std::vector<std::uint64_t> counts;
  for (const cutictoc::group& each : capture.statistics({cutictoc::key::launch})) {
    counts.push_back(each.duration.count / blocks);
  }
  return counts;
}

template <class Loaded>
class attach : public gpu_test {
 protected:
  void SetUp() override {
    gpu_test::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) ASSERT_CUDA(cudaSetDevice(0));  // The driver API needs a current context.
  }
};
using loaders = testing::Types<as_module, as_library>;
TYPED_TEST_SUITE(attach, loaders);

TYPED_TEST(attach, cubins_and_ptx_record_with_names_and_values) {
  for (const output kind : {output::cubin, output::ptx}) {
    const TypeParam code(compile("step", kind));
    cutictoc::profiler profiler;
    profiler.attach(code.handle);
    profiler.measure("run", [&] { code.run(5); });
    const cutictoc::capture capture = profiler.collect();

    ASSERT_EQ(capture.samples("step").size(), blocks * 5);
    for (const cutictoc::sample& s : capture.samples()) EXPECT_EQ(s.value, s.iteration);
    const cutictoc::site_info& site = capture.info().sites[capture.samples()[0].site];
    EXPECT_EQ(site.file + ":" + std::to_string(site.line), "steps.cu:6");
    EXPECT_EQ(capture.info().launches.at(0).kernel, "steps");
    EXPECT_EQ(capture.info().launches.at(0).measure, capture.info().measures.at(0).id);
    profiler.detach(code.handle);
    code.unload();
  }
}

TYPED_TEST(attach, forgetting_it_is_explained) {
  const TypeParam code(compile("step"));
  cutictoc::profiler profiler;
  profiler.measure("run", [&] { code.run(5); });
  const cutictoc::capture capture = profiler.collect();
  EXPECT_TRUE(capture.samples().empty());
  EXPECT_THAT(capture.summary().to_string(), HasSubstr("attach"));
  code.unload();
}

TYPED_TEST(attach, only_launches_while_attached_and_not_paused_record) {
  const TypeParam code(compile("step"));
  cutictoc::profiler profiler;
  code.run(1);
  profiler.pause();
  profiler.attach(code.handle);
  code.run(2);
  profiler.resume();
  profiler.attach(code.handle);
  code.run(3);
  profiler.detach(code.handle);
  code.run(4);
  profiler.attach(code.handle);
  code.run(5);
  EXPECT_THAT(passes(profiler.collect()), ElementsAre(3, 5));
  profiler.detach(code.handle);
  code.unload();
}

TYPED_TEST(attach, regions_keep_their_names_when_other_code_takes_the_place_of_theirs) {
  cutictoc::profiler profiler;
  int count = 0;
  for (const char* region : {"first", "second"}) {
    const TypeParam code(compile(region));
    profiler.attach(code.handle);
    code.run(++count);
    profiler.detach(code.handle);
    code.unload();
  }
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples("first").size(), blocks);
  EXPECT_EQ(capture.samples("second").size(), blocks * 2);
}

TYPED_TEST(attach, two_modules_record_side_by_side) {
  const TypeParam one(compile("one")), other(compile("other"));
  {
    cutictoc::profiler profiler;
    profiler.attach(one.handle);
    profiler.attach(other.handle);
    one.run(2);
    other.run(7);
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(capture.samples("one").size(), blocks * 2);
    EXPECT_EQ(capture.samples("other").size(), blocks * 7);
  }
  one.unload();
  other.unload();
}

TYPED_TEST(attach, code_that_outlives_its_profiler_records_nothing) {
  const TypeParam code(compile("step"));
  cutictoc::profiler().attach(code.handle);
  code.run(1);
  ASSERT_CUDA(cudaDeviceSynchronize());
  cutictoc::profiler second;
  code.run(2);
  EXPECT_TRUE(second.collect().samples().empty());
  code.unload();
}

TYPED_TEST(attach, code_with_no_probe_is_refused) {
  const TypeParam code(compile("step", output::cubin, "-DCUTICTOC_DISABLE"));
  cutictoc::profiler profiler;
  EXPECT_THAT([&] { profiler.attach(code.handle); }, ThrowsMessage<cutictoc::usage_error>(HasSubstr("probe")));
  EXPECT_THROW(profiler.attach(decltype(code.handle){}), cutictoc::usage_error);
  profiler.measure("run", [&] { code.run(1); });
  EXPECT_TRUE(profiler.collect().samples().empty());
  code.unload();
}

}  // namespace

#else

TEST(attach, needs_nvrtc) { GTEST_SKIP() << "this CUDA toolkit has no NVRTC"; }

#endif
