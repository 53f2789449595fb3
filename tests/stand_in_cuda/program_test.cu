// A program's captures, last error, devices and contexts are as with no profiler.
#include <dlfcn.h>

#include <cutictoc/timers.hpp>
#include <filesystem>
#include <map>

#include "host/model/capture_data.hpp"
#include "tests/stand_in_cuda/fixture.hpp"
#include "tests/support/profiled_program.cuh"

namespace {

using demanding::program_kernel;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Program = stand_in_test;

void launch(cudaStream_t stream = nullptr) { program_kernel<<<1, 32, 0, stream>>>(); }

template <class F>
cudaGraphExec_t capture_graph(F work) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamDefault);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work(stream);
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphDestroy(graph);
  return ready;
}

/// A library of tests/stand_in_cuda/plugins, for the length of a scope.
class plugin {
 public:
  explicit plugin(const std::string& name) : handle_(dlopen((CUTICTOC_PLUGINS "/" + name + ".so").c_str(), RTLD_NOW)) {
    EXPECT_NE(handle_, nullptr) << dlerror();
  }
  plugin(const plugin&) = delete;
  plugin& operator=(const plugin&) = delete;
  ~plugin() { dlclose(handle_); }

  void launch(const std::string& part) const {
    reinterpret_cast<void (*)()>(dlsym(handle_, ("launch_" + part).c_str()))();
  }

 private:
  void* handle_;
};

TEST_F(Program, ThatIsDemandingSeesTheSameWithEveryKindOfProfilerOnEveryMachine) {
  std::vector<stand_in::machine> machines(4);
  machines[1].one_context = true;
  machines[2].virtual_memory = false;
  machines[3].sm_count = 2;
  machines[3].sm_ids = 9;
  std::vector<cutictoc::profiler_options> kinds{small(), small(true), small(), small(true)};
  kinds[2].watchdog = {std::chrono::seconds(60), testing::TempDir() + "never.arrows"};
  kinds[3].memory = cutictoc::ring_memory::host;

  const std::string plain = demanding::run({});
  ASSERT_THAT(plain, HasSubstr("error 2, device 3, same context, mode 0, in use: 3\n"));
  ASSERT_THAT(plain, HasSubstr("captured 2 nodes\n"));
  for (std::size_t i = 0; i < machines.size() * kinds.size(); ++i) {
    SCOPED_TRACE(i);
    stand_in::restart(machines[i / kinds.size()]);
    const demanding::outcome profiled = demanding::run_profiled(kinds[i % kinds.size()]);
    EXPECT_EQ(profiled.seen, plain);
    EXPECT_EQ(profiled.passes, demanding::launches);
    EXPECT_THAT(stand_in::faults(), IsEmpty());
  }
}

TEST_F(Program, IsNotWaitedForUntilItAsksForResults) {
  for (const bool streams : {false, true}) {
    stand_in::take_waits();
    cutictoc::profiler profiler(small(streams));
    profiler.measure("first", [] { launch(); });
    profiler.pause();
    profiler.resume();
    profiler.label("second", [] { launch(); });
    EXPECT_LE(profiler.snapshot().samples().size(), 2U);
    if (streams) profiler.flush();
    EXPECT_THAT(stand_in::take_waits(), IsEmpty());

    streams ? profiler.close() : static_cast<void>(profiler.collect());
    EXPECT_THAT(stand_in::take_waits(), testing::Contains("cudaDeviceSynchronize"));
  }
}

TEST_F(Program, OnAnotherGpuGetsNoContextOnTheFirstFromAThreadThatNeverChoseOne) {
  cudaSetDevice(3);
  cutictoc::profiler profiler(small());
  cutictoc::stream_clock frames(4);
  launch();
  std::thread([&] {
    profiler.measure("loading", [] {});
    profiler.pause();
    profiler.resume();
    frames.tic();
    frames.toc();
    EXPECT_EQ(frames.fetch().frames.size(), 1U);
    EXPECT_EQ(profiler.collect().samples().size(), 1U);
  }).join();
  EXPECT_THAT(stand_in::devices_in_use(), ElementsAre(3));
}

