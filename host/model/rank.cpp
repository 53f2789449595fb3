#include "host/model/rank.hpp"

#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace cutictoc::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view digits = "0123456789";

struct launcher {
  const char* rank;
  const char* world_size;
};

/// The innermost launcher comes first: Slurm starts mpirun or torchrun, and MPI may start torchrun. A batch script has
/// SLURM_PROCID and SLURM_NTASKS too, though it is one process; only a task of srun has SLURM_STEP_NUM_TASKS.
constexpr std::array<launcher, 4> launchers{{{"RANK", "WORLD_SIZE"},
                                             {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                             {"PMI_RANK", "PMI_SIZE"},
                                             {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

std::optional<int> from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? std::nullopt : whole_number(text);
}

/// Returns the number after the path's last "rank", or else the last number in the file's stem. A path thus names at
/// most one rank, so at most one rank keeps a path that all ranks gave.
std::optional<int> named_rank(const fs::path& path) {
  const std::string_view text = path.native();
  constexpr std::string_view word = "rank";
  if (const std::size_t at = text.rfind(word); at != std::string_view::npos) {
    std::string_view rest = text.substr(at + word.size());
    if (rest.find_first_of("_-.= ") == 0) rest.remove_prefix(1);
    if (const auto number = whole_number(rest.substr(0, rest.find_first_not_of(digits)))) return number;
  }
  std::string stem = path.stem().string();
  stem.erase(stem.find_last_of(digits) + 1);
  return whole_number(std::string_view(stem).substr(stem.find_last_not_of(digits) + 1));
}

}  // namespace

file_info describe_process() {
  file_info info;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  info.host = host.data();
  info.pid = getpid();
  info.origin_steady_ns = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  info.origin_unix_ns = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  for (const launcher& each : launchers) {
    const std::optional<int> rank = from_environment(each.rank);
    const std::optional<int> size = from_environment(each.world_size);
    if (!rank || !size || *rank >= *size) continue;
    info.rank = rank;
    info.world_size = size;
    if (*size > 1) break;  // With a size of one, an outer launcher may know more.
  }
  return info;
}

void move_origin(capture_info& info, std::int64_t origin_steady_ns) {
  info.origin_unix_ns += origin_steady_ns - info.origin_steady_ns;
  info.origin_steady_ns = origin_steady_ns;
}

device_info describe_cpu() {
  timespec step{};
  clock_getres(CLOCK_MONOTONIC, &step);
  device_info cpu;
  cpu.name = "CPU";
  cpu.nominal_hz = cpu.measured_hz = 1e9;
  cpu.timer_step_ns = static_cast<double>(step.tv_nsec);
  return cpu;
}

fs::path path_for_process(const fs::path& path, const capture_info& process) {
  constexpr std::string_view placeholder = "{rank}";
  const std::string rank = std::to_string(process.rank.value_or(0));
  std::string text = path.string();
  for (std::size_t at = text.find(placeholder); at != std::string::npos; at = text.find(placeholder, at)) {
    text.replace(at, placeholder.size(), rank);
  }
  if (text != path.native()) return text;

  if (process.world_size.value_or(1) <= 1 || !path.has_filename() || named_rank(path) == process.rank) return path;
  std::error_code absent;
  if (const fs::file_status found = fs::status(path, absent); fs::exists(found) && !fs::is_regular_file(found)) {
    return path;
  }
  return fs::path(path).replace_extension(".rank" + rank + path.extension().string());
}

}  // namespace cutictoc::detail
