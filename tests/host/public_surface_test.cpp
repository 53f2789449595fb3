// Every public name of the host headers, with its type. If a change stops this file compiling, it breaks users' code.
// c_timer_cases.c uses the macros of timer.h, and tests/compile/every_macro.cu those of cutictoc.cuh.
#include <cutictoc/timer.h>
#include <gtest/gtest.h>

#include <cutictoc/cutictoc.hpp>
#include <cutictoc/timers.hpp>
#include <cutictoc/version.hpp>
#include <type_traits>

namespace {

using namespace cutictoc;
using std::int64_t;
using std::optional;
using std::size_t;
using std::string;
using std::string_view;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::vector;
using std::filesystem::path;

/// Only for `decltype`: an lvalue of any type.
template <class T>
T& a();

// Calls are checked as users write them, so that a function can gain an overload or a defaulted parameter.
#define GIVES(expression, ...) static_assert(std::is_same_v<std::decay_t<decltype(expression)>, __VA_ARGS__>)

template <class Type, class Owner>
using field = Type Owner::*;

template <class Type, class... Owners>
constexpr bool are(field<Type, Owners>... /*fields*/) {
  return true;
}

template <class Enum>
constexpr bool in_order(std::initializer_list<Enum> values) {
  int next = 0;
  for (const Enum value : values) {
    if (static_cast<int>(value) != next++) return false;
  }
  return true;
}

template <class T>
constexpr bool is_move_only =
    std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T> && !std::is_copy_constructible_v<T>;

// version.hpp, errors.hpp
GIVES(CUTICTOC_VERSION_MAJOR, int);
GIVES(CUTICTOC_VERSION_MINOR, int);
GIVES(CUTICTOC_VERSION_PATCH, int);
static_assert(std::is_base_of_v<std::invalid_argument, usage_error>);
static_assert(std::is_base_of_v<std::runtime_error, format_error>);
static_assert(std::is_base_of_v<std::runtime_error, cuda_error>);
GIVES(a<const cuda_error>().code(), int);

// capture_info.hpp
static_assert(cpu_device == -1);
static_assert(in_order({clock_model::measured, clock_model::nominal}));
static_assert(in_order({site_kind::region, site_kind::mark, site_kind::token, site_kind::timer}));
static_assert(are<uint16_t>(&site_info::region) && are<site_kind>(&site_info::kind) &&
              are<bool>(&site_info::bare, &site_info::has_value, &site_info::batched) &&
              are<uint32_t>(&site_info::line) && are<string>(&site_info::file, &site_info::function));
static_assert(are<uint64_t>(&loss_info::overflowed, &loss_info::no_ring, &loss_info::needed_bytes,
                            &loss_info::needed_regions_per_warp) &&
              are<bool>(&loss_info::exact));
GIVES(a<const loss_info>().total(), uint64_t);
static_assert(are<int>(&device_info::id, &device_info::sm_count) && are<string>(&device_info::name) &&
              are<clock_model>(&device_info::model) && are<loss_info>(&device_info::losses) &&
              are<int>(&device_info::compute_capability) &&
              are<double>(&device_info::nominal_hz, &device_info::measured_hz, &device_info::timer_step_ns,
                          &device_info::fit_error_ns, &device_info::host_error_ns, &device_info::empty_region_cycles,
                          &device_info::probe_cycles, &device_info::bare_probe_cycles));
GIVES(a<const device_info>().throttled(), bool);
static_assert(are<uint16_t>(&role_time::role) && are<uint64_t>(&role_time::warps) &&
              are<double>(&role_time::lifetime_ns));
static_assert(are<uint32_t>(&launch_info::id) && are<int>(&launch_info::device) && are<string>(&launch_info::kernel) &&
              are<optional<uint32_t>>(&launch_info::measure) &&
              are<double>(&launch_info::start_ns, &launch_info::end_ns) && are<vector<role_time>>(&launch_info::roles));
static_assert(are<uint32_t>(&launch_info::one_block_in, &launch_info::registers) &&
              are<std::array<uint32_t, 3>>(&launch_info::grid, &launch_info::block) &&
              are<float>(&launch_info::occupancy));
static_assert(are<uint16_t>(&region_total::region) && are<bool>(&region_total::is_mark) &&
              are<uint64_t>(&region_total::count, &region_total::lanes) &&
              are<double>(&region_total::total_ns, &region_total::max_ns, &region_total::estimated_count,
                          &region_total::estimated_total_ns));
static_assert(are<int>(&kernel_total::device) && are<optional<int>>(&kernel_total::rank) &&
              are<string>(&kernel_total::kernel) && are<uint16_t>(&kernel_total::role) &&
              are<uint64_t>(&kernel_total::warps) && are<double>(&kernel_total::estimated_lifetime_ns) &&
              are<vector<region_total>>(&kernel_total::regions));
static_assert(are<uint32_t>(&measure_info::id) && are<string>(&measure_info::label) &&
              are<int>(&measure_info::device) && are<double>(&measure_info::start_ns, &measure_info::end_ns) &&
              are<optional<double>>(&measure_info::event_ns, &measure_info::span_ns));
static_assert(are<string>(&note::code, &note::text));
static_assert(are<string>(&value_name::region, &value_name::name) && are<uint32_t>(&value_name::value));
static_assert(are<uint32_t>(&sampling::one_block_in, &sampling::one_launch_in) &&
              are<vector<uint32_t>>(&sampling::blocks, &sampling::warps));
GIVES(a<const sampling>().weight(), double);
static_assert(are<int>(&running_warp::device, &running_warp::warp, &running_warp::sm) &&
              are<uint32_t>(&running_warp::launch, &running_warp::block) && are<uint16_t>(&running_warp::role) &&
              are<optional<uint16_t>>(&running_warp::site) &&
              are<bool>(&running_warp::inside, &running_warp::batched) && are<double>(&running_warp::for_ns));
static_assert(are<string>(&capture_info::host) && are<optional<int>>(&capture_info::rank, &capture_info::world_size) &&
              are<int64_t>(&capture_info::pid, &capture_info::origin_steady_ns, &capture_info::origin_unix_ns) &&
              are<vector<string>>(&capture_info::regions, &capture_info::roles) &&
              are<vector<site_info>>(&capture_info::sites) && are<vector<device_info>>(&capture_info::devices) &&
              are<vector<launch_info>>(&capture_info::launches) && are<vector<measure_info>>(&capture_info::measures) &&
              are<vector<value_name>>(&capture_info::value_names) && are<sampling>(&capture_info::sampling) &&
              are<vector<running_warp>>(&capture_info::running) && are<vector<note>>(&capture_info::notes) &&
              are<vector<kernel_total>>(&capture_info::totals));

// statistics.hpp
static_assert(in_order({key::region, key::site, key::role, key::launch, key::device, key::sm, key::block, key::warp,
                        key::iteration, key::value, key::kernel, key::label}));
static_assert(are<uint64_t>(&statistics::count) &&
              are<double>(&statistics::sum_ns, &statistics::min_ns, &statistics::max_ns, &statistics::mean_ns,
                          &statistics::stddev_ns, &statistics::p10_ns, &statistics::p50_ns, &statistics::p90_ns,
                          &statistics::p99_ns, &statistics::p999_ns));
static_assert(are<vector<int64_t>>(&group::keys) && are<statistics>(&group::duration));

// summary.hpp
static_assert(are<string>(&summary_row::region, &summary_row::role) && are<int>(&summary_row::device) &&
              are<optional<double>>(&summary_row::share) && are<statistics>(&summary_row::duration) &&
              are<double>(&summary_row::estimated_count, &summary_row::estimated_total_ns) &&
              are<uint64_t>(&summary_row::bare_count, &summary_row::unknown_iterations, &summary_row::samples) &&
              are<optional<double>>(&summary_row::lanes));
static_assert(are<string>(&summary_row::kernel, &summary_row::label));
static_assert(are<string>(&role_share::role) && are<double>(&role_share::share));
static_assert(are<string>(&kernel_row::kernel, &kernel_row::name, &kernel_row::label) &&
              are<int>(&kernel_row::device) &&
              are<bool>(&kernel_row::all_labels, &kernel_row::kept_only, &kernel_row::launches_lost) &&
              are<uint64_t>(&kernel_row::launches) && are<double>(&kernel_row::mean_ns, &kernel_row::total_ns) &&
              are<std::array<uint32_t, 3>>(&kernel_row::grid, &kernel_row::block) &&
              are<uint32_t>(&kernel_row::registers) && are<float>(&kernel_row::occupancy) &&
              are<optional<double>>(&kernel_row::probe_effect) && are<vector<role_share>>(&kernel_row::no_region));
static_assert(are<string>(&measure_row::label) && are<bool>(&measure_row::on_cpu) &&
              are<uint64_t>(&measure_row::calls, &measure_row::empty_calls) && are<double>(&measure_row::elapsed_ns) &&
              are<optional<double>>(&measure_row::event_ns, &measure_row::span_ns, &measure_row::outside_ns));
static_assert(std::is_default_constructible_v<summary> && std::is_copy_assignable_v<summary>);
static_assert(std::is_same_v<decltype(a<const summary>().rows()), const vector<summary_row>&>);
static_assert(std::is_same_v<decltype(summary().rows()), vector<summary_row>>);
static_assert(std::is_same_v<decltype(a<summary>().merge(summary())), summary&>);
GIVES(a<const summary>().kept_rows(), vector<summary_row>);
GIVES(a<const summary>().kernels(), vector<kernel_row>);
GIVES(a<const summary>().measures(), vector<measure_row>);
GIVES(a<const summary>().percentile_error(), double);
GIVES(a<const summary>().to_string(), string);
GIVES(a<std::ostream>() << summary(), std::ostream);

// capture.hpp
static_assert(are<string_view>(&sample::region, &sample::role) && are<uint16_t>(&sample::site) &&
              are<uint32_t>(&sample::launch, &sample::block) && are<int>(&sample::device, &sample::sm, &sample::warp) &&
              are<int64_t>(&sample::iteration, &sample::cycles) &&
              are<double>(&sample::start_ns, &sample::duration_ns) && are<optional<uint32_t>>(&sample::value));
GIVES(a<const sample_range>().size(), size_t);
GIVES(a<const sample_range>().empty(), bool);
GIVES(a<const sample_range>().begin(), sample_range::iterator);
GIVES(a<const sample_range>().end(), sample_range::const_iterator);
GIVES(a<const sample_range>()[0], sample);
GIVES(*a<sample_range::iterator>()++, sample_range::value_type);
GIVES(a<sample_range::iterator>()->cycles, int64_t);
static_assert(std::is_base_of_v<std::input_iterator_tag, sample_range::iterator::iterator_category>);
static_assert(std::is_copy_constructible_v<capture> && std::is_copy_assignable_v<capture>);
static_assert(std::is_same_v<decltype(a<const capture>().info()), const capture_info&>);
GIVES(a<const capture>().samples(), sample_range);
GIVES(a<const capture>().samples(string_view()), sample_range);
GIVES(a<const capture>().summary(), summary);
GIVES(a<const capture>().statistics({key::region, key::sm}), vector<group>);
GIVES(a<const capture>().save(path()), path);

// profiler.hpp
static_assert(std::is_same_v<stream_handle, CUstream_st*>);
static_assert(in_order({keep::latest, keep::first}) && in_order({ring_memory::device, ring_memory::host}));
static_assert(are<path>(&streaming_options::path, &watchdog_options::path) &&
              are<std::chrono::nanoseconds>(&watchdog_options::limit));
static_assert(are<optional<size_t>>(&profiler_options::bytes, &profiler_options::regions_per_warp) &&
              are<keep>(&profiler_options::keep) && are<clock_model>(&profiler_options::clock) &&
              are<vector<vector<key>>>(&profiler_options::groupings) && are<vector<int>>(&profiler_options::devices) &&
              are<ring_memory>(&profiler_options::memory) && are<sampling>(&profiler_options::sampling) &&
              are<optional<streaming_options>>(&profiler_options::streaming) &&
              are<optional<watchdog_options>>(&profiler_options::watchdog));
static_assert(std::is_default_constructible_v<profiler> && std::is_constructible_v<profiler, profiler_options>);
GIVES(a<const profiler>().has_gpu(), bool);
GIVES(a<profiler>().measure(string_view(), stream_handle(), a<void()>()), void);
GIVES(a<profiler>().measure(string_view(), a<void()>()), void);
GIVES(a<profiler>().label(string_view(), stream_handle(), a<void()>()), void);
GIVES(a<profiler>().label(string_view(), a<void()>()), void);
GIVES((a<profiler>().pause(), a<profiler>().pause(stream_handle())), void);
GIVES((a<profiler>().resume(), a<profiler>().resume(stream_handle())), void);
GIVES(a<profiler>().name_value(string_view(), uint32_t(), string_view()), void);
GIVES((a<profiler>().attach(a<CUmod_st*>()), a<profiler>().attach(a<CUlib_st*>())), void);
GIVES((a<profiler>().detach(a<CUmod_st*>()), a<profiler>().detach(a<CUlib_st*>())), void);
GIVES(a<profiler>().collect(), capture);
GIVES(a<profiler>().snapshot(), capture);
GIVES(a<profiler>().snapshot(optional<size_t>()), capture);
GIVES(a<const profiler>().summary(), summary);
GIVES((a<profiler>().flush(), a<profiler>().close()), void);

// trace.hpp
static_assert(in_order({trace_format::perfetto, trace_format::chrome_json}));
static_assert(in_order({trace_tracks::warp, trace_tracks::role}));
static_assert(are<trace_format>(&trace_options::format) && are<trace_tracks>(&trace_options::tracks) &&
              are<vector<string>>(&trace_options::regions, &trace_options::roles) &&
              are<vector<uint32_t>>(&trace_options::launches, &trace_options::blocks) &&
              are<vector<int>>(&trace_options::devices, &trace_options::sms, &trace_options::warps) &&
              are<optional<double>>(&trace_options::from_ns, &trace_options::to_ns) &&
              are<uint64_t>(&trace_options::max_slices) &&
              are<std::function<void(uint64_t, uint64_t)>>(&trace_options::progress));
static_assert(are<path>(&trace_result::path) && are<int64_t>(&trace_result::offset_ns) &&
              are<uint64_t>(&trace_result::slices, &trace_result::left_out, &trace_result::measures,
                            &trace_result::bytes) &&
              are<string>(&trace_result::note));
GIVES(save_trace(a<const capture>(), path()), trace_result);
GIVES(save_trace(a<const capture>(), path(), trace_options()), trace_result);

// timer_types.hpp
static_assert(std::is_same_v<seconds, std::chrono::duration<double>>);
static_assert(std::is_same_v<queue_handle, _cl_command_queue*>);
static_assert(std::is_default_constructible_v<place> && std::is_convertible_v<stream_handle, place> &&
              std::is_convertible_v<queue_handle, place>);
GIVES(default_stream, place);

// event_timer.hpp
static_assert(std::is_default_constructible_v<event_timer> && std::is_constructible_v<event_timer, stream_handle> &&
              is_move_only<event_timer>);
GIVES(a<event_timer>().set_stream(stream_handle()), void);
GIVES(a<const event_timer>().stream(), stream_handle);
GIVES((a<event_timer>().start(), a<event_timer>().stop(), a<event_timer>().reset()), void);
static_assert(std::is_nothrow_destructible_v<decltype(a<event_timer>().scope())>);
GIVES(a<const event_timer>().ready(), bool);
GIVES(a<const event_timer>().last(), seconds);
GIVES(a<const event_timer>().total(), seconds);
GIVES(a<const event_timer>().count(), uint64_t);
GIVES(a<event_timer>().take(), optional<seconds>);
GIVES(a<const event_timer>().to_capture(string_view()), capture);

// stream_clock.hpp
static_assert(are<const double*>(&stream_clock_view::seconds) && are<const uint64_t*>(&stream_clock_view::count) &&
              are<size_t>(&stream_clock_view::capacity) && std::is_trivially_copyable_v<stream_clock_view>);
static_assert(are<uint64_t>(&frame::iteration, &frame_history::overwritten) && are<seconds>(&frame::duration) &&
              are<vector<frame>>(&frame_history::frames));
static_assert(std::is_constructible_v<stream_clock, size_t> &&
              std::is_constructible_v<stream_clock, size_t, stream_handle> && is_move_only<stream_clock>);
GIVES(a<stream_clock>().set_stream(stream_handle()), void);
GIVES(a<const stream_clock>().stream(), stream_handle);
GIVES((a<stream_clock>().tic(), a<stream_clock>().toc(), a<stream_clock>().reset()), void);
GIVES(a<const stream_clock>().fetch(), frame_history);
GIVES(a<const stream_clock>().to_capture(), capture);
GIVES(a<const stream_clock>().to_capture(string_view()), capture);
GIVES(a<const stream_clock>().view(), stream_clock_view);

// device_timer.hpp
static_assert(any_device == -2);
GIVES((enable_device(0), disable_device(0)), void);
GIVES(device_enabled(0), bool);
static_assert(std::is_constructible_v<device_scope, int, bool>);
static_assert(std::is_default_constructible_v<device_timer> && std::is_constructible_v<device_timer, int> &&
              is_move_only<device_timer>);
GIVES(a<const device_timer>().device(), int);
GIVES((a<device_timer>().start(), a<device_timer>().stop(), a<const device_timer>().synchronize()), void);
GIVES(a<const device_timer>().started(), bool);
GIVES(a<const device_timer>().stopped(), bool);
GIVES(a<const device_timer>().ready(), bool);
GIVES(a<const device_timer>().elapsed(), seconds);
GIVES((a<device_timer>().reset(), a<device_timer>().reset(0)), void);

// named_timers.hpp
static_assert(are<size_t>(&named_timers_options::capacity) && are<uint64_t>(&named_timers_options::warmups));
static_assert(std::is_default_constructible_v<named_timers> &&
              std::is_constructible_v<named_timers, named_timers_options>);
GIVES((a<named_timers>().start(string_view()), a<named_timers>().start(string_view(), place())), void);
GIVES((a<named_timers>().stop(string_view()), a<named_timers>().stop(string_view(), place())), void);
GIVES(a<named_timers>().start_numbered(string_view(), int64_t()), void);
GIVES(a<named_timers>().start_numbered(string_view(), int64_t(), place()), void);
static_assert(std::is_nothrow_destructible_v<decltype(a<named_timers>().scope(string_view()))>);
static_assert(std::is_nothrow_destructible_v<decltype(a<named_timers>().scope(string(), place()))>);
GIVES((a<named_timers>().enable(), a<named_timers>().disable()), void);
GIVES(a<const named_timers>().enabled(), bool);
GIVES(a<const named_timers>().names(), vector<string>);
GIVES(a<const named_timers>().ready(string_view()), bool);
GIVES(a<const named_timers>().count(string_view()), uint64_t);
GIVES(a<const named_timers>().total(string_view()), seconds);
GIVES(a<const named_timers>().last(string_view()), seconds);
GIVES(a<const named_timers>().duration(string_view(), int64_t()), optional<seconds>);
GIVES(a<const named_timers>().statistics(string_view()), statistics);
GIVES(a<const named_timers>().to_capture(), capture);
GIVES(a<const named_timers>().to_capture(string_view()), capture);
GIVES(a<const named_timers>().table(), string);
GIVES(a<const named_timers>().table(string_view()), string);
GIVES((a<named_timers>().reset(), a<named_timers>().reset(string_view())), void);

// timer.h
static_assert(in_order({CUTICTOC_OK, CUTICTOC_ERROR_USAGE, CUTICTOC_ERROR_CUDA, CUTICTOC_ERROR_SYSTEM}));
GIVES(cutictoc_last_error, const char* (*)());
GIVES(cutictoc_timer_create, cutictoc_status (*)(cutictoc_timer**, const char*));
GIVES(cutictoc_timer_start, cutictoc_status (*)(cutictoc_timer*, CUstream_st*));
GIVES(cutictoc_timer_stop, cutictoc_status (*)(cutictoc_timer*));
GIVES(cutictoc_timer_duration_ms, cutictoc_status (*)(cutictoc_timer*, double*));
GIVES(cutictoc_timer_stop_and_print, cutictoc_status (*)(cutictoc_timer*, FILE*));
GIVES(cutictoc_timer_destroy, cutictoc_status (*)(cutictoc_timer**));

TEST(PublicSurface, OptionsThatTheManualSetsWithBracesKeepTheirOrder) {
  profiler_options options;
  options.streaming = {"run.arrows"};
  options.watchdog = {std::chrono::seconds(2), "hang.arrows"};
  EXPECT_EQ(options.streaming->path, "run.arrows");
  EXPECT_EQ(options.watchdog->limit, std::chrono::seconds(2));
  EXPECT_EQ(options.watchdog->path, "hang.arrows");
}

}  // namespace