TEST_F(Program, KeepsItsDeviceWhenOthersAreNamed) {
  cutictoc::profiler_options options = small();
  options.devices = {1, 2};
  cutictoc::profiler profiler(options);
  int device = -1;
  cudaGetDevice(&device);
  EXPECT_EQ(device, 0);
  EXPECT_THAT(stand_in::devices_in_use(), ElementsAre(1, 2));
  for (const int each : {1, 2, 2}) {
    cudaSetDevice(each);
    launch();
  }
  const cutictoc::capture both = profiler.collect();
  EXPECT_THAT(distinct_values(both.samples(), [](const cutictoc::sample& s) { return +s.device; }), ElementsAre(1, 2));
  EXPECT_EQ(both.samples().size(), 3U);
}

TEST_F(Program, MayReplayACapturedPauseAndResumeAfterTheProfilerHasEnded) {
  cudaGraphExec_t graph = nullptr;
  {
    cutictoc::profiler profiler(small());
    graph = capture_graph([&](cudaStream_t stream) {
      profiler.resume(stream);
      launch(stream);
      profiler.pause(stream);
      launch(stream);
    });
    cudaGraphLaunch(graph, nullptr);
    cudaGraphLaunch(graph, nullptr);
    EXPECT_EQ(profiler.collect().summary().rows().at(0).duration.count, 2U);
  }
  EXPECT_EQ(cudaGraphLaunch(graph, nullptr), cudaSuccess);

  cutictoc::profiler next(small());
  cudaGraphLaunch(graph, nullptr);
  launch();
  EXPECT_EQ(next.collect().summary().rows().at(0).duration.count, 3U);
  cudaGraphExecDestroy(graph);
}

TEST_F(Program, MayReplayACapturedResumeAfterALibraryWasClosed) {
  cutictoc::profiler profiler(small());
  std::optional<plugin> library(std::in_place, "three_parts");
  cudaGraphExec_t graph = capture_graph([&](cudaStream_t stream) { profiler.resume(stream); });
  library.reset();
  EXPECT_EQ(cudaGraphLaunch(graph, nullptr), cudaSuccess);
  cudaGraphExecDestroy(graph);
}

TEST_F(Program, FindsNoErrorOfAUnitThatHasNoCodeForItsGpu) {
  stand_in::machine lacking;
  lacking.without_code = "program_kernel";
  stand_in::restart(lacking);
  cutictoc::profiler profiler(small());
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  const plugin library("three_parts");
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Program, RecordsInEveryUnitOfALibraryWithRdcThatItOpensLate) {
  cutictoc::profiler profiler(small());
  const plugin library("three_parts");
  for (const char* part : {"first", "second", "third"}) library.launch(part);
  const cutictoc::capture all = profiler.collect();
  EXPECT_EQ(all.samples().size(), 3U);
  EXPECT_FALSE(has_note(all.info(), "late_library"));
}

TEST_F(Program, LeavesTheNamesOfItsFilesAndItsArchitectureInTheCapture) {
  cutictoc::profiler profiler(small());
  plugin("three_parts").launch("first");
  const cutictoc::capture all = profiler.collect();
  std::map<std::string, std::uint64_t> sizes;
  for (const auto& each : cutictoc::detail::capture_data::of(all).info.binaries) sizes[each.path] = each.bytes;
  for (const char* name : {"/proc/self/exe", CUTICTOC_PLUGINS "/three_parts.so"})
    EXPECT_EQ(sizes[std::filesystem::canonical(name)], std::filesystem::file_size(name)) << name;
  EXPECT_EQ(all.info().devices.at(0).compute_capability, 90);
}

TEST_F(Program, RecordsFromTheNextMeasureOnOrIsToldIfSuchALibraryEndsInAPlainUnit) {
  for (const bool measures : {true, false}) {
    cutictoc::profiler profiler(small());
    const plugin library("plain_last");
    measures ? profiler.measure("first", [&] { library.launch("first"); }) : library.launch("first");
    const cutictoc::capture all = profiler.collect();
    EXPECT_EQ(all.samples().size(), measures ? 1U : 0U);
    EXPECT_EQ(has_note(all.info(), "late_library"), !measures);
  }
}

}  // namespace
