#include "host/cuda/kernel_resources.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>

#include "host/model/kernel_names.hpp"
#include "host/model/launch_groups.hpp"

namespace cutictoc::detail {
namespace {

std::vector<CUfunction> functions_of(CUmodule module) {
  unsigned count = 0;
  if (driver().count_functions(&count, module) != CUDA_SUCCESS) return {};
  std::vector<CUfunction> all(count);
  if (count == 0 || driver().list_functions(all.data(), count, module) != CUDA_SUCCESS) return {};
  return all;
}

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      std::string_view(symbol).substr(0, 2) == "_Z" ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr,
      &std::free);
  return text ? text.get() : symbol;
}

}  // namespace

kernel_resources::kernel_resources(const std::vector<CUmodule>& modules, int threads_an_sm)
    : threads_an_sm_(threads_an_sm) {
  for (CUmodule module : modules) {
    for (CUfunction function : functions_of(module)) {
      CUfunctionLoadingState state{};
      const char* symbol = nullptr;
      if (driver().loading_state(&state, function) != CUDA_SUCCESS || state != CU_FUNCTION_LOADING_STATE_LOADED ||
          driver().function_name(&symbol, function) != CUDA_SUCCESS) {
        continue;
      }
      const std::string name = demangled(symbol);
      by_plain_name_.emplace(plain_kernel_name(name), kernel{function, instance_name(name)});
    }
  }
}

kernel_resources::resources kernel_resources::look_up(const std::string& name, int threads,
                                                      std::size_t dynamic_shared_bytes) const {
  const auto [first, end] = by_plain_name_.equal_range(plain_kernel_name(name));
  const std::string instance = instance_name(name);
  const bool any_exact = std::any_of(first, end, [&](const auto& each) { return each.second.instance == instance; });
  std::set<resources> found;
  for (auto each = first; each != end; ++each) {
    if (any_exact && each->second.instance != instance) continue;
    int registers = 0, blocks = 0;
    driver().function_attribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, each->second.function);
    if (threads != 0) driver().blocks_an_sm(&blocks, each->second.function, threads, dynamic_shared_bytes);
    found.emplace(registers, static_cast<float>(blocks * threads) / static_cast<float>(threads_an_sm_));
  }
  return found.size() == 1 ? *found.begin() : resources{};
}

void kernel_resources::describe(launch_info& launch, std::size_t dynamic_shared_bytes) {
  const auto threads = static_cast<int>(32 * warps_a_block(launch));
  auto known = known_.find(std::tie(launch.kernel, threads, dynamic_shared_bytes));
  if (known == known_.end()) {
    const resources found = look_up(launch.kernel, threads, dynamic_shared_bytes);
    known = known_.emplace(std::tuple(launch.kernel, threads, dynamic_shared_bytes), found).first;
  }
  std::tie(launch.registers, launch.occupancy) = known->second;
}

}  // namespace cutictoc::detail
