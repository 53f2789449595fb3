#include "tools/run/probed_copy.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>

namespace cutictoc::run {
namespace {

// The driver's constants.
constexpr int most_threads_attribute = 0, local_bytes_attribute = 3, registers_attribute = 4;
/// Those that a program can set: dynamic shared memory, the carve-out, and five of clusters.
constexpr std::array settable_attributes{8, 9, 11, 12, 13, 14, 15};
constexpr int major_attribute = 75, minor_attribute = 76;
constexpr int error_log_option = 5, error_log_bytes_option = 6;
constexpr int relaxed_capture = 2;

/// Each message is its length in eight bytes, and then its text.
class connection {
 public:
  explicit connection(const std::filesystem::path& folder) : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const int near = open(folder.c_str(), O_PATH | O_CLOEXEC);  // A socket's address has no room for a long path.
    sockaddr_un address{AF_UNIX, {}};
    ("/proc/self/fd/" + std::to_string(near) + "/pass").copy(address.sun_path, sizeof address.sun_path - 1);
    // If this fails, so does the first message.
    [[maybe_unused]] const int status = connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    close(near);
  }
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() { close(socket_); }

  void say(std::string_view text) const {
    const std::uint64_t size = text.size();
    const auto put = [this](const char* from, std::size_t bytes) { return send(socket_, from, bytes, MSG_NOSIGNAL); };
    move(reinterpret_cast<const char*>(&size), sizeof size, put);
    move(text.data(), text.size(), put);
  }

  [[nodiscard]] std::string hear() const {
    std::uint64_t size = 0;
    const auto get = [this](char* to, std::size_t bytes) { return recv(socket_, to, bytes, 0); };
    move(reinterpret_cast<char*>(&size), sizeof size, get);
    std::string text(size, '\0');
    move(text.data(), size, get);
    return text;
  }

 private:
  template <class Char, class Step>
  static void move(Char* at, std::size_t left, Step step) {
    while (left > 0) {
      const ssize_t moved = step(at, left);
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) throw std::system_error(moved < 0 ? errno : EPIPE, std::generic_category(), "asking for probes");
      at += moved, left -= moved;
    }
  }

  int socket_;
};

int attribute(int which, handle function) {
  int value = 0;
  DRIVER(cuFuncGetAttribute, &value, which, function);
  return value;
}

/// Registers, bytes of local memory, and blocks on one SM.
std::string resources(handle function, const kernel_launch& launch) {
  int blocks = 0;
  DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, static_cast<int>(launch.threads),
         std::size_t{launch.shared_bytes});
  return std::to_string(attribute(registers_attribute, function)) + ' ' +
         std::to_string(attribute(local_bytes_attribute, function)) + ' ' + std::to_string(blocks);
}

int compute_capability() {
  int device = 0, major = 0, minor = 0;
  DRIVER(cuCtxGetDevice, &device);
  DRIVER(cuDeviceGetAttribute, &major, major_attribute, device);
  DRIVER(cuDeviceGetAttribute, &minor, minor_attribute, device);
  return 10 * major + minor;
}

/// Returns the address, or zero, and the size.
std::pair<std::uint64_t, std::size_t> variable_of(handle module, const std::string& name) {
  std::pair<std::uint64_t, std::size_t> found;
  return DRIVER(cuModuleGetGlobal_v2, &found.first, &found.second, module, name.c_str()) ? found : decltype(found)();
}

/// Returns null, with the compiler's message in `log`, if the driver refuses the PTX.
handle load(const std::string& ptx, std::string& log) {
  std::array<char, 1024> text{};
  std::array options{error_log_option, error_log_bytes_option};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::array<void*, 2> values{text.data(), reinterpret_cast<void*>(text.size() - 1)};
  handle module = nullptr;
  int mode = relaxed_capture;  // The launch may be going into a graph.
  DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
  const bool loaded = DRIVER(cuModuleLoadDataEx, &module, ptx.c_str(), 2U, options.data(), values.data());
  DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
  log = text.data();
  return loaded ? module : nullptr;
}

}  // namespace

std::optional<probed_copy> probed_copy::make(const std::filesystem::path& folder, const code_image& image,
                                             handle module, handle function, const kernel_launch& first) {
  const char* const symbol = symbol_of(function);
  if (symbol == nullptr) return std::nullopt;
  const connection pass(folder);
  pass.say(symbol);
  pass.say(std::to_string(getpid()) + ' ' + std::to_string(image.serial()) + ' ' +
           std::to_string(compute_capability()) + ' ' + std::to_string(first.threads));
  pass.say(resources(function, first));

  std::vector<std::string> constants;
  std::string request;
  for (request = pass.hear(); request != "load" && request != "stop"; request = pass.hear()) {
    if (request == "image") pass.say(image.bytes());
    if (request == "address") pass.say(std::to_string(variable_of(module, pass.hear()).first));
    if (request == "constant") constants.push_back(pass.hear());
  }
  if (request == "stop") return std::nullopt;

  probed_copy copy;
  std::string log;
  copy.original_ = function;
  copy.module_ = load(pass.hear(), log);
  if (copy.module_ == nullptr || !DRIVER(cuModuleGetFunction, &copy.function_, copy.module_, symbol)) {
    pass.say("failed");
    pass.say(log);
    return std::nullopt;
  }
  for (const std::string& name : constants) {
    const auto [to, bytes] = variable_of(copy.module_, name);
    if (to != 0) copy.constants_.push_back({variable_of(module, name).first, to, bytes});
  }
  copy.take_attributes();
  copy.shared_bytes_ = first.shared_bytes;
  copy.most_threads_ = attribute(most_threads_attribute, copy.function_);
  pass.say("loaded");
  pass.say(resources(copy.function_, first));
  return copy;
}

void probed_copy::take_attributes() const {
  for (const int which : settable_attributes) {
    const int value = attribute(which, original_);
    if (value != attribute(which, function_)) DRIVER(cuFuncSetAttribute, function_, which, value);
  }
}

handle probed_copy::prepare(const kernel_launch& launch) {
  if (launch.threads > most_threads_) return nullptr;
  if (launch.shared_bytes > shared_bytes_) {
    take_attributes();
    shared_bytes_ = launch.shared_bytes;
  }
  for (const constant& each : constants_) {
    if (!DRIVER(cuMemcpyDtoDAsync_v2, each.to, each.from, each.bytes, launch.stream)) return nullptr;
  }
  return function_;
}

}  // namespace cutictoc::run
