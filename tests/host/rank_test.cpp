#include "host/model/rank.hpp"

#include <cstdlib>
#include <cutictoc/named_timers.hpp>
#include <cutictoc/profiler.hpp>
#include <cutictoc/trace.hpp>
#include <map>
#include <set>

#include "tests/host/synthetic_capture.hpp"

namespace cutictoc::test {
namespace {

using variables = std::map<std::string, std::string>;
using place = std::pair<int, int>;

class launched {
 public:
  explicit launched(variables set) : set_(std::move(set)) {
    for (const auto& [name, value] : set_) setenv(name.c_str(), value.c_str(), 1);
  }
  launched(const launched&) = delete;
  launched& operator=(const launched&) = delete;
  ~launched() {
    for (const auto& each : set_) unsetenv(each.first.c_str());
  }

 private:
  variables set_;
};

place place_under(variables set) {
  const launched job(std::move(set));
  const capture_info info = detail::describe_process();
  return {info.rank.value_or(-1), info.world_size.value_or(-1)};
}

std::string path_of(const std::string& path, int rank, int world_size = 16) {
  capture_info info;
  info.rank = rank;
  info.world_size = world_size;
  return detail::path_for_process(path, info);
}

TEST(rank, comes_from_the_innermost_launcher) {
  const launched slurm({{"SLURM_PROCID", "1"}, {"SLURM_STEP_NUM_TASKS", "2"}});
  EXPECT_EQ(place_under({}), place(1, 2));
  EXPECT_EQ(place_under({{"PMI_RANK", "2"}, {"PMI_SIZE", "3"}}), place(2, 3));
  EXPECT_EQ(place_under({{"RANK", "0"}, {"WORLD_SIZE", "1"}}), place(1, 2));
  const launched mpi({{"OMPI_COMM_WORLD_RANK", "3"}, {"OMPI_COMM_WORLD_SIZE", "4"}});
  EXPECT_EQ(place_under({}), place(3, 4));
  EXPECT_EQ(place_under({{"RANK", "9"}, {"WORLD_SIZE", "16"}}), place(9, 16));
}

TEST(rank, is_absent_in_a_batch_script_and_with_stray_variables) {
  EXPECT_EQ(place_under({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}), place(-1, -1));
  for (const char* stray : {"", "first", "-1", "4", "1x", "99999999999"}) {
    EXPECT_EQ(place_under({{"RANK", stray}, {"WORLD_SIZE", "4"}}), place(-1, -1)) << stray;
  }
}

TEST(rank, is_found_under_launchers_that_set_no_pair) {
  const launched slurm({{"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "1"}});
  EXPECT_EQ(place_under({{"LOCAL_RANK", "3"}, {"NODE_RANK", "0"}, {"WORLD_SIZE", "8"}}), place(3, 8));
  EXPECT_EQ(place_under({{"LOCAL_RANK", "3"}, {"NODE_RANK", "1"}, {"WORLD_SIZE", "8"}}), place(-1, 8));
  EXPECT_EQ(place_under({{"PMI_ID", "5"}}), place(5, -1));
  EXPECT_EQ(place_under({{"PMIX_RANK", "5"}}), place(5, -1));
  EXPECT_EQ(place_under({{"PMIX_RANK", "0"}}), place(0, 1));
}

TEST(rank, or_the_size_alone_gives_a_process_its_own_path) {
  capture_info info;
  info.rank = 0;
  EXPECT_EQ(detail::path_for_process("run.arrows", info), "run.rank0.arrows");
  info = {};
  info.world_size = 8;
  info.pid = 77;
  info.host = "b";
  for (const char* path : {"run.arrows", "run.{rank}.arrows", "run.pid77@b.arrows"})
    EXPECT_EQ(detail::path_for_process(path, info), "run.pid77@b.arrows");
}

TEST(rank, goes_into_a_path_that_lacks_it) {
  EXPECT_EQ(path_of("out/run.arrows", 3), "out/run.rank3.arrows");
  EXPECT_EQ(path_of("v1.2/run", 3), "v1.2/run.rank3");
  EXPECT_EQ(path_of("step13.arrows", 3), "step13.rank3.arrows");
  EXPECT_EQ(path_of("{rank}/run-{rank}.arrows", 12), "12/run-12.arrows");
  EXPECT_EQ(detail::path_for_process("run{rank}.arrows", {}), "run0.arrows");
  EXPECT_EQ(path_of("run.arrows", 0, 1), "run.arrows");
  for (const char* kept : {"run_3.arrows", "run003.arrows", "rank3/run.arrows", "rank_03_step7.arrows", "/dev/null"}) {
    EXPECT_EQ(path_of(kept, 3), kept);
  }
}

TEST(rank, never_shares_a_path_with_another) {
  for (const char* path : {"run.arrows", "step_1_2.arrows", "rank0_step1.arrows", "rank1/rank2.x", "rank", "7"}) {
    std::set<std::string> files;
    for (int rank = 0; rank < 16; ++rank) files.insert(path_of(path, rank));
    EXPECT_EQ(files.size(), 16U) << path;
  }
}

using rank_files = folder_test;

TEST_F(rank_files, of_profilers_timers_and_traces_are_their_own) {
  const launched job({{"RANK", "2"}, {"WORLD_SIZE", "4"}});
  EXPECT_EQ(profiler().collect().save(folder / "run.arrows"), folder / "run.rank2.arrows");
  const capture timed = named_timers().to_capture();
  timed.save(folder / "timers.arrows");
  save_trace(timed, folder / "timers.pftrace");
  for (const char* name : {"run.rank2.arrows", "timers.rank2.arrows", "timers.rank2.pftrace"}) {
    EXPECT_TRUE(std::filesystem::exists(folder / name)) << name;
  }
  EXPECT_EQ(file_count(), 3);
}

}  // namespace
}  // namespace cutictoc::test
