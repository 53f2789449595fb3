#include "host/live/run_log.hpp"

#include <atomic>
#include <cutictoc/errors.hpp>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "host/base/worker.hpp"
#include "host/io/batch_metadata.hpp"
#include "host/live/whole_run_info.hpp"
#include "host/model/joined_launches.hpp"
#include "host/model/rank.hpp"
#include "host/stats/run_statistics.hpp"

namespace cutictoc::detail {
namespace {

// A longer stall of the disk is absorbed before decoding, where a sample takes less memory.
constexpr std::size_t writer_queue_bytes = std::size_t{48} << 20;
constexpr std::size_t other_queue_bytes = std::size_t{24} << 20;

/// Estimates the memory that a queued part holds, names and JSON included.
std::size_t bytes_of(const capture_data& part) {
  const file_info& info = part.info;
  std::size_t records = info.launches.size() + info.measures.size() + info.running.size() + info.sites.size() +
                        info.value_names.size() + info.notes.size() + info.line_spans.size();
  for (const kernel_total& kernel : info.totals) records += 1 + kernel.regions.size();
  std::size_t text = 0;
  for (const source_info& source : info.sources) text += source.text.size();
  return 65536 + text + 54 * part.samples.view.size + 400 * records;
}

/// Updates `known` from a part that has been through `whole_run_info::add_part`. The running warps stay until a later
/// part lists others. Only the launches of the part that listed those warps are kept, for their kernels' names.
void update_info(file_info& known, const file_info& part) {
  file_info earlier = std::exchange(known, part);
  known.measures.clear();
  known.totals.clear();
  if (!part.running.empty()) return;
  known.running = std::move(earlier.running);
  known.launches = std::move(earlier.launches);
}

}  // namespace

struct run_log::state {
  state(const std::filesystem::path& wanted, const file_info& process)
      : path(wanted), run_info(process), counted(run_info.whole()), encoded(run_info.whole()) {
    if (path.empty()) return;
    for (int turns = 1;; path = with_pid(wanted, process, turns++)) {
      stream.emplace(file.emplace(path), encoded, std::nullopt);
      if (file->publish()) break;
      stream.reset();
    }
    writer.emplace(writer_queue_bytes);
    encoder.emplace(other_queue_bytes);
  }

  /// Locks `mutex` fairly. Otherwise the busy counting thread could take it again and again before a reader woke.
  std::unique_lock<std::mutex> lock_in_turn() {
    const std::lock_guard next(turn);
    return std::unique_lock(mutex);
  }

  /// Runs `job` unless `stopped` is set. If the job throws, sets `stopped` and keeps the error and a note of it.
  template <class Job>
  void attempt(std::atomic<bool>& stopped, const char* code, const char* consequence, Job job) {
    if (stopped) return;
    try {
      job();
    } catch (const std::exception& error) {
      stopped = true;
      const auto* of_file = dynamic_cast<const std::filesystem::filesystem_error*>(&error);
      const std::string cause =
          of_file != nullptr ? of_file->path1().string() + ": " + of_file->code().message() : error.what();
      const auto lock = lock_in_turn();
      if (!first_error) first_error = std::current_exception();
      error_notes.push_back({code, consequence + (" (" + cause + ").")});
    }
  }

  template <class Job>
  void on_file(Job job) {
    attempt(file_stopped, "file_stopped",
            "These figures are of the whole run, but the capture file holds only its start: writing stopped", job);
  }

  void count(const capture_data& part) {
    attempt(counting_stopped, "statistics_stopped", "These figures are of only the start of the run", [&] {
      const auto lock = lock_in_turn();
      update_info(counted, part.info);
      statistics.add(part.info, part.samples.view);
    });
  }

  void encode(const std::shared_ptr<const capture_data>& part) {
    on_file([&] {
      key_values metadata = batch_metadata(encoded, *part);
      if (metadata.empty()) return;
      update_info(encoded, part->info);
      writer->post(bytes_of(*part), [this, part, pairs = std::move(metadata)] {
        on_file([&] { stream->append_batch(part->samples.view, part->info, pairs); });
      });
    });
  }

  void end_file() {
    if (finished.exchange(true) || !encoder || !writer) return;
    encoder->wait();
    writer->post(0, [this] {
      on_file([&] {
        stream->finish();
        file->commit();
      });
    });
  }

  std::filesystem::path path;
  whole_run_info run_info;  // Only the appending thread uses it.
  std::atomic<bool> finished{false};
  std::atomic<bool> file_stopped{false};
  std::atomic<bool> counting_stopped{false};

  std::mutex turn;
  std::mutex mutex;  // Guards the next four.
  run_statistics statistics;
  file_info counted;
  std::exception_ptr first_error;
  std::vector<note> error_notes;

  file_info encoded;  // What the file says so far. Only the encoder uses it.
  std::optional<output_file> file;
  std::optional<arrow_writer> stream;

  // Each worker must be destroyed before what it uses. So the workers come last, and the encoder after the writer.
  worker counter{other_queue_bytes};
  std::optional<worker> writer;
  std::optional<worker> encoder;
};

run_log::run_log(const std::filesystem::path& path, const file_info& process)
    : state_(std::make_unique<state>(path, process)) {}

run_log::~run_log() {
  try {
    state_->end_file();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the file then lacks only its end marker.
  }
}

const std::filesystem::path& run_log::path() const { return state_->path; }

void run_log::append(capture_data part) {
  state* s = state_.get();
  if (s->finished) throw usage_error("cutictoc: the stream has been closed");
  join_launches(part.info);
  s->run_info.add_part(part.info, part.samples.view.size);
  const std::size_t bytes = bytes_of(part);
  const auto shared = std::make_shared<const capture_data>(std::move(part));
  s->counter.post(bytes, [s, shared] { s->count(*shared); });
  if (s->encoder && !s->file_stopped) s->encoder->post(bytes, [s, shared] { s->encode(shared); });
}

void run_log::wait() {
  state& s = *state_;
  s.counter.wait();
  if (s.encoder) s.encoder->wait();
  if (s.writer) s.writer->wait();
  const auto lock = s.lock_in_turn();
  if (s.first_error) std::rethrow_exception(s.first_error);
}

void run_log::finish() {
  state_->end_file();
  wait();
}

summary run_log::summary() const {
  state& s = *state_;
  const auto lock = s.lock_in_turn();
  file_info whole = s.counted;
  whole.notes.insert(whole.notes.begin(), s.error_notes.begin(), s.error_notes.end());
  return s.statistics.summarize(whole);
}

}  // namespace cutictoc::detail
