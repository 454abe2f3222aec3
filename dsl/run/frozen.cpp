#include <weft/expr/movement.hpp>
#include <weft/graph/frozen.hpp>
#include "dsl/core/groups.hpp"
#include "dsl/graph/node.hpp"

#include <algorithm>
#include <new>

namespace weft::detail {
namespace {

NodeRef packed_as(Type type, const NodeRef& array, bool always_copies, Where where) {
  const NodeRef converted = bind_node(array, Family::array, type, where);
  return bind_node(contiguous_node(converted, always_copies), Family::array, type, where);
}

NodeRef frozen_leaf(const NodeRef& array, Where where) {
  NodeRef leaf = constant_node(array, where);
  leaf->label = "frozen";
  leaf->value.storage->read_only = true;
  return leaf;
}

/// Floats are made for only a few panels at a time, which stay in the cache.
void write_rows(const NodeRef& matrix, void* storage, Where where) {
  constexpr std::int64_t slab_elements = 1 << 16;
  const std::int64_t rows = matrix->shape[0], length = matrix->shape[1],
                     height = round_up(divide_up(slab_elements, length), panel_rows);
  for (std::int64_t top = 0; top < rows; top += height) {
    const NodeRef slab =
        packed_as(Type::f32, slice_node(matrix, 0, {top, top + height}), false, where);
    const auto* const values =
        reinterpret_cast<const float*>(slab->value.storage->bytes(Intent::read)) +
        slab->value.offset;
    for (std::int64_t row = 0; row < slab->shape[0]; row += panel_rows) {
      const std::int64_t count = std::min(panel_rows, slab->shape[0] - row);
      if (!write_panel(storage, top + row, count, values + row * length))
        fail_at(where,
                "frozen: integers can't hold a NaN or an infinity, and these values have one");
    }
  }
}

}  // namespace

NodeRef frozen_node(const NodeRef& array, Where where) {
  const Stored& given = node_in(array).value;
  const bool is_all_of_it =
      are_packed(given.shape, given.strides) &&
      bytes_for(array->type, given.shape.size()) == given.storage->byte_count();
  if (is_held_only_here(*array) && !given.storage->is_lent() && is_all_of_it)
    return frozen_leaf(array, where);
  return frozen_leaf(packed_as(array->type, array, true, where), where);
}

NodeRef grouped_node(const NodeRef& array, const FrozenOptions& options, Where where) {
  if (options.bits != 4 && options.bits != 8)
    fail_at(where, "frozen: the bits must be 8 or 4, not {}; with no options it keeps the type",
            options.bits);
  if (options.group < 1)
    fail_at(where, "frozen: a group needs at least 1 element, not {}", options.group);
  const Shape& shape = node_in(array).shape;
  if (shape.size() == 0) return frozen_leaf(packed_as(Type::f32, array, true, where), where);

  const std::int64_t last = shape.rank() > 0 ? shape[-1] : 1, group = std::min(options.group, last);
  // Composing sums over the whole input row, which is one row here if that changes no group.
  const bool joins_inputs = shape.input().size() > 1 && last % group == 0;
  const std::int64_t length = joins_inputs ? Shape({}, {}, shape.input()).size() : last,
                     rows = shape.size() / length;
  const Grouping layout{options.bits == 4 ? Type::g4 : Type::g8, length, group};
  const std::int64_t bytes = layout.panel_start(round_up(rows, panel_rows));
  const auto storage = make_ref<Storage>(layout.type, bytes * 8 / options.bits);
  write_rows(bind_node(reshape_node(array, {rows, length}), Family::array, array->type, where),
             new (storage->bytes()) Grouping(layout), where);
  const NodeRef floats = array_node({storage, shape, 0, packed_strides(shape)});
  floats->type = Type::f32;
  return frozen_leaf(floats, where);
}

}  // namespace weft::detail
