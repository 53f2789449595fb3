// Modules, and what their kernels do. A kernel that is not the library's runs one warp through one region, `work`.
#include <cstring>

#include "host/base/memory.hpp"
#include "kernels/interval_kernels.hpp"
#include "kernels/ring_control.hpp"
#include "tests/stand_in_cuda/driver/state.hpp"
#include "tests/support/model_buffer.hpp"
#include "tests/support/model_cursor_writer.hpp"

namespace stand_in {
namespace {

using namespace cutictoc::detail;

reading now() {
  const u64 ns = steady_ns();
  return {2 * ns, ns / 32 * 32};
}

template <class T>
T argument(void** arguments, int index) {
  return *static_cast<T*>(arguments[index]);
}

template <class T>
T& variable(module& code, const module::kernel& kernel, std::string_view name) {
  std::size_t i = kernel.first_variable;
  while (code.variables.at(i).name.find(name) == std::string::npos) ++i;
  return *reinterpret_cast<T*>(load(code).variables[i]);
}

void run_warp(const config& settings, const char* sites, u32 grid) {
  if ((settings.recording & 255) == 0) return;
  require_memory(settings.slots, "a probe");
  const auto cursor = reinterpret_cast<u64>(sites);
  ring_model::warp own(settings, cursor, {grid, 0, 0, all().is.sm_ids - 1}, now());
  if (!own.is_drawn_warp()) return;
  const u64 start = now().clock;
  reading end = now();
  while (end.clock - start < 4000) end = now();
  own.record(ring_model::closed_pass::of(cursor + sizeof(site), start, end, {}), 0, 0);
  own.leave(now());
}

void subtract(total_cell* cells, const row_sums& row) {
  region_sums& first = cells[cell_index(row.of.row, 0)].region;
  first.passes -= row.sums.region.passes;
  first.cycles -= row.sums.region.cycles;
  first.lanes -= row.sums.region.lanes;
  if (counts_lifetime(row.of.key)) {
    first.longest -= row.sums.region.longest;
  } else {
    for (u32 sm = 0; sm < cells_a_row; ++sm) cells[cell_index(row.of.row, sm)].region.longest = 0;
  }
}

void write_marker_record(const marker_log& log, u32 grid, u32 measure, u32 ending, u32 recording) {
  require_memory(log.count, "a marker");
  const u64 index = (*log.count)++;
  log.entries[index % log.capacity] = {now().timer, grid, low(index + 1), measure, ending, recording, low(index + 1)};
}

/// The library's kernels that no graph holds. Returns false for any other.
bool run_control_kernel(std::string_view symbol, u32 blocks, void** a, u32 grid) {
  const auto is = [&](std::string_view name) { return symbol.find(name) != std::string::npos; };
  if (is("11step_kernel")) {
    *argument<u64*>(a, 0) = 32;
  } else if (is("13beacon_kernel")) {
    const u64 words[] = {now().timer, now().timer, 1, grid};
    std::memcpy(argument<u64*>(a, 0), words, sizeof words);
  } else if (is("16constants_kernel")) {
    const u64 words[] = {0xFF'FDC0, 0, join_halves(all().is.sm_ids, 8)};
    std::memcpy(argument<u64*>(a, 0), words, sizeof words);
  } else if (is("13freeze_kernel")) {
    for (u32 i = 0; i < argument<u32>(a, 1); ++i) argument<slot_state*>(a, 0)[i].claim.frozen = argument<u32>(a, 2);
  } else if (is("12reset_kernel")) {
    const auto layout = argument<ring_layout>(a, 0);
    for (u32 i = 0; i < layout.hardware_slots(); ++i)
      reset_slot(layout, argument<config>(a, 1), i, argument<u32>(a, 2));
  } else if (is("11copy_kernel")) {
    for (u32 i = 0; i < blocks; ++i) {
      const slot_copy own = argument<const slot_copy*>(a, 1)[i];
      auto* const held = reinterpret_cast<slot*>(argument<char*>(a, 0) + own.offset);
      slot* const to = argument<slot*>(a, 2);
      to != nullptr ? std::copy_n(held, own.count, to + own.to) : std::fill_n(held, own.count, slot{});
    }
  } else if (is("15subtract_kernel")) {
    for (u32 i = 0; i < blocks; ++i) subtract(argument<total_cell*>(a, 0), argument<const row_sums*>(a, 1)[i]);
  } else {
    return false;
  }
  return true;
}

}  // namespace

module::loaded& load(module& code) {
  const std::string& lacking = all().is.without_code;
  for (const auto& [host, kernel] : code.kernels) {
    if (!lacking.empty() && kernel.symbol.find(lacking) != std::string::npos) throw cudaErrorNoKernelImageForDevice;
  }
  CUctx_st* const context = current();
  const auto [place, is_new] = code.by_context.try_emplace(context->id);
  module::loaded& own = place->second;
  if (!is_new) return own;

  // As in the driver, the variables lie side by side, and each is an allocation of its own.
  std::size_t bytes = 2 * sizeof(site);
  for (const module::variable& each : code.variables) bytes += round_up(each.size, alignof(site));
  const std::shared_ptr<char> pages = ring_model::map_zeros(bytes);
  char* next = pages.get();
  const auto add = [&](std::size_t size) {
    all().memory[next] = {size, context, pages, all().next_id++};
    return std::exchange(next, next + round_up(size, alignof(site)));
  };
  for (const module::variable& each : code.variables) own.variables.push_back(add(each.size));
  own.sites = next;
  new (add(sizeof(site))) site(use::cursor, {"", 0}, "program.cu", {"program_kernel"}, 1);
  new (add(sizeof(site))) site(use::region, {"work", 0}, "program.cu", {"program_kernel"}, 2);
  return own;
}

std::function<void()> kernel_work(module& code, const module::kernel& kernel, dim3 blocks, void** arguments) {
  const char* const sites = load(code).sites;
  const u32 grid = all().next_grid++;
  const auto is = [&](std::string_view name) { return kernel.symbol.find(name) != std::string::npos; };
  if (run_control_kernel(kernel.symbol, blocks.x, arguments, grid)) return [] {};
  if (is("stream_clock_tic")) {
    return [ring = argument<ring_header*>(arguments, 0)] { ring->open_ns = static_cast<std::int64_t>(now().timer); };
  }
  if (is("stream_clock_toc")) return [ring = argument<ring_header*>(arguments, 0)] { ++ring->totals.count; };

  const config* const settings = &variable<config>(code, kernel, "unit_config");
  if (!is("13marker_kernel") && !is("13switch_kernel")) return [=] { run_warp(*settings, sites, grid); };
  const marker_log* const log = &variable<marker_log>(code, kernel, "current_log");
  const u32 profiler = argument<u32>(arguments, 0), last = argument<u32>(arguments, 2);
  if (is("13marker_kernel")) {
    return [=, measure = argument<u32>(arguments, 1)] {
      if (log->profiler == profiler) write_marker_record(*log, grid, measure, last, settings->recording & 1);
    };
  }
  return [=, switches = argument<recording_switches>(arguments, 1)] {
    for (recording_switches each = switches; log->profiler == profiler && *each != nullptr; ++each) {
      require_memory(*each, "a switch");
      **each = static_cast<unsigned char>(last);
    }
  };
}

}  // namespace stand_in
