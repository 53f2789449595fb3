// The tables and their field numbers are those of Arrow's Message.fbs and Schema.fbs.
#include "host/io/arrow_writer.hpp"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>
#include <vector>

#include "host/base/memory.hpp"
#include "host/io/metadata.hpp"
#include "host/model/sample_table.hpp"

namespace cutictoc::detail {
namespace {

static_assert(FLATBUFFERS_LITTLEENDIAN, "columns are written as they lie in memory");

using builder = flatbuffers::FlatBufferBuilder;
using offset = flatbuffers::Offset<void>;

constexpr std::uint32_t continuation = 0xFFFFFFFF;
constexpr std::size_t alignment = 8;
constexpr std::int16_t metadata_v5 = 4;
constexpr std::int16_t double_precision = 2;
enum class header_type : std::uint8_t { schema = 1, record_batch = 3 };
enum class field_type : std::uint8_t { integer = 2, floating_point = 3 };

struct field_node {
  std::int64_t length;
  std::int64_t null_count;
};

struct buffer_place {
  std::int64_t offset;
  std::int64_t length;
};

/// Builds one table. The tables, strings and vectors that it refers to must be built before it.
class table {
 public:
  explicit table(builder& out) : out_(&out), start_(out.StartTable()) {}

  template <class T>
  table& scalar(flatbuffers::voffset_t field, T value) {
    out_->AddElement<T>(flatbuffers::FieldIndexToOffset(field), value, 0);
    return *this;
  }

  template <class T>
  table& child(flatbuffers::voffset_t field, flatbuffers::Offset<T> value) {
    out_->AddOffset(flatbuffers::FieldIndexToOffset(field), value);
    return *this;
  }

  offset end() { return {out_->EndTable(start_)}; }

 private:
  builder* out_;
  flatbuffers::uoffset_t start_;
};

void write_padded(byte_sink& sink, const void* data, std::size_t bytes) {
  constexpr std::array<char, alignment> zeros{};
  sink.write(data, bytes);
  sink.write(zeros.data(), round_up(bytes, alignment) - bytes);
}

/// Returns a null offset, which a table leaves out, if `pairs` is empty.
offset build_key_values(builder& out, const key_values& pairs) {
  std::vector<offset> tables;
  for (const auto& [key, value] : pairs) {
    const auto key_text = out.CreateString(key);
    const auto value_text = out.CreateString(value);
    tables.push_back(table(out).child(0, key_text).child(1, value_text).end());
  }
  return tables.empty() ? offset() : out.CreateVector(tables).Union();
}

void write_message(byte_sink& sink, builder& out, header_type type, offset header, std::int64_t body_bytes,
                   const key_values& metadata) {
  const offset pairs = build_key_values(out, metadata);
  out.Finish(table(out)
                 .scalar(0, metadata_v5)
                 .scalar(1, static_cast<std::uint8_t>(type))
                 .child(2, header)
                 .scalar(3, body_bytes)
                 .child(4, pairs)
                 .end());
  const std::array<std::uint32_t, 2> prefix{continuation,
                                            static_cast<std::uint32_t>(round_up(out.GetSize(), alignment))};
  sink.write(prefix.data(), sizeof prefix);
  write_padded(sink, out.GetBufferPointer(), out.GetSize());
}

template <class T>
offset build_field(builder& out, std::string_view name, T* columns::* /*member*/) {
  constexpr bool floating = std::is_floating_point_v<T>;
  const offset type =
      floating ? table(out).scalar(0, double_precision).end()
               : table(out).scalar<std::int32_t>(0, 8 * sizeof(T)).scalar<std::uint8_t>(1, std::is_signed_v<T>).end();
  const auto text = out.CreateString(name.data(), name.size());
  const auto children = out.CreateVector(std::vector<offset>{});
  return table(out)
      .child(0, text)
      .scalar<std::uint8_t>(1, name == "iteration" || name == "value")
      .scalar(2, static_cast<std::uint8_t>(floating ? field_type::floating_point : field_type::integer))
      .child(3, type)
      .child(5, children)
      .end();
}

/// Which rows of a column are not null. A column with no nulls needs no bits.
struct validity {
  std::vector<std::uint64_t> bits;
  std::size_t nulls = 0;
};

template <class Valid>
validity find_validity(std::size_t rows, Valid valid) {
  validity result;
  for (std::size_t first = 0; first < rows; first += 64) {
    const std::size_t count = std::min<std::size_t>(64, rows - first);
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < count; ++i) word |= std::uint64_t{valid(first + i)} << i;
    result.bits.push_back(word);
    result.nulls += count - __builtin_popcountll(word);
  }
  if (result.nulls == 0) result.bits.clear();
  return result;
}

void write_batch(byte_sink& sink, const columns& rows, const std::vector<site_info>& sites,
                 const key_values& metadata) {
  const validity all;
  const validity iterations =
      find_validity(rows.size, [&](std::size_t i) { return rows.iteration[i] != unknown_iteration; });
  const validity values = find_validity(rows.size, [&](std::size_t i) { return sites[rows.site[i]].has_value; });

  std::vector<field_node> nodes;
  std::vector<buffer_place> places;
  std::vector<const void*> buffers;
  std::int64_t body_bytes = 0;
  const auto add_buffer = [&](const auto* data, std::size_t count) {
    buffers.push_back(data);
    places.push_back({body_bytes, static_cast<std::int64_t>(count * sizeof *data)});
    body_bytes += static_cast<std::int64_t>(round_up(count * sizeof *data, alignment));
  };
  for_each_column([&](std::string_view name, auto member) {
    const validity& valid = name == "iteration" ? iterations : name == "value" ? values : all;
    nodes.push_back({static_cast<std::int64_t>(rows.size), static_cast<std::int64_t>(valid.nulls)});
    add_buffer(valid.bits.data(), valid.bits.size());
    add_buffer(rows.*member, rows.size);
  });

  builder out;
  const auto node_list = out.CreateVectorOfStructs(nodes);
  const auto place_list = out.CreateVectorOfStructs(places);
  const offset batch =
      table(out).scalar(0, static_cast<std::int64_t>(rows.size)).child(1, node_list).child(2, place_list).end();
  write_message(sink, out, header_type::record_batch, batch, body_bytes, metadata);
  for (std::size_t i = 0; i < buffers.size(); ++i) write_padded(sink, buffers[i], places[i].length);
}

}  // namespace

arrow_writer::arrow_writer(byte_sink& sink, const file_info& info, std::optional<std::size_t> sample_count)
    : sink_(&sink) {
  builder out;
  std::vector<offset> fields;
  for_each_column([&](const char* name, auto member) { fields.push_back(build_field(out, name, member)); });
  const auto field_list = out.CreateVector(fields);
  const offset metadata = build_key_values(out, {{metadata_key, file_metadata(info, sample_count)}});
  write_message(sink, out, header_type::schema, table(out).child(1, field_list).child(2, metadata).end(), 0, {});
}

void arrow_writer::append(const columns& rows, const capture_info& info) {
  for (std::size_t first = 0; first < rows.size; first += max_batch_rows) {
    write_batch(*sink_, slice(rows, first, std::min(max_batch_rows, rows.size - first)), info.sites, {});
  }
}

void arrow_writer::append_batch(const columns& rows, const capture_info& info, const key_values& metadata) {
  write_batch(*sink_, rows, info.sites, metadata);
}

void arrow_writer::finish() {
  const std::array<std::uint32_t, 2> end{continuation, 0};
  sink_->write(end.data(), sizeof end);
}

}  // namespace cutictoc::detail
