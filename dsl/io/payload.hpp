// An array's elements as the bytes that follow a file's header, in both directions.
#pragma once
#include <weft/expr/handle.hpp>
#include "dsl/io/input.hpp"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace weft::detail::io {

static_assert(std::endian::native == std::endian::little, "files need a little-endian machine");

struct PayloadFormat {
  Type type = Type::none;
  Shape shape;
  bool big_endian = false;
  bool column_major = false;
};

/// Output axes, from extents that a file claims.
Shape checked_shape(std::span<const std::uint64_t> extents);
std::vector<std::int64_t> extents_of(const Shape& shape);

/// The size of each number in an element, of which a complex one has two.
constexpr std::int64_t word_size(Type type) { return size_of(real_part(type)); }
void swap_byte_order(std::span<std::byte> bytes, Type type);
/// Any byte but 0 is true in a file, and anything but 1 would be undefined in a `bool`.
void normalise_booleans(std::span<std::byte> bytes);

/// Reads the rest of the input, which must be just these elements, as a packed array of `type`.
NodeRef read_payload(Input& input, const PayloadFormat& format, Type type);
/// The array itself, or a copy if it has gaps or another order.
NodeRef packed(const NodeRef& array);

/// The elements in memory order. They are copied only if they have gaps, or are booleans.
class PackedBytes {
 public:
  explicit PackedBytes(const NodeRef& array);
  std::span<const std::byte> bytes() const;

 private:
  NodeRef packed_;
};

}  // namespace weft::detail::io
