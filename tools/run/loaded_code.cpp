#include "tools/run/loaded_code.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cutictoc::run {
namespace {

bool has_probe(handle module) {
  std::uint64_t address = 0;
  std::size_t bytes = 0;
  return DRIVER(cuModuleGetGlobal_v2, &address, &bytes, module, "cutictoc_anchor");
}

template <class Map, class Test>
void erase_where(Map& map, Test test) {
  for (auto each = map.begin(); each != map.end();) each = test(*each) ? map.erase(each) : std::next(each);
}

}  // namespace

void loaded_code::note_load(handle owner, const std::function<std::shared_ptr<const code_image>()>& image) {
  const std::shared_ptr<const code_image> kept = command_.places_probes() ? image() : nullptr;
  const std::lock_guard lock(mutex_);
  // The handle may be that of a module whose context was destroyed.
  wholes_.erase(owner), modules_.erase(owner), images_.erase(owner);
  if (kept) images_[owner] = kept;
}

void loaded_code::note_part(handle part, handle whole) {
  const std::lock_guard lock(mutex_);
  if (part != whole) wholes_[part] = owner_of(whole);
}

handle loaded_code::owner_of(handle part) const {
  const auto found = wholes_.find(part);
  return found == wholes_.end() ? part : found->second;
}

void loaded_code::examine(const kernel_launch& launch, context_id context, known_kernel& known) {
  handle function = launch.kernel, module = nullptr;
  if (!DRIVER(cuFuncGetModule, &module, function) &&
      !(DRIVER(cuKernelGetFunction, &function, launch.kernel) && DRIVER(cuFuncGetModule, &module, function))) {
    return;
  }
  known.owner = owner_of(wholes_.count(launch.kernel) != 0 ? launch.kernel : module);
  if (has_probe(module)) {
    if (const auto old = modules_.find(module); old != modules_.end() && old->second.context != context)
      modules_.erase(old);
    modules_.try_emplace(module, probed_module{context, known.owner, false});
    return;
  }
  const char* const symbol = command_.places_probes() ? symbol_of(function) : nullptr;
  if (symbol == nullptr || (filter_ != nullptr && !filter_->matches(symbol))) return;
  const auto image = images_.find(known.owner);
  if (image == images_.end()) return command_.report("no_ptx", symbol);
  known.copy = probed_copy::make(command_.folder(), *image->second, module, function, launch);
  if (known.copy) modules_.insert_or_assign(known.copy->module(), probed_module{context, known.owner, true});
}

handle loaded_code::choose(const kernel_launch& launch, bool& found) {
  const context_id context = current_context_id();
  const std::lock_guard lock(mutex_);
  const auto [place, is_new] = kernels_.try_emplace({context, launch.kernel});
  known_kernel& known = place->second;
  if (is_new) {
    try {
      examine(launch, context, known);
    } catch (const std::exception& error) {
      command_.report("error", error.what());
    }
    found = std::any_of(modules_.begin(), modules_.end(), [](const auto& each) { return !each.second.taken; });
  }
  if (!known.copy) return launch.kernel;
  if (handle copy = known.copy->prepare(launch)) return copy;
  return launch.kernel;
}

std::vector<handle> loaded_code::take_modules() {
  const context_id context = current_context_id();
  const std::lock_guard lock(mutex_);
  std::vector<handle> all;
  for (auto& [module, state] : modules_) {
    if (state.context == context && !std::exchange(state.taken, true)) all.push_back(module);
  }
  return all;
}

void loaded_code::unload(handle owner, const std::function<void(handle)>& detach) {
  std::vector<std::pair<handle, probed_module>> leaving;
  {
    const std::lock_guard lock(mutex_);
    const auto is_leaving = [&](const auto& each) { return each.second.owner == owner; };
    std::copy_if(modules_.begin(), modules_.end(), std::back_inserter(leaving), is_leaving);
    erase_where(modules_, is_leaving);
    erase_where(kernels_, is_leaving);
    erase_where(wholes_, [&](const auto& each) { return each.second == owner; });
    images_.erase(owner);
  }
  for (const auto& [module, state] : leaving) {
    if (state.taken) detach(module);
    if (state.is_copy && state.context == current_context_id()) DRIVER(cuModuleUnload, module);
  }
}

}  // namespace cutictoc::run
