// Ops that move elements and compute nothing. On arrays they are views wherever strides allow.
// An axis stays in its row, and `permute` keeps the number of axes in each row.
#pragma once
#include <weft/expr/expression.hpp>
#include <weft/expr/specs.hpp>
#include <weft/shape/axes.hpp>

#include <cstdint>
#include <limits>
#include <source_location>
#include <utility>
#include <vector>

namespace weft {

/// `{begin, end, step}`, as a slice in Python: negative ends count from the back, and are clamped.
struct Range {
  static constexpr std::int64_t open = std::numeric_limits<std::int64_t>::min();
  std::int64_t begin = open, end = open, step = 1;
};

/// `size` points, `dilation` apart, at every `step`-th index.
struct Window {
  std::int64_t size = 1, step = 1, dilation = 1;
};

/// Tells `pad` to mirror the elements around each end, which isn't itself repeated.
struct Reflect {};

namespace detail {

NodeRef reshape_node(const NodeRef& x, const Shape& shape);
NodeRef flatten_node(const NodeRef& x, const AxisId& first, const AxisId& last);
NodeRef permute_node(const NodeRef& x, const Axes& order);
NodeRef expand_node(const NodeRef& x, const Shape& shape);
NodeRef slice_node(const NodeRef& x, const AxisId& axis, const Range& range);
NodeRef select_node(const NodeRef& x, const AxisId& axis, std::int64_t index);
NodeRef unsqueeze_node(const NodeRef& x, int position);
NodeRef as_batch_node(const NodeRef& x, int count);
NodeRef as_matrix_node(const NodeRef& x, int inputs);
NodeRef flip_node(const NodeRef& x, const Axes& axes);
NodeRef unfold_node(const NodeRef& x, const AxisId& axis, const Window& window);
NodeRef contiguous_node(const NodeRef& x, bool always_copies);
NodeRef fold_node(const NodeRef& x, const AxisId& axis, std::int64_t extent, const Window& window);
NodeRef pad_node(const NodeRef& x, const AxisId& axis, std::int64_t before, std::int64_t after,
                 const Number& value);
NodeRef reflection_node(const NodeRef& x, const AxisId& axis, std::int64_t before,
                        std::int64_t after);
/// With no axis, all the elements move as one line.
NodeRef roll_node(const NodeRef& x, std::int64_t shift, const AxisId* axis);
NodeRef stack_node(const std::vector<NodeRef>& parts, int position);
NodeRef join_node(const std::vector<NodeRef>& parts, const AxisId& axis);

template <class X>
NodeRef bound_node(const X& x, Where where) {
  return bind_node(consumed(x), X::Tree::family, X::Tree::type, where);
}

/// Empties `x`. A view of a temporary is then all that holds its memory, and a write can tell.
template <class X>
NodeRef viewed_node(X& x, Where where) {
  return bound_node(X(std::move(x)), where);
}

template <class X>
BoundAs<X> moved(const NodeRef& node, Where where) {
  return BoundAs<X>(Wrap{bind_node(node, X::Tree::family, X::Tree::type, where)});
}

template <class X>
std::vector<NodeRef> bound_nodes(const std::vector<X>& parts, Where where) {
  std::vector<NodeRef> nodes;
  nodes.reserve(parts.size());
  for (const X& part : parts) nodes.push_back(bound_node(part, where));
  return nodes;
}

/// An item of a braced list whose expressions have one element type and family, in any C++ types.
template <Type Tag, Family Kind>
struct ListedPart : Handle {
  using Tree = Leaf<Tag, Kind>;
  template <Shaped X>
    requires(X::Tree::type == Tag && X::Tree::family == Kind)
  ListedPart(const X& x) : Handle(Wrap{consumed(x)}) {}
};

template <class Later, class Part>
std::vector<Part> as_vector(std::initializer_list<Part> parts) {
  return parts;
}

}  // namespace detail

/// Swaps the input and output rows.
template <Shaped X>
auto transpose(X x, std::source_location where = std::source_location::current()) {
  using namespace detail;
  using Check = MeetingCheck<Meeting::transpose, typename X::Tree>;
  using Result = std::conditional_t<TensorLike<X>, Tensor<ValueOf<X>, Check::layout>,
                                    Array<ValueOf<X>, Check::layout>>;
  const NodeRef node = meeting_node(Meeting::transpose, X::Tree::type, {viewed_node(x, where)});
  return Result(Wrap{bind_node(node, X::Tree::family, X::Tree::type, where)});
}

/// The same elements in the same order. One axis may be a name, and takes what is left.
template <Shaped X>
auto reshape(X x, const Shape& shape,
             std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::reshape_node(detail::viewed_node(x, where), shape), where);
}

