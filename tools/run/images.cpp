#include "tools/run/images.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <iterator>

namespace cutictoc::run {
namespace {

// As in the toolkit's fatbinary_section.h, and as nvcc writes a fat binary.
struct fatbin_wrapper {
  std::uint32_t magic, version;
  const void* data;
};
struct fatbin_header {
  std::uint32_t magic;
  std::uint16_t version, header_bytes;
  std::uint64_t entry_bytes;
};

bool begins_with(const void* address, const char* magic) {
  return std::strncmp(static_cast<const char*>(address), magic, 4) == 0;
}

template <class T>
T read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

}  // namespace

code_image::code_image() {
  static std::atomic<unsigned> count;
  serial_ = count++;
}

std::shared_ptr<const code_image> code_image::at(const void* address) {
  if (begins_with(address, "\xB1\x43\x62\x46")) address = read<fatbin_wrapper>(address).data;
  if (begins_with(address, "\177ELF")) return nullptr;
  std::string_view bytes;
  if (begins_with(address, "\x50\xED\x55\xBA")) {
    const auto header = read<fatbin_header>(address);
    bytes = {static_cast<const char*>(address), header.header_bytes + header.entry_bytes};
  } else {
    bytes = static_cast<const char*>(address);
  }
  std::shared_ptr<code_image> made(new code_image);
  if (Dl_info file{}; dladdr(address, &file) != 0) {
    made->lasting_ = bytes;
  } else {
    made->copy_ = bytes;
  }
  return made;
}

std::shared_ptr<const code_image> code_image::in_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::shared_ptr<code_image> made(new code_image);
  made->copy_.assign(std::istreambuf_iterator<char>(file), {});
  return made->copy_.empty() || begins_with(made->copy_.c_str(), "\177ELF") ? nullptr : made;
}

}  // namespace cutictoc::run
