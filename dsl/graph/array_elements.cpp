// Reading and writing an array's elements.
#include <weft/array/array.hpp>
#include "dsl/graph/node.hpp"

#include <cstring>

namespace weft::detail {
namespace {

void unpack(const Stored& stored, std::int64_t place, void* element) {
  const Type type = stored.storage->type;
  if (is_grouped(type)) {
    *static_cast<float*>(element) = stored.read(place).as<float>();
  } else if (is_nibble(type) || type == Type::boolean) {
    *static_cast<std::int8_t*>(element) =
        static_cast<std::int8_t>(stored.read(place).as<std::int32_t>());
  } else {
    const auto* start = static_cast<const std::byte*>(stored.storage->on_host_at(place).base);
    std::memcpy(element, start + place * size_of(type), size_of(type));
  }
}

void pack(const Stored& stored, std::int64_t place, const void* element) {
  const Type type = stored.storage->type;
  if (is_nibble(type)) {
    write_cell(type, stored.storage->on_host(Intent::write), place,
               Cell::of<std::int32_t>(*static_cast<const std::int8_t*>(element)));
  } else {
    std::memcpy(stored.storage->bytes() + place * size_of(type), element, size_of(type));
  }
}

}  // namespace

NodeRef make_array(Type type, const Shape& shape, const void* elements, std::size_t count,
                   Quantisation quantisation) {
  if (static_cast<std::size_t>(shape.size()) != count) {
    fail("shape {} has {} elements, but {} values were given", shape, shape.size(), count);
  }
  check_scale(quantisation);
  Stored stored = Stored::allocate(type, shape, quantisation);
  if (is_nibble(type)) {
    for (std::int64_t i = 0; i < shape.size(); ++i)
      pack(stored, i, static_cast<const std::byte*>(elements) + i);
  } else if (count > 0) {
    std::memcpy(stored.storage->bytes(), elements, count * size_of(type));
  }
  return array_node(std::move(stored));
}

void copy_elements(const NodeRef& array, void* elements) {
  const Stored& stored = node_in(array).value;
  const Type type = stored.storage->type;
  const std::int64_t count = stored.shape.size();
  if (is_nibble(type)) {
    const Stored packed = packed_copy(stored);
    for (std::int64_t i = 0; i < count; ++i)
      unpack(packed, i, static_cast<std::byte*>(elements) + i);
  } else {
    copy_stored(stored, {make_ref<Storage>(type, elements, count, Ref<Counted>()), stored.shape, 0,
                         packed_strides(stored.shape)});
  }
}

void get_element(const NodeRef& array, Index index, void* element) {
  const Stored& stored = node_in(array).value;
  unpack(stored, stored.locate(index), element);
}

void get_only_element(const NodeRef& array, void* element) {
  const Stored& stored = node_in(array).value;
  if (stored.shape.size() != 1)
    fail("item() needs one element, but shape {} has {}", stored.shape, stored.shape.size());
  unpack(stored, stored.offset, element);
}

void set_element(const NodeRef& array, Index index, const void* element, Where where) {
  const Stored& stored = node_in(array).value;
  stored.storage->require_writable(where);
  pack(stored, stored.locate(index), element);
}

bool is_held_only_here(const Node& array) {
  return array.kind == Node::Kind::array && !array.is_shared() &&
         !array.value.storage->is_shared() && !array.value.storage->borrowed();
}

void require_lasting(const NodeRef& temporary, Where where) {
  if (is_held_only_here(node_in(temporary))) fail_at(where, "set_at: {}", lost_write);
}

void* first_element(const NodeRef& array) {
  const Stored& stored = node_in(array).value;
  return stored.shape.size() == 0
             ? nullptr
             : stored.storage->bytes() + stored.offset * size_of(stored.storage->type);
}

void* lend_first_element(const NodeRef& array) {
  node_in(array).value.storage->lend();
  return first_element(array);
}

std::vector<std::int64_t> strides_of(const NodeRef& array) {
  const Strides& strides = node_in(array).value.strides;
  return {strides.begin(), strides.end()};
}

bool is_packed(const NodeRef& array) {
  const Stored& stored = node_in(array).value;
  return are_packed(stored.shape, stored.strides);
}

Quantisation quantisation_of(const NodeRef& array) {
  return node_in(array).value.storage->memory.quantisation;
}

}  // namespace weft::detail