/// Joins a run of axes into one.
template <Shaped X>
auto flatten(X x, const AxisId& first = 0, const AxisId& last = -1,
             std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::flatten_node(detail::viewed_node(x, where), first, last), where);
}

/// Axis i of the result is `order[i]` of `x`.
template <Shaped X>
auto permute(X x, const Axes& order, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::permute_node(detail::viewed_node(x, where), order), where);
}

/// Broadcasts to a shape.
template <Shaped X>
auto expand(X x, const Shape& shape, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::expand_node(detail::viewed_node(x, where), shape), where);
}

template <Shaped X>
auto slice(X x, const AxisId& axis, const Range& range,
           std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::slice_node(detail::viewed_node(x, where), axis, range), where);
}

/// One index of an axis, which goes away. -1 is the last.
template <Shaped X>
auto select(X x, const AxisId& axis, std::int64_t index,
            std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::select_node(detail::viewed_node(x, where), axis, index), where);
}

/// Adds an axis of extent 1, which is axis `position` of the result.
template <Shaped X>
auto unsqueeze(X x, int position, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::unsqueeze_node(detail::viewed_node(x, where), position), where);
}

/// Moves the first `count` output axes to the end of the batch row, as data from a file needs.
template <Shaped X>
auto as_batch(X x, int count = 1, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::as_batch_node(detail::viewed_node(x, where), count), where);
}

/// Moves the last `inputs` output axes to the input row, so that a weight from a file composes.
template <Shaped X>
auto as_matrix(X x, int inputs = 1, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::as_matrix_node(detail::viewed_node(x, where), inputs), where);
}

template <Shaped X>
auto flip(X x, const Axes& axes, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::flip_node(detail::viewed_node(x, where), axes), where);
}

/// The axis counts windows, and a new one after it counts each window's points.
template <Shaped X>
auto unfold(X x, const AxisId& axis, const Window& window,
            std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::unfold_node(detail::viewed_node(x, where), axis, window), where);
}

/// Sums what `unfold` spread over `axis` and the next back into one axis of this extent.
template <Shaped X>
auto fold(const X& x, const AxisId& axis, std::int64_t extent, const Window& window,
          std::source_location where = std::source_location::current()) {
  using namespace detail;
  NodeRef sums = fold_node(bound_node(x, where), axis, extent, window);
  constexpr Type type = X::Tree::type;
  if constexpr (is_whole(type)) {
    return opaque<total_type(type, false), X::Tree::family, Layout{}, Total::widened>(
        std::move(sums));
  } else {
    return moved<X>(sums, where);
  }
}

/// Packed and row-major; a copy only if `x` is not.
template <Shaped X>
auto contiguous(X x, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::contiguous_node(detail::viewed_node(x, where), false), where);
}

template <Shaped X>
auto copy(const X& x, std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::contiguous_node(detail::bound_node(x, where), true), where);
}

