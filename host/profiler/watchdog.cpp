#include "host/profiler/watchdog.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include "host/base/text.hpp"

namespace cutictoc::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_regions = 500'000;  // Few enough to be saved within a second.

}  // namespace

watchdog::watchdog(recorders& sources, const watchdog_options& settings)
    : sources_(sources), limit_(settings.limit), path_(std::filesystem::absolute(settings.path)) {
  if (!std::filesystem::is_directory(path_.parent_path())) {
    throw std::filesystem::filesystem_error("cutictoc: the watchdog's folder does not exist", path_,
                                            std::make_error_code(std::errc::no_such_file_or_directory));
  }
  thread_.post(0, [this] { run(); });
}

watchdog::~watchdog() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  stop_asked_.notify_all();
}

void watchdog::run() {
  const auto period = std::clamp<std::chrono::nanoseconds>(limit_ / 4, 1ms, 25ms);
  for (std::unique_lock lock(mutex_); !stop_asked_.wait_for(lock, period, [this] { return stopping_; });) {
    for (gpu_collector* const gpu : sources_.gpus()) {
      try {
        check(*gpu);
      } catch (const std::exception& error) {
        sources_.add_note({"watchdog_failed", error.what()});
      }
    }
  }
}

void watchdog::check(gpu_collector& gpu) {
  const auto before = std::chrono::steady_clock::now();
  const std::vector<ring_holder> holders = gpu.holders();
  const auto after = std::chrono::steady_clock::now();
  std::vector<known_holder>& known = known_[gpu.id()];
  const std::vector<known_holder> earlier = std::exchange(known, {});
  std::set<u32> overrun;
  for (const ring_holder& each : holders) {
    const bool same =
        each.hardware_slot < earlier.size() && earlier[each.hardware_slot].since_timer == each.since_timer;
    known.resize(each.hardware_slot + 1);
    const known_holder& own = known.back() =
        same ? earlier[each.hardware_slot] : known_holder{each.since_timer, after, false};
    if (!own.reported && before - own.first_seen > limit_) overrun.insert(each.grid);
  }
  if (overrun.empty()) return;
  for (const ring_holder& each : holders) {
    if (overrun.count(each.grid) != 0) known[each.hardware_slot].reported = true;
  }
  save(gpu.id());
}

void watchdog::save(int device) {
  const std::string text = "A launch on GPU " + std::to_string(device) + " overran the watchdog's limit of " +
                           time_text(static_cast<double>(limit_.count())) + ".";
  capture_data data = capture_data::of(sources_.snapshot(most_regions));
  data.info.notes.push_back({"watchdog", text});
  const std::filesystem::path saved = capture_data::wrap(std::move(data)).save(path_);
  const std::string whole = text + " Its snapshot is in " + saved.string() + ".";
  sources_.add_note({"watchdog_saved", whole});
  // The program may never ask for a note again. This takes no lock that a hung thread could hold.
  dprintf(STDERR_FILENO, "cutictoc: %s\n", whole.c_str());
}

}  // namespace cutictoc::detail
