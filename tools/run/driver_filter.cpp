#include "tools/run/driver_filter.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "tools/run/driver_calls.hpp"

namespace cutictoc::run {
namespace {

// The driver's types and constants, spelt out as in driver_calls.hpp.
struct kernel_node {
  handle function;
  unsigned grid[3], block[3], shared_bytes;
  void **arguments, **extra;
  handle kernel, context;
};
constexpr unsigned event_without_timing = 2;
constexpr int kernel_node_type = 0, child_graph_type = 4, conditional_type = 13;

class cuda_streams final : public detail::stream_driver {
 public:
  std::uint64_t context_id() override { return current_context_id(); }

  std::uint64_t stream_id(handle stream) override {
    std::uint64_t id = 0;
    DRIVER(cuStreamGetId, stream, &id);
    return id;
  }

  void record(handle& event, handle stream) override {
    if (event != nullptr || DRIVER(cuEventCreate, &event, event_without_timing)) DRIVER(cuEventRecord, event, stream);
  }

  void wait(handle stream, handle event) override { DRIVER(cuStreamWaitEvent, stream, event, 0U); }
  void destroy(handle event) override { DRIVER(cuEventDestroy_v2, event); }
  bool set_recording(bool on, handle stream) override { return switch_recording(on, stream); }
};

/// A kernel whose name cannot be read is recorded.
bool kernel_matches(detail::launch_filter& filter, handle kernel) {
  const char* const symbol = symbol_of(kernel);
  return symbol == nullptr || filter.matches(symbol);
}

bool graph_matches(detail::launch_filter& filter, handle graph) {
  std::size_t count = 0;
  DRIVER(cuGraphGetNodes, graph, static_cast<handle*>(nullptr), &count);
  std::vector<handle> nodes(count);
  if (count == 0 || !DRIVER(cuGraphGetNodes, graph, nodes.data(), &count)) return false;
  return std::any_of(nodes.begin(), nodes.end(), [&](handle node) {
    int type = -1;
    DRIVER(cuGraphNodeGetType, node, &type);
    kernel_node launch{};
    handle child = nullptr;
    if (type == kernel_node_type) {
      return !DRIVER(cuGraphKernelNodeGetParams_v2, node, &launch) ||
             kernel_matches(filter, launch.function != nullptr ? launch.function : launch.kernel);
    }
    if (type == child_graph_type)
      return !DRIVER(cuGraphChildGraphNodeGetGraph, node, &child) || graph_matches(filter, child);
    return type == conditional_type;  // The driver does not show its body.
  });
}

struct graph_list {
  std::mutex mutex;
  std::set<handle> unmatched;
};

graph_list& graphs() {
  static auto* const list = new graph_list;  // Never destroyed: a graph may be launched during exit.
  return *list;
}

}  // namespace

void filter_kernel_launch(detail::launch_filter& filter, void* kernel, void* stream,
                          const std::function<void()>& submit) {
  cuda_streams driver;
  filter.launch(driver, kernel_matches(filter, kernel), stream, submit);
}

void filter_graph_launch(detail::launch_filter& filter, void* executable, void* stream,
                         const std::function<void()>& submit) {
  std::unique_lock lock(graphs().mutex);
  const bool matching = graphs().unmatched.count(executable) == 0;
  lock.unlock();
  cuda_streams driver;
  filter.launch(driver, matching, stream, submit);
}

void note_graph(detail::launch_filter& filter, void* executable, void* graph) {
  const bool matching = graph_matches(filter, graph);
  const std::lock_guard lock(graphs().mutex);
  graphs().unmatched.erase(executable);
  if (!matching) graphs().unmatched.insert(executable);
}

}  // namespace cutictoc::run
