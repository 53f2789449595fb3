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

/// What one launcher says of this process. It may leave out either number.
struct place {
  std::optional<int> rank, world_size;
};

place from_pair(const char* rank_name, const char* size_name) {
  const place found{from_environment(rank_name), from_environment(size_name)};
  return found.rank && found.world_size && *found.rank < *found.world_size ? found : place{};
}

/// Lightning's own launcher does not say how many processes a node has, so only the first node's know their ranks.
place from_lightning() {
  const std::optional<int> node = from_environment("NODE_RANK");
  const place local = from_pair("LOCAL_RANK", "WORLD_SIZE");
  if (!node) return {};
  return *node == 0 ? local : place{std::nullopt, local.world_size};
}

/// The innermost launcher comes first: Slurm starts mpirun or torchrun, and MPI may start torchrun. A batch script has
/// SLURM_PROCID and SLURM_NTASKS too, though it is one process; only a task of srun has SLURM_STEP_NUM_TASKS.
place find_place() {
  place alone;
  for (const place& each :
       {from_pair("RANK", "WORLD_SIZE"), from_lightning(), from_pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        from_pair("PMI_RANK", "PMI_SIZE"), place{from_environment("PMI_ID"), std::nullopt},
        from_pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")}) {
    if (each.world_size == 1) {
      alone = each;  // An outer launcher may know more.
    } else if (each.rank || each.world_size) {
      return each;
    }
  }
  // Open MPI and srun set this one too, even for one process.
  const std::optional<int> rank = from_environment("PMIX_RANK");
  return alone.rank && rank.value_or(0) == 0 ? alone : place{rank, std::nullopt};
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
  const place own = find_place();
  info.rank = own.rank;
  info.world_size = own.world_size;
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

bool is_one_of_several(const capture_info& process) {
  return process.world_size ? *process.world_size > 1 : process.rank.has_value();
}

fs::path with_infix(fs::path path, const std::string& infix) {
  return path.replace_extension("." + infix + path.extension().string());
}

fs::path with_pid(const fs::path& path, const capture_info& process, int turn) {
  return with_infix(path, "pid" + std::to_string(process.pid) + (turn > 1 ? "-" + std::to_string(turn) : ""));
}

fs::path path_for_process(const fs::path& path, const capture_info& process) {
  constexpr std::string_view placeholder = "{rank}";
  const bool lacks_rank = is_one_of_several(process) && !process.rank;
  const std::string own =
      lacks_rank ? "pid" + std::to_string(process.pid) + "@" + process.host : std::to_string(process.rank.value_or(0));
  std::string text = path.string();
  for (std::size_t at = text.find(placeholder); at != std::string::npos; at = text.find(placeholder, at + own.size())) {
    text.replace(at, placeholder.size(), own);
  }
  if (text != path.native()) return text;

  const bool is_named = lacks_rank ? text.find(own) != std::string::npos : named_rank(path) == process.rank;
  if (!is_one_of_several(process) || !path.has_filename() || is_named) return path;
  std::error_code absent;
  if (const fs::file_status found = fs::status(path, absent); fs::exists(found) && !fs::is_regular_file(found)) {
    return path;
  }
  return with_infix(path, lacks_rank ? own : "rank" + own);
}

}  // namespace cutictoc::detail
