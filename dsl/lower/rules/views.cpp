// The ops that only change how a value's elements are reached.
#include "dsl/ir/views.hpp"
#include <weft/expr/movement.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/lower/rules/procedure.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

namespace weft::detail {
namespace {

template <class View>
NodeRef view_node(std::string_view name, const NodeRef& x, View view, bool same_shape = false) {
  NodeRef node = make_procedure(name, node_in(x).type, {x}, {true, same_shape}, std::move(view));
  node->rounded = true;
  return node;
}

/// A product of extents: a number, times those that are bound later.
struct Volume {
  explicit Volume(std::span<const Axis> axes) {
    for (const Axis& axis : axes) {
      if (axis.extent >= 0) number *= axis.extent;
      if (axis.extent < 0) names.push_back(axis.name);
    }
    std::ranges::sort(names);
  }

  Axis divided_by(std::int64_t divisor) const {
    if (names.empty() || number == 0) return {number / divisor};
    return {.extent = Axis::dynamic,
            .name = names.size() == 1 && number == divisor ? names[0] : ""};
  }

  bool operator==(const Volume&) const = default;

  std::int64_t number = 1;
  std::vector<std::string_view> names;
};

/// Each run-time length, with its capacity and the volume of the axes after it.
auto places_of_lengths(const Shape& shape) {
  std::vector<std::tuple<std::string_view, std::int64_t, Volume>> places;
  for (int at = 0; at < shape.rank(); ++at) {
    if (const Axis& axis = shape.axes()[at]; axis.has_length())
      places.emplace_back(axis.name, axis.extent, shape.axes().subspan(at + 1));
  }
  return places;
}

void check_reshape(const Shape& from, const Shape& to) {
  if (places_of_lengths(from) != places_of_lengths(to))
    fail("shape {} can't become {}: a run-time length keeps its axis and its place", from, to);
  const Volume held(from.axes()), wanted(to.axes());
  if (held.names != wanted.names || held.number == wanted.number ||
      std::ranges::count(held.names, "") > 0)
    return;
  const std::string times =
      fmt::format("{}{}", held.names.empty() ? "" : "×", fmt::join(held.names, "×"));
  fail("shape {} has {}{} elements, but shape {} has {}{}", from, held.number, times, to,
       wanted.number, times);
}

Value reshape(Builder& builder, const Value& x, const Shape& shape) {
  const std::optional<Value> same_buffer = reshaped(x, shape);
  return same_buffer ? *same_buffer : *reshaped(builder.copy_as(x.type, x), shape);
}

struct Reshape {
  Shape wanted;

  /// A lone axis that has no number takes what the others leave; several are all looked up by name.
  Shape shape(Shapes x) const {
    const Volume held(x[0].axes()), given(wanted.axes());
    Dimensions dimensions = dimensions_of(wanted);
    for (Dimension& dimension : dimensions) {
      if (dimension.axis.extent >= 0 || given.names.size() > 1) continue;
      if (given.number == 0 || (held.names.empty() && held.number % given.number != 0))
        fail("the elements of shape {} don't fill shape {}", x[0], wanted);
      const Axis left = held.divided_by(given.number);
      dimension.axis = {left.extent, dimension.axis.label, left.name};
    }
    Shape result = shape_from(dimensions);
    check_reshape(x[0], result);
    return result;
  }

  Value lower(Builder& builder, Values x) const {
    const Shape result = builder.resolve(shape(shapes_of(x)));
    check_reshape(x[0].shape, result);
    return reshape(builder, x[0], result);
  }
};

struct Flatten {
  AxisId first, last;

  Shape shape(Shapes x) const {
    if (x[0].rank() == 0) return {1};
    const int begin = find_axis(x[0], first), end = find_axis(x[0], last) + 1;
    if (begin >= end) fail("axis {} of shape {} comes after axis {}", begin, x[0], end - 1);
    Dimensions dimensions = dimensions_of(x[0]);
    const std::span<const Axis> parts = x[0].axes().subspan(begin, end - begin);
    const Dimension joined{
        parts.size() == 1 && parts[0].has_length() ? parts[0] : Volume(parts).divided_by(1),
        dimensions[begin].row == dimensions[end - 1].row ? dimensions[begin].row : output_row};
    dimensions.insert(dimensions.erase(dimensions.begin() + begin, dimensions.begin() + end),
                      joined);
    Shape result = shape_from(dimensions);
    check_reshape(x[0], result);
    return result;
  }

  Value lower(Builder& builder, Values x) const {
    return reshape(builder, x[0], shape(shapes_of(x)));
  }
};

struct Permute {
  Axes order;

