#include "host/live/watcher.hpp"

#include <algorithm>

#include "host/text.hpp"

namespace cutictoc::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_regions = 500'000;  // So that the file is there within a second.

}  // namespace

watcher::watcher(recorders& sources, const watchdog_options& settings)
    : sources_(sources), limit_(settings.limit), path_(std::filesystem::absolute(settings.path)) {
  if (!std::filesystem::is_directory(path_.parent_path())) {
    throw std::filesystem::filesystem_error("cutictoc: the watchdog's folder does not exist", path_,
                                            std::make_error_code(std::errc::no_such_file_or_directory));
  }
  thread_.post(0, [this] { run(); });
}

watcher::~watcher() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  stop_asked_.notify_all();
}

void watcher::run() {
  const auto period = std::clamp<std::chrono::nanoseconds>(limit_ / 4, 1ms, 50ms);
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

void watcher::check(gpu_collector& gpu) {
  const auto oldest = gpu.oldest_warp();
  if (!oldest) return;
  const auto [warp, age_ns] = *oldest;
  // The last snapshot shows every warp that had begun by then.
  if (age_ns <= static_cast<double>(limit_.count()) || warp.since_timer <= saved_at_[gpu.id()]) return;
  saved_at_[gpu.id()] = warp.since_timer + static_cast<u64>(age_ns);
  const std::string text = "A launch on GPU " + std::to_string(gpu.id()) + " overran the watchdog's limit of " +
                           time_text(static_cast<double>(limit_.count())) + ".";
  capture_data data = capture_data::of(sources_.snapshot(most_regions));
  data.info.notes.push_back({"watchdog", text});
  const std::filesystem::path saved = capture_data::wrap(std::move(data)).save(path_);
  sources_.add_note({"watchdog_saved", text + " Its snapshot is in " + saved.string() + "."});
}

}  // namespace cutictoc::detail
