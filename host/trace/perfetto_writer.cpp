#include <array>
#include <protozero/pbf_writer.hpp>

#include "host/trace/perfetto_fields.hpp"
#include "host/trace/trace_writer.hpp"

namespace cutictoc::detail {
namespace perfetto {
namespace {

using protozero::pbf_writer;

/// Packets of the plain sequence give their track and whole time. The compact one is pointed at one long lane after
/// another, and its packets give only the time since the last, which saves a quarter of the bytes.
enum class sequence : std::uint8_t { plain = 1, compact = 2 };

enum class argument : std::uint8_t { iteration = 1, value, value_name, warp };
constexpr std::array argument_names{"iteration", "value", "value_name", "warp"};

/// A sample's packet. It holds only numbers and stays under 128 bytes, so each length takes one byte and can be
/// filled in afterwards; `pbf_writer` would move the bytes of every nested message.
class small_packet {
 public:
  static constexpr std::size_t max_bytes = 128;

  explicit small_packet(char* start) : next_(start) {}

  void add(field number, std::uint64_t value) {
    varint(number << 3);
    varint(value);
  }

  /// Begins a nested message, and returns what `close` needs.
  char* open(field number) {
    varint(number << 3 | 2);
    return next_++;
  }

  void close(char* length) const { *length = static_cast<char>(next_ - length - 1); }

  void annotate(argument name, field type, std::uint64_t value) {
    char* const length = open(event::annotations);
    add(annotation::name_iid, static_cast<std::uint8_t>(name));
    add(type, value);
    close(length);
  }

  [[nodiscard]] char* end() const { return next_; }

 private:
  void varint(std::uint64_t value) { next_ += protozero::add_varint_to_buffer(next_, value); }

  char* next_;
};

class writer final : public trace_writer {
 public:
  writer(byte_sink& sink, const trace_source& source) : out_(sink), source_(&source) {
    for (const sequence id : {sequence::plain, sequence::compact}) intern_names(id);
    // The importer copies all interned names for each lane of the compact sequence.
    const capture_info& info = source.info;
    long_lane_ = 4 + (info.regions.size() + info.sites.size() + info.value_names.size()) / 4;
  }

  std::uint64_t add_group(const track_place& place) override { return add_track(place, true); }

  void add_samples(const track_place& place, const lane& slices) override {
    const std::uint64_t uuid = add_track(place, false);
    const bool compact = slices.size() >= long_lane_;
    if (compact) point_at(uuid);
    std::array<char, 64 * small_packet::max_bytes> staged;
    char* end = staged.data();
    std::int64_t last = 0;
    walk(slices, [&](std::uint32_t type, std::int64_t time, std::uint32_t row) {
      if (end > &staged[staged.size() - small_packet::max_bytes]) {
        out_.next().append(staged.data(), end - staged.data());
        end = staged.data();
      }
      small_packet bytes(end);
      char* const packet_length = bytes.open(trace::packet);
      bytes.add(packet::timestamp, time - last);
      bytes.add(packet::sequence_id, static_cast<std::uint8_t>(compact ? sequence::compact : sequence::plain));
      char* const event_length = bytes.open(packet::track_event);
      bytes.add(event::type, type);
      if (!compact) bytes.add(event::track_uuid, uuid);
      if (type != event::end) bytes = describe(bytes, row);
      bytes.close(event_length);
      bytes.close(packet_length);
      end = bytes.end();
      if (compact) last = time;
    });
    out_.next().append(staged.data(), end - staged.data());
  }

  void add_spans(const track_place& place, const lane& slices, const std::vector<span>& spans) override {
    const std::uint64_t uuid = add_track(place, false);
    walk(slices, [&](std::uint32_t type, std::int64_t time, std::uint32_t index) {
      add_packet(sequence::plain, [&](pbf_writer& out) {
        out.add_uint64(packet::timestamp, time);
        pbf_writer body(out, packet::track_event);
        body.add_uint32(event::type, type);
        body.add_uint64(event::track_uuid, uuid);
        if (type == event::end) return;
        const span& shown = spans[index];
        body.add_string(event::categories, shown.category);
        body.add_string(event::name, shown.name.data(), shown.name.size());
        for (const auto& [name, value] : shown.arguments) {
          pbf_writer note(body, event::annotations);
          note.add_string(annotation::name, name);
          note.add_int64(annotation::int_value, value);
        }
      });
    });
  }

  void finish() override { out_.flush(); }

 private:
  template <class Fill>
  void add_packet(sequence id, Fill fill) {
    pbf_writer file(out_.next());
    pbf_writer out(file, trace::packet);
    out.add_uint32(packet::sequence_id, static_cast<std::uint8_t>(id));
    fill(out);
  }

