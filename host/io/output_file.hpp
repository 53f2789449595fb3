// A file that appears under its name whole, or not at all.
#pragma once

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
class output_file final : public byte_sink {
 public:
  explicit output_file(const std::filesystem::path& path);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file() override;

  void write(const void* data, std::size_t bytes) override;
  /// Gives the file its name now, so that it can grow under that name. The file then stays, even after a failure.
  void publish();
  /// Flushes the file to disk, closes it, and gives it its name.
  void commit();

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  /// For a caller that writes by other means, which `size` does not count. The caller must not close it.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;  ///< As the caller wrote it.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace cutictoc::detail
