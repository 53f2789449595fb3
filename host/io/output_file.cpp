#include "host/io/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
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
    take(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return;
  }
  // A rename would replace a file that its owner made read-only.
  if (exists && ::access(path.c_str(), W_OK) != 0) fail(errno);
  target_ = fs::absolute(target_);  // The program may change its directory.
  while (fs::is_symlink(target_)) target_ = target_.parent_path() / fs::read_symlink(target_);

  // Process ids would collide between the hosts of a shared file system.
  std::random_device random;
  temporary_ = target_.parent_path() / (".cutictoc-" + std::to_string(random()) + std::to_string(random()) + ".tmp");
  take(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (exists) ::fchmod(descriptor_, earlier.st_mode & 0777);  // Some file systems have no modes to keep.
}

output_file::~output_file() {
  if (is_own(descriptor_)) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

bool output_file::is_own(int descriptor) const noexcept {
  struct stat now = {};
  return ::fstat(descriptor, &now) == 0 && now.st_dev == device_ && now.st_ino == inode_;
}

void output_file::take(int opened) {
  struct stat now = {};
  if (opened < 0 || ::fstat(opened, &now) != 0) fail(errno);
  descriptor_ = opened;
  device_ = now.st_dev;
  inode_ = now.st_ino;
  regular_ = S_ISREG(now.st_mode);
}

void output_file::reopen_if_closed() {
  if (is_own(descriptor_)) return;
  if (!regular_) fail(EBADF);
  const int opened = ::open((temporary_.empty() ? target_ : temporary_).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (opened < 0) fail(errno);
  if (!is_own(opened)) {
    ::close(opened);
    fail(ESTALE);
  }
  descriptor_ = opened;
  keep_open_for_long();
}

/// Moves the descriptor to a number that the program's next files will not get, even if it closes this one between a
/// check and a write. The lock tells other processes that the file is being written.
void output_file::keep_open_for_long() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const int high = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1024) / 2));
  if (high >= 0) ::close(std::exchange(descriptor_, high));
  if (regular_) ::flock(descriptor_, LOCK_EX | LOCK_NB);  // Some file systems have no locks.
}

void output_file::write(const void* data, std::size_t bytes) {
  const auto* next = static_cast<const char*>(data);
  while (bytes > 0) {
    reopen_if_closed();
    const ssize_t written = ::write(descriptor_, next, bytes);
    if (written < 0) {
      if (errno == EINTR || (errno == EBADF && !is_own(descriptor_))) continue;
      fail(errno);
    }
    next += written;
    bytes -= written;
    size_ += written;
  }
}

void output_file::commit() {
  reopen_if_closed();
  // Network and quota file systems may report a full disk only now.
  if (!temporary_.empty() && ::fsync(descriptor_) != 0 && errno != EINVAL) fail(errno);
  if (regular_) ::flock(descriptor_, LOCK_UN);  // A forked child shares the lock.
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
  rename();
}

bool output_file::publish() {
  keep_open_for_long();
  // Only the holder of the lock of the file that has the name may replace that file.
  while (!temporary_.empty()) {
    const int held = ::open(target_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (held < 0) fail(errno);
    const std::shared_ptr<void> closing(nullptr, [held](void*) { ::close(held); });
    if (::flock(held, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    struct stat locked = {}, named = {};
    if (::fstat(held, &locked) != 0 || ::stat(target_.c_str(), &named) != 0 || locked.st_ino == named.st_ino) rename();
  }
  return true;
}

void output_file::rename() {
  if (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
}

void output_file::fail(int error) const {
  throw fs::filesystem_error("cutictoc: cannot write", path_, std::error_code(error, std::generic_category()));
}

}  // namespace cutictoc::detail
