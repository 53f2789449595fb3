// Lets only some launches record, by switching the recording on and off in their streams.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <regex>
#include <string>
#include <string_view>

namespace cutictoc::detail {

/// Of the launches whose kernel's name has a match of `kernel`, the `count` that follow the first `skip`.
struct launch_choice {
  std::string kernel;
  std::uint64_t skip = 0;
  std::optional<std::uint64_t> count;

  [[nodiscard]] bool takes_all() const { return kernel.empty() && skip == 0 && !count; }
};

/// Returns a kernel's name without its namespaces, template arguments and parameters.
std::string_view function_in(std::string_view symbol);

/// What a filter needs of the driver, in the calling thread's context. No call waits for the device.
class stream_driver {
 public:
  virtual ~stream_driver() = default;

  /// Unlike handles, these two ids are never used again.
  virtual std::uint64_t context_id() = 0;
  virtual std::uint64_t stream_id(void* stream) = 0;
  /// Makes `event` stand for the stream's work so far. Creates the event if it is null.
  virtual void record(void*& event, void* stream) = 0;
  virtual void wait(void* stream, void* event) = 0;
  virtual void destroy(void* event) = 0;
  /// Returns false if nothing records in this context.
  virtual bool set_recording(bool on, void* stream) = 0;
};

/// One switch serves all kernels of a context. So a chosen launch and one that is not chosen never overlap: the later
/// one's stream waits for the earlier. Any thread may call the members.
class launch_filter {
 public:
  /// Throws `usage_error` if the choice's `kernel` is no regular expression.
  explicit launch_filter(launch_choice choice);

  [[nodiscard]] bool matches(std::string_view symbol);

  /// Calls `submit`, which must launch in `stream`, with the recording on only if the launch is chosen.
  void launch(stream_driver& driver, bool matching, void* stream, const std::function<void()>& submit);

  [[nodiscard]] std::uint64_t chosen() const { return chosen_; }
  /// Says how many launches were chosen, or why none was. It waits for no launch.
  [[nodiscard]] std::string describe() const;

 private:
  struct context_state {
    std::optional<bool> recording;
    void* switched = nullptr;                      // The event that follows the latest switch.
    std::map<std::uint64_t, void*> last_launches;  // The event that follows each stream's, since that switch.
  };

  static void switch_to(stream_driver& driver, context_state& context, bool on, void* stream);

  const launch_choice choice_;
  std::regex pattern_;
  std::atomic<std::uint64_t> launched_{0}, matched_{0}, chosen_{0};

  mutable std::mutex names_mutex_;
  std::map<std::string, bool, std::less<>> names_;

  std::mutex launching_;
  std::map<std::uint64_t, context_state> contexts_;
};

}  // namespace cutictoc::detail
