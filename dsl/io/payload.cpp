#include "dsl/io/payload.hpp"
#include <weft/array/array.hpp>
#include <weft/expr/movement.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/io/conversion.hpp"

#include <algorithm>
#include <cstring>

namespace weft::detail::io {
namespace {

// Compressed data can't be measured without reading it, and a damaged header may claim any size.
// So room starts at 16 MiB or less, and grows eightfold only when the data has filled it.
constexpr std::int64_t trusted_bytes = std::int64_t{16} << 20U, growth = 8;

[[noreturn]] void fail_cut_off(const PayloadFormat& format, std::int64_t found,
                               std::string_view bound = {}) {
  fail("it is cut off: shape {} of {} needs {} bytes of data, but it has {}{}", format.shape,
       facts(format.type).name, bytes_for(format.type, format.shape.size()), bound, found);
}

/// The first `count` elements.
Ref<Storage> read_elements(Input& input, const PayloadFormat& format, std::int64_t count) {
  const std::int64_t size = bytes_for(format.type, count);
  const std::optional<std::int64_t> remaining = input.remaining();
  if (remaining && *remaining < size) fail_cut_off(format, *remaining);
  if (const std::optional<std::int64_t> most = input.capacity(); most && *most < size)
    fail_cut_off(format, *most, "at most ");

  const std::int64_t proven = remaining || size <= trusted_bytes ? 0 : count / growth;
  const Ref<Storage> start = proven > 0 ? read_elements(input, format, proven) : Ref<Storage>();
  Ref<Storage> storage = make_ref<Storage>(format.type, count);
  std::int64_t done = bytes_for(format.type, proven);
  if (start) std::memcpy(storage->bytes(), start->bytes(), done);
  if (done < size) done += input.read(std::span(storage->bytes(), size).subspan(done));
  if (done < size) fail_cut_off(format, done);
  return storage;
}

Strides column_major_strides(const Shape& shape) {
  Strides strides;
  std::int64_t stride = 1;
  for (const Axis& axis : shape.axes()) {
    strides.push_back(stride);
    stride *= axis.extent;
  }
  return strides;
}

}  // namespace

Shape checked_shape(std::span<const std::uint64_t> extents) {
  std::vector<std::int64_t> checked;
  for (const std::uint64_t extent : extents) {
    if (extent > max_extent) fail("the extent {} is too large", extent);
    checked.push_back(static_cast<std::int64_t>(extent));
  }
  return Shape(checked);
}

std::vector<std::int64_t> extents_of(const Shape& shape) {
  std::vector<std::int64_t> extents(shape.rank());
  std::ranges::transform(shape.axes(), extents.begin(), &Axis::extent);
  return extents;
}

void swap_byte_order(std::span<std::byte> bytes, Type type) {
  const std::int64_t size = word_size(type);
  if (size == 1) return;
  for (auto word = bytes.begin(); word != bytes.end(); word += size)
    std::reverse(word, word + size);
}

void normalise_booleans(std::span<std::byte> bytes) {
  // Writing only where it must leaves a mapping's pages shared with the file.
  std::ranges::replace_if(bytes, [](std::byte byte) { return byte > std::byte{1}; }, std::byte{1});
}

NodeRef read_payload(Input& input, const PayloadFormat& format, Type type) {
  const Shape& shape = format.shape;
  Ref<Storage> storage = read_elements(input, format, shape.size());
  const std::span bytes(storage->bytes(), bytes_for(format.type, shape.size()));
  // Reaching the end is also what makes zlib and libzip compare their checksums.
  if (!input.read_up_to(1).empty()) {
    fail("it has more than the {} bytes of data that shape {} of {} needs", bytes.size(), shape,
         facts(format.type).name);
  }
  if (format.big_endian) swap_byte_order(bytes, format.type);
  if (format.type == Type::boolean) normalise_booleans(bytes);
  const Strides strides = format.column_major ? column_major_strides(shape) : packed_strides(shape);
  return packed(converted(array_node({std::move(storage), shape, 0, strides}), type));
}

NodeRef packed(const NodeRef& array) {
  if (is_packed(array)) return array;
  return bind_node(contiguous_node(array, false), Family::array, node_in(array).type, {});
}

PackedBytes::PackedBytes(const NodeRef& array) : packed_(packed(array)) {
  if (packed_->type != Type::boolean) return;
  packed_ = array_node(packed_copy(packed_->value));
  normalise_booleans({static_cast<std::byte*>(first_element(packed_)), bytes().size()});
}

std::span<const std::byte> PackedBytes::bytes() const {
  const Node& node = node_in(packed_);
  return std::span(static_cast<const std::byte*>(first_element(packed_)),
                   bytes_for(node.type, node.value.shape.size()));
}

}  // namespace weft::detail::io