template <Shaped X>
auto pad(const X& x, const AxisId& axis, std::int64_t before, std::int64_t after,
         const detail::Number& value = {},
         std::source_location where = std::source_location::current()) {
  return detail::moved<X>(
      detail::pad_node(detail::bound_node(x, where), axis, before, after, value), where);
}
template <Shaped X, std::same_as<Reflect> How>
auto pad(const X& x, const AxisId& axis, std::int64_t before, std::int64_t after, How /*how*/,
         std::source_location where = std::source_location::current()) {
  return detail::moved<X>(
      detail::reflection_node(detail::bound_node(x, where), axis, before, after), where);
}

/// Moves each element `shift` places on, and those that pass the end to the start.
template <Shaped X>
auto roll(const X& x, std::int64_t shift, const AxisId& axis,
          std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::roll_node(detail::bound_node(x, where), shift, &axis), where);
}
/// The same, with all the elements in memory order.
template <Shaped X>
auto roll(const X& x, std::int64_t shift,
          std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::roll_node(detail::bound_node(x, where), shift, nullptr), where);
}

/// Lays parts of one shape along a new axis, which is axis `position` of the result.
template <Shaped X>
auto stack(const std::vector<X>& parts, int position = 0,
           std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::stack_node(detail::bound_nodes(parts, where), position), where);
}
template <Shaped X>
auto stack(std::initializer_list<X> parts, int position = 0,
           std::source_location where = std::source_location::current()) {
  return stack(std::vector<X>(parts), position, where);
}

/// Lays any number of parts end to end along an axis.
template <Shaped X>
auto join(const std::vector<X>& parts, const AxisId& axis = 0,
          std::source_location where = std::source_location::current()) {
  return detail::moved<X>(detail::join_node(detail::bound_nodes(parts, where), axis), where);
}
template <Shaped X>
auto join(std::initializer_list<X> parts, const AxisId& axis = 0,
          std::source_location where = std::source_location::current()) {
  return join(std::vector<X>(parts), axis, where);
}

// Nothing can be deduced from a list such as `{-t, t}`, so each element type has its own overloads.
// `Later` keeps them from being compiled until they are called.
#define WEFT_DETAIL_LIST(function, Place, tag, kind)                                            \
  template <class Later = void>                                                                 \
  auto function(                                                                                \
      std::initializer_list<detail::ListedPart<detail::Type::tag, detail::Family::kind>> parts, \
      const Place& place = 0, std::source_location where = std::source_location::current()) {   \
    return function(detail::as_vector<Later>(parts), place, where);                             \
  }
#define WEFT_DETAIL_LISTS(tag)               \
  WEFT_DETAIL_LIST(stack, int, tag, array)   \
  WEFT_DETAIL_LIST(stack, int, tag, tensor)  \
  WEFT_DETAIL_LIST(join, AxisId, tag, array) \
  WEFT_DETAIL_LIST(join, AxisId, tag, tensor)
// clang-format off
WEFT_DETAIL_LISTS(boolean) WEFT_DETAIL_LISTS(u4) WEFT_DETAIL_LISTS(i4) WEFT_DETAIL_LISTS(u8)
WEFT_DETAIL_LISTS(i8) WEFT_DETAIL_LISTS(u16) WEFT_DETAIL_LISTS(i16) WEFT_DETAIL_LISTS(u32)
WEFT_DETAIL_LISTS(i32) WEFT_DETAIL_LISTS(u64) WEFT_DETAIL_LISTS(i64) WEFT_DETAIL_LISTS(qu8)
WEFT_DETAIL_LISTS(qi8) WEFT_DETAIL_LISTS(f8e4m3) WEFT_DETAIL_LISTS(f8e5m2) WEFT_DETAIL_LISTS(f16)
WEFT_DETAIL_LISTS(bf16) WEFT_DETAIL_LISTS(f32) WEFT_DETAIL_LISTS(f64) WEFT_DETAIL_LISTS(c16)
WEFT_DETAIL_LISTS(c32) WEFT_DETAIL_LISTS(c64) WEFT_DETAIL_LISTS(u4x32)
// clang-format on
#undef WEFT_DETAIL_LISTS
#undef WEFT_DETAIL_LIST

}  // namespace weft
