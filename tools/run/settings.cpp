#include "tools/run/settings.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "host/model/options.hpp"
#include "host/model/rank.hpp"

namespace cutictoc::run {
namespace {

namespace fs = std::filesystem;
using detail::with_infix;

const char* variable(const std::string& name) {
  const char* const text = std::getenv(("CUTICTOC_RUN_" + name).c_str());
  return text == nullptr ? "" : text;
}

template <class T>
std::vector<T> numbers(const std::string& name) {
  std::vector<T> found;
  char* end = nullptr;
  for (const char* text = variable(name);; text = end) {
    const auto value = static_cast<T>(std::strtoull(text, &end, 10));
    if (end == text) return found;
    found.push_back(value);
  }
}

template <class T>
std::optional<T> number(const std::string& name) {
  const std::vector<T> all = numbers<T>(name);
  return all.empty() ? std::nullopt : std::optional(all.front());
}

}  // namespace

bool settings::given() { return *variable("FOLDER") != 0; }

settings::settings()
    : folder_(variable("FOLDER")),
      command_pid_(number<long>("PID").value_or(0)),
      places_probes_(number<int>("AUTO") == 1) {
  options_.streaming = streaming_options{variable("OUTPUT")};
  options_.bytes = number<std::size_t>("BYTES");
  options_.regions_per_warp = number<std::size_t>("REGIONS_PER_WARP");
  options_.devices = numbers<int>("DEVICES");
  options_.memory = number<int>("HOST_RINGS") == 1 ? ring_memory::host : ring_memory::device;
  options_.sampling.one_block_in = number<std::uint32_t>("ONE_BLOCK_IN").value_or(0);
  options_.sampling.one_launch_in = number<std::uint32_t>("ONE_LAUNCH_IN").value_or(1);
  options_.sampling.blocks = numbers<std::uint32_t>("BLOCKS");
  options_.sampling.warps = numbers<std::uint32_t>("WARPS");
  choice_ = {variable("KERNEL"), number<std::uint64_t>("SKIP").value_or(0), number<std::uint64_t>("COUNT")};
  if (const auto limit = number<std::int64_t>("WATCHDOG")) {
    options_.watchdog =
        watchdog_options{std::chrono::nanoseconds(*limit), with_infix(options_.streaming->path, "hang")};
  }
}

bool settings::is_first_process() const { return getppid() == command_pid_; }

void settings::check() const {
  detail::check_options(options_);
  (void)make_filter();
}

std::unique_ptr<detail::launch_filter> settings::make_filter() const {
  return choice_.takes_all() ? nullptr : std::make_unique<detail::launch_filter>(choice_);
}

fs::path settings::file_of_rank() const {
  const capture_info process = detail::describe_process();
  const fs::path output = options_.streaming.value_or(streaming_options{}).path;
  return detail::is_one_of_several(process) ? detail::path_for_process(output, process) : fs::path();
}

profiler_options settings::claim_file() const {
  const capture_info process = detail::describe_process();
  // The profiler applies `path_for_process` again, so each name here must be one that the function leaves unchanged.
  const auto settled = [&](const fs::path& path) {
    return detail::path_for_process(detail::path_for_process(path, process), process);
  };
  const auto claim = [&](const fs::path& path) {
    return mkdir((folder_ / std::to_string(fs::hash_value(path))).c_str(), S_IRWXU) == 0 ? 0 : errno;
  };
  const fs::path wanted = settled(options_.streaming.value_or(streaming_options{}).path);
  fs::path path = wanted;
  // A process keeps its pid through exec, so even the name with the pid may be taken.
  for (int turn = 1, error = claim(path); error == EEXIST || (error != 0 && turn == 1); error = claim(path), ++turn) {
    path = settled(detail::with_pid(wanted, process, turn));
  }
  profiler_options options = options_;
  options.streaming = streaming_options{path};
  if (options.watchdog) options.watchdog->path = settled(with_infix(path, "hang"));
  return options;
}

void settings::report(std::string_view event, std::string_view text) const {
  const int journal = open((folder_ / "journal").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (journal < 0) return;
  const std::string entry = std::string(event) + ' ' + std::to_string(getpid()) + ' ' + std::string(text) + '\0';
  [[maybe_unused]] const auto written = write(journal, entry.data(), entry.size());
  close(journal);
}

}  // namespace cutictoc::run
