// The ops that only change how a value's elements are reached.
#include "dsl/ir/views.hpp"
#include <weft/expr/movement.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/lower/rules/procedure.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

template <class View>
NodeRef view_node(std::string_view name, const NodeRef& x, View view, bool same_shape = false) {
  NodeRef node = make_procedure(name, node_in(x).type, {x}, {true, same_shape}, std::move(view));
  node->rounded = true;
  return node;
}

Value reshape(Builder& builder, const Value& x, const Shape& shape) {
  if (has_lengths(x.shape) || has_lengths(shape))
    fail("shape {} can't become {}: a run-time length keeps its axis; use rearrange", x.shape,
         shape);
  if (shape.size() != x.shape.size()) {
    fail("shape {} has {} elements, but shape {} has {}", x.shape, x.shape.size(), shape,
         shape.size());
  }
  const std::optional<Value> same_buffer = reshaped(x, shape);
  return same_buffer ? *same_buffer : *reshaped(builder.copy_as(x.type, x), shape);
}

/// A lone axis that has no number takes what the others leave; several are all looked up by name.
Shape fill_in(Builder& builder, const Shape& shape, const Shape& source) {
  const auto is_open = [](const Axis& axis) { return axis.extent < 0; };
  if (std::ranges::count_if(shape.axes(), is_open) != 1) return builder.resolve(shape);
  const auto open =
      static_cast<int>(std::ranges::find_if(shape.axes(), is_open) - shape.axes().begin());
  const std::int64_t others = with_extent(shape, open, 1).size();
  if (others == 0 || source.size() % others != 0)
    fail("the {} elements of shape {} don't fill shape {}", source.size(), source, shape);
  return with_extent(shape, open, source.size() / others);
}

struct Reshape {
  Shape wanted;

  Value lower(Builder& builder, Values x) const {
    return reshape(builder, x[0], fill_in(builder, wanted, x[0].shape));
  }
};

struct Flatten {
  AxisId first, last;

  Value lower(Builder& builder, Values x) const {
    const Value& value = x[0];
    if (value.shape.rank() == 0) return unsqueezed(value, 0);
    const int begin = find_axis(value.shape, first), end = find_axis(value.shape, last) + 1;
    if (begin >= end) fail("axis {} of shape {} comes after axis {}", begin, value.shape, end - 1);
    Dimensions dimensions = value.dimensions();
    Dimension joined{
        {1}, dimensions[begin].row == dimensions[end - 1].row ? dimensions[begin].row : output_row};
    for (int axis = begin; axis < end; ++axis) joined.axis.extent *= dimensions[axis].axis.extent;
    dimensions.insert(dimensions.erase(dimensions.begin() + begin, dimensions.begin() + end),
                      joined);
    return reshape(builder, value, shape_from(dimensions));
  }
};

struct Permute {
  Axes order;

  Value lower(Builder& /*builder*/, Values x) const {
    const std::vector<int> places = find_axes(x[0].shape, order);
    const Dimensions before = x[0].dimensions();
    if (places.size() != before.size())
      fail("shape {} has {} axes, but the order has {}", x[0].shape, before.size(), places.size());
    Dimensions after;
    for (const int place : places)
      after.push_back({before[place].axis, before[after.size()].row, before[place].stride});
    return x[0].viewed(after);
  }
};

struct Expand {
  Shape wanted;

  Value lower(Builder& builder, Values x) const {
    const Shape full = builder.resolve(wanted);
    for (int row = 0; row < row_count; ++row) {
      const std::span<const Axis> from = row_of(x[0].shape, row), to = row_of(full, row);
      const auto fits = [](const Axis& a, const Axis& b) { return axes_fit(a, b, a.extent == 1); };
      if (from.size() > to.size() || !std::ranges::equal(from, to.last(from.size()), fits))
        fail("shape {} doesn't broadcast to {}", x[0].shape, full);
    }
    return x[0].viewed(dimensions_of(full, x[0].access(full).strides));
  }
};

struct Slice {
  AxisId axis;
  Range range;

  Value lower(Builder& /*builder*/, Values x) const {
    return sliced(x[0], find_axis(x[0].shape, axis), range);
  }
};

struct Select {
  AxisId axis;
  std::int64_t index;

  Value lower(Builder& /*builder*/, Values x) const {
    return selected(x[0], find_axis(x[0].shape, axis), index);
  }
};

struct Unsqueeze {
  int position;

  Value lower(Builder& /*builder*/, Values x) const { return unsqueezed(x[0], position); }
};

struct AsBatch {
  int count;

  Value lower(Builder& /*builder*/, Values x) const {
    const Shape& shape = x[0].shape;
    const std::ptrdiff_t first = std::ssize(shape.batch()), outputs = std::ssize(shape.output());
    if (count < 0 || count > outputs)
      fail("shape {} has {} output axes, so {} can't move", shape, outputs, count);
    Dimensions dimensions = x[0].dimensions();
    for (int i = 0; i < count; ++i) dimensions[first + i].row = batch_row;
    return x[0].viewed(dimensions);
  }
};

struct Flip {
  Axes axes;

  Value lower(Builder& /*builder*/, Values x) const {
    Value value = x[0];
    for (const int axis : find_axes(value.shape, axes)) value = sliced(value, axis, {.step = -1});
    return value;
  }
};

struct Unfold {
  AxisId axis;
  Window window;

  Value lower(Builder& /*builder*/, Values x) const {
    return unfolded(x[0], find_axis(x[0].shape, axis), window);
  }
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
