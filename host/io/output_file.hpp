// A file that appears under its name whole, or not at all.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace cutictoc::detail {

class byte_sink {
 public:
  virtual ~byte_sink() = default;
  virtual void write(const void* data, std::size_t bytes) = 0;
};

/// Writes, unbuffered, to a temporary beside the target, which `commit` renames and the destructor otherwise removes.
/// A symbolic link is followed; a pipe or device is written directly. Failures throw `filesystem_error`.
/// If the program closes the descriptor, the file is opened again, and whatever has that number by then is left alone.
class output_file final : public byte_sink {
 public:
  explicit output_file(const std::filesystem::path& path);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file() override;

  void write(const void* data, std::size_t bytes) override;
  /// Gives the file its name now, so that it can grow under that name. The file then stays, even after a failure.
  /// Returns false, and changes nothing, if another published file has the name and is still being written.
  [[nodiscard]] bool publish();
  /// Flushes the file to disk, closes it, and gives it its name.
  void commit();

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  /// For a caller that writes by other means, which `size` does not count. The caller must not close it.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

 private:
  [[nodiscard]] bool is_own(int descriptor) const noexcept;
  void take(int opened);
  void reopen_if_closed();
  void keep_open_for_long();
  void rename();
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;  ///< As the caller wrote it.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  bool regular_ = false;
  std::uint64_t size_ = 0;
};

}  // namespace cutictoc::detail