  /// Calls `emit(type, time, index)` for each start and end, in the order of time.
  template <class Emit>
  void walk(const lane& slices, Emit emit) {
    const auto close_until = [&](std::int64_t time) {
      for (; !open_.empty() && open_.back() <= time; open_.pop_back()) emit(event::end, open_.back(), 0);
    };
    for (const timed_slice& slice : slices) {
      close_until(slice.begin);
      emit(slice.end == slice.begin ? event::instant : event::begin, slice.begin, slice.index);
      if (slice.end != slice.begin) open_.push_back(slice.end);
    }
    close_until(INT64_MAX);
  }

  /// A name's id is its index plus one.
  void intern_names(sequence id) {
    add_packet(id, [&](pbf_writer& out) {
      out.add_uint32(packet::sequence_flags, packet::incremental_state_cleared);
      pbf_writer data(out, packet::interned_data);
      const auto intern = [&](field list, std::size_t index, const std::string& text) {
        pbf_writer entry(data, list);
        entry.add_uint64(interned::iid, index + 1);
        entry.add_string(interned::text, text);
        return entry;
      };
      const capture_info& info = source_->info;
      for (std::size_t i = 0; i < argument_names.size(); ++i) intern(interned::annotation_names, i, argument_names[i]);
      for (std::size_t i = 0; i < info.regions.size(); ++i) intern(interned::event_names, i, info.regions[i]);
      for (std::size_t i = 0; i < info.value_names.size(); ++i) {
        intern(interned::annotation_strings, i, info.value_names[i].name);
      }
      for (std::size_t i = 0; i < info.sites.size(); ++i) {
        pbf_writer entry = intern(interned::source_locations, i, info.sites[i].file);
        entry.add_string(interned::function_name, info.sites[i].function);
        entry.add_uint32(interned::line_number, info.sites[i].line);
      }
    });
  }

  std::uint64_t add_track(const track_place& place, bool is_group) {
    add_packet(sequence::plain, [&](pbf_writer& out) {
      pbf_writer body(out, packet::track_descriptor);
      body.add_uint64(track::uuid, ++tracks_);
      body.add_string(track::name, place.name.data(), place.name.size());
      if (place.parent != 0) body.add_uint64(track::parent_uuid, place.parent);
      if (is_group) body.add_uint32(track::child_ordering, track::explicit_order);
      if (place.order != 0) body.add_int32(track::sibling_order_rank, place.order);
    });
    return tracks_;
  }

  /// Gives the compact sequence a new track, and sets its clock back to zero.
  void point_at(std::uint64_t uuid) {
    add_packet(sequence::compact, [&](pbf_writer& out) {
      {
        pbf_writer body(out, packet::defaults);
        body.add_uint32(defaults::clock_id, clock::first_custom_clock);
        pbf_writer(body, defaults::track_event).add_uint64(event::track_uuid, uuid);
      }
      pbf_writer snapshot(out, packet::clock_snapshot);
      for (const std::uint32_t id : {clock::trace_clock, clock::first_custom_clock}) {
        pbf_writer reading(snapshot, clock::in_snapshot);
        reading.add_uint32(clock::id, id);
        reading.add_uint64(clock::timestamp, 0);
        if (id != clock::trace_clock) reading.add_bool(clock::is_incremental, true);
      }
    });
  }

  /// By value, so that the compiler can keep the position in a register while bytes are stored.
  [[nodiscard]] small_packet describe(small_packet bytes, std::uint32_t row) const {
    const columns& rows = source_->rows;
    const std::uint16_t region = rows.region[row];
    const std::uint16_t site = rows.site[row];
    const std::int64_t iteration = rows.iteration[row];
    bytes.add(event::name_iid, region + 1U);
    bytes.add(event::source_location_iid, site + 1U);
    if (iteration != unknown_iteration) bytes.annotate(argument::iteration, annotation::int_value, iteration);
    if (source_->warp_argument) bytes.annotate(argument::warp, annotation::int_value, rows.warp[row]);
    if (!source_->info.sites[site].has_value) return bytes;
    const std::uint32_t value = rows.value[row];
    bytes.annotate(argument::value, annotation::int_value, value);
    if (const auto name = source_->value_names.find(region, value)) {
      bytes.annotate(argument::value_name, annotation::string_value_iid, *name + 1);
    }
    return bytes;
  }

  write_buffer out_;
  const trace_source* source_;
  std::size_t long_lane_ = 0;
  std::uint64_t tracks_ = 0;
  std::vector<std::int64_t> open_;
};

}  // namespace
}  // namespace perfetto

std::unique_ptr<trace_writer> make_perfetto_writer(byte_sink& sink, const trace_source& source) {
  return std::make_unique<perfetto::writer>(sink, source);
}

}  // namespace cutictoc::detail
