// The images from which the program loads device code, as far as they can hold PTX.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace cutictoc::run {

class code_image {
 public:
  /// Returns null for a cubin, which holds no PTX. An image that is not a part of a loaded file is copied.
  static std::shared_ptr<const code_image> at(const void* address);
  static std::shared_ptr<const code_image> in_file(const char* path);

  [[nodiscard]] std::string_view bytes() const { return copy_.empty() ? lasting_ : copy_; }
  /// No other image of this process has the same.
  [[nodiscard]] unsigned serial() const { return serial_; }

 private:
  code_image();

  unsigned serial_;
  std::string_view lasting_;
  std::string copy_;
};

}  // namespace cutictoc::run
