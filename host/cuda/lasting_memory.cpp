#include "host/cuda/lasting_memory.hpp"

#include <sys/mman.h>

#include "host/base/memory.hpp"
#include "host/cuda/driver.hpp"
#include "host/cuda/resources.hpp"

namespace cutictoc::detail {

std::shared_ptr<char> allocate_lasting_host(std::size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<char> mapped(static_cast<char*>(pages), [bytes](char* own) { munmap(own, bytes); });
  check(cudaHostRegister(pages, bytes, cudaHostRegisterMapped),
        "pinning " + std::to_string(bytes) + " bytes of host memory");
  return {mapped.get(), [mapped](char* own) { free_with<cudaHostUnregister>()(own); }};
}

bool has_lasting_memory(int device) {
  int supported = 0;
  driver().device_attribute(&supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device);
  return supported != 0;
}

std::shared_ptr<char> allocate_lasting_device(int device, std::size_t bytes) {
  const std::string doing =
      "allocating " + std::to_string(bytes) + " bytes of device memory for the rings (the option `bytes` sets less)";
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  kind.location.id = device;
  std::size_t step = 0;
  check(driver().granularity(&step, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM), doing);
  const std::size_t size = round_up(bytes, step);
  CUdeviceptr address = 0;
  check(driver().reserve_addresses(&address, size, 0, 0, 0), doing);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const std::shared_ptr<char> reserved(reinterpret_cast<char*>(address),
                                       [=](char*) { driver().free_addresses(address, size); });

  CUmemGenericAllocationHandle memory = 0;
  check(driver().create_memory(&memory, size, &kind, 0), doing);
  const CUresult status = driver().map_memory(address, size, 0, memory, 0);
  driver().release_memory(memory);  // The mapping holds it.
  check(status, doing);
  std::shared_ptr<char> mapped(reserved.get(),
                               [reserved, address, size](char*) { driver().unmap_memory(address, size); });
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  check(driver().set_access(address, size, &access, 1), doing);
  return mapped;
}

}  // namespace cutictoc::detail