  Value view(const Value& x) const {
    const std::vector<int> places = find_axes(x.shape, order);
    const Dimensions before = x.dimensions();
    if (places.size() != before.size())
      fail("shape {} has {} axes, but the order has {}", x.shape, before.size(), places.size());
    Dimensions after;
    for (const int place : places)
      after.push_back({before[place].axis, before[after.size()].row, before[place].stride});
    return x.viewed(after);
  }
};

struct Expand {
  Shape wanted;

  Shape shape(Shapes x) const {
    for (int row = 0; row < row_count; ++row) {
      const std::span<const Axis> from = row_of(x[0], row), to = row_of(wanted, row);
      const auto fits = [](const Axis& a, const Axis& b) { return axes_fit(a, b, a.extent == 1); };
      if (from.size() > to.size() || !std::ranges::equal(from, to.last(from.size()), fits))
        fail("shape {} doesn't broadcast to {}", x[0], wanted);
    }
    return wanted;
  }

  Value lower(Builder& builder, Values x) const {
    const Shape full = Expand{builder.resolve(wanted)}.shape(shapes_of(x));
    return x[0].viewed(dimensions_of(full, x[0].access(full).strides));
  }
};

struct Slice {
  AxisId axis;
  Range range;

  Value view(const Value& x) const { return sliced(x, find_axis(x.shape, axis), range); }
};

struct Select {
  AxisId axis;
  std::int64_t index;

  Value view(const Value& x) const { return selected(x, find_axis(x.shape, axis), index); }
};

struct Unsqueeze {
  int position;

  Value view(const Value& x) const { return unsqueezed(x, position); }
};

struct AsBatch {
  int count;

  Value view(const Value& x) const {
    const std::ptrdiff_t first = std::ssize(x.shape.batch()),
                         outputs = std::ssize(x.shape.output());
    if (count < 0 || count > outputs)
      fail("shape {} has {} output axes, so {} can't move", x.shape, outputs, count);
    Dimensions dimensions = x.dimensions();
    for (int i = 0; i < count; ++i) dimensions[first + i].row = batch_row;
    return x.viewed(dimensions);
  }
};

struct AsMatrix {
  int inputs;

  Value view(const Value& x) const {
    const std::ptrdiff_t outputs = std::ssize(x.shape.output()),
                         end = std::ssize(x.shape.batch()) + outputs;
    if (inputs < 0 || inputs > outputs)
      fail("shape {} has {} output axes, so {} can't move", x.shape, outputs, inputs);
    Dimensions dimensions = x.dimensions();
    for (int back = 1; back <= inputs; ++back) dimensions[end - back].row = input_row;
    return x.viewed(dimensions);
  }
};

struct Flip {
  Axes axes;

  Value view(Value x) const {
    for (const int axis : find_axes(x.shape, axes)) x = sliced(x, axis, {.step = -1});
    return x;
  }
};

struct Unfold {
  AxisId axis;
  Window window;

  Value view(const Value& x) const { return unfolded(x, find_axis(x.shape, axis), window); }
};

struct Contiguous {
  bool always_copies;

  Value lower(Builder& builder, Values x) const {
    const bool serves = !always_copies && are_packed(x[0].shape, x[0].strides);
    return serves ? x[0] : builder.copy_as(x[0].type, x[0]);
  }
};

}  // namespace

NodeRef reshape_node(const NodeRef& x, const Shape& shape) {
  return view_node("reshape", x, Reshape{shape});
}

NodeRef flatten_node(const NodeRef& x, const AxisId& first, const AxisId& last) {
  return view_node("flatten", x, Flatten{first, last});
}

NodeRef permute_node(const NodeRef& x, const Axes& order) {
  return view_node("permute", x, Permute{order});
}

NodeRef expand_node(const NodeRef& x, const Shape& shape) {
  return view_node("expand", x, Expand{shape});
}

NodeRef slice_node(const NodeRef& x, const AxisId& axis, const Range& range) {
  return view_node("slice", x, Slice{axis, range});
}

NodeRef select_node(const NodeRef& x, const AxisId& axis, std::int64_t index) {
  return view_node("select", x, Select{axis, index});
}

NodeRef unsqueeze_node(const NodeRef& x, int position) {
  return view_node("unsqueeze", x, Unsqueeze{position});
}

NodeRef as_batch_node(const NodeRef& x, int count) {
  return view_node("as_batch", x, AsBatch{count});
}

NodeRef as_matrix_node(const NodeRef& x, int inputs) {
  return view_node("as_matrix", x, AsMatrix{inputs});
}

NodeRef flip_node(const NodeRef& x, const Axes& axes) {
  return view_node("flip", x, Flip{axes}, true);
}

NodeRef unfold_node(const NodeRef& x, const AxisId& axis, const Window& window) {
  return view_node("unfold", x, Unfold{axis, window});
}

NodeRef contiguous_node(const NodeRef& x, bool always_copies) {
  return view_node(always_copies ? "copy" : "contiguous", x, Contiguous{always_copies}, true);
}

}  // namespace weft::detail
