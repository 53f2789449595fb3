#include "host/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
#include <utility>

namespace cutictoc::detail {

namespace fs = std::filesystem;

output_file::output_file(const fs::path& path) : path_(path), target_(path) {
  struct stat earlier = {};
  const bool exists = ::stat(path.c_str(), &earlier) == 0;
  if (!exists && (errno != ENOENT || path.empty())) fail(errno);
  if (exists && !S_ISREG(earlier.st_mode)) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
    return;
  }
  // A rename would replace a file that its owner made read-only.
  if (exists && ::access(path.c_str(), W_OK) != 0) fail(errno);
  while (fs::is_symlink(target_)) target_ = target_.parent_path() / fs::read_symlink(target_);

  // Process ids would collide between the hosts of a shared file system.
  std::random_device random;
  temporary_ = target_.parent_path() / (".cutictoc-" + std::to_string(random()) + std::to_string(random()) + ".tmp");
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail(errno);
  if (exists) ::fchmod(descriptor_, earlier.st_mode & 0777);  // Some file systems have no modes to keep.
}

output_file::~output_file() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void output_file::write(const void* data, std::size_t bytes) {
  const auto* next = static_cast<const char*>(data);
  while (bytes > 0) {
    const ssize_t written = ::write(descriptor_, next, bytes);
    if (written < 0) {
      if (errno == EINTR) continue;
      fail(errno);
    }
    next += written;
    bytes -= written;
    size_ += written;
  }
}

void output_file::commit() {
  // Network and quota file systems may report a full disk only now.
  if (!temporary_.empty() && ::fsync(descriptor_) != 0 && errno != EINVAL) fail(errno);
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
  publish();
}

void output_file::publish() {
  if (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
}

void output_file::fail(int error) const {
  throw fs::filesystem_error("cutictoc: cannot write", path_, std::error_code(error, std::generic_category()));
}

}  // namespace cutictoc::detail
