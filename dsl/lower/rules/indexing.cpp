#include <weft/expr/indexing.hpp>
#include <weft/shape/extents.hpp>
#include "dsl/ir/views.hpp"
#include "dsl/lower/indexed.hpp"
#include "dsl/lower/rules/procedure.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

NodeRef selection_node(std::string_view name, const NodeRef& x, const NodeRef& indices,
                       Selection selection) {
  const Type type = node_in(x).type;
  return make_procedure(name, promote(type, type), {x, indices}, {}, std::move(selection));
}

/// Values have the extents of what the indices select, in any rows, or are a scalar.
void check_values(const Shape& values, const Shape& selected) {
  const auto fit = [](const Axis& a, const Axis& b) { return axes_fit(a, b); };
  if (values.rank() > 0 && !std::ranges::equal(values.axes(), selected.axes(), fit))
    fail("values of shape {} don't match the shape {} that the indices select", values, selected);
}

Value shaped_like(const Value& values, const Shape& shape) {
  check_values(values.shape, shape);
  return values.shape.rank() == 0 ? values : values.viewed(dimensions_of(shape, values.strides));
}

struct Scatter {
  AxisId axis;
  Type type;
  Scattering how;

  Selection selection() const { return {axis, how != Scattering::add_slices}; }

  Shape shape(Shapes operands) const {
    check_values(operands[2], selection().shape(operands));
    return operands[0];
  }

  Value lower(Builder& builder, Values operands) const {
    const int place = find_axis(operands[0].shape, axis);
    check_indices(builder, operands[1], operands[0].shape[place]);
    const bool adds = how != Scattering::set;
    const bool rounds_now = !adds && rounds_twice(compute_type(operands[2].type), type);
    const Value written = rounds_now ? builder.as(type, operands[2]) : operands[2];
    Value result = builder.copy_as(compute_type(type), operands[0]);
    const Indexed at = selection().arrange(result, operands[1]);
    write_indexed(builder, at, shaped_like(written, at.base.shape),
                  adds ? op_of<ops::Add>() : nullptr);
    return result;
  }
};

struct AxisIndex {
  AxisId axis;

  Shape shape(Shapes x) const {
    const int place = find_axis(x[0], axis);
    Dimensions dimensions = dimensions_of(x[0]);
    for (int i = 0; i < x[0].rank(); ++i)
      dimensions[i].axis = i == place ? x[0].axes()[i] : Axis{1};
    return shape_from(dimensions);
  }

  Value lower(Builder& builder, Values x) const {
    Strides weights(x[0].strides.size(), 0);
    weights[find_axis(x[0].shape, axis)] = 1;
    Loop loop(builder, shape(shapes_of(x)));
    return loop.result(loop.index(weights), Type::i64);
  }
};

/// An `axis_index` of features has extent 1 along them. Where a table's rows have those features,
/// they take the place of these axes. The operands are the indices, the features and the table.
class WithoutFeatures final : public Rule {
 public:
  explicit WithoutFeatures(const AxisId& axis) : axis_(axis) {}

  Shape result_shape(const Node& /*node*/, Shapes x) const override {
    const Shape &indices = x[0], &features = x[1], &table = x[2];
    const std::span<const Axis> row = table.axes().subspan(find_axis(table, axis_) + 1);
    const std::ptrdiff_t count = std::ssize(row);
    if (count >= features.rank() || features.rank() != indices.rank()) return indices;
    Dimensions dimensions = dimensions_of(indices);
    for (std::ptrdiff_t back = 1; back <= count; ++back) {
      const Dimension& own = dimensions.end()[-back];
      if (own.axis.extent != 1 || own.row == batch_row ||
          row.end()[-back].extent != features.axes().end()[-back].extent)
        return indices;
    }
    dimensions.resize(dimensions.size() - count);
    return shape_from(dimensions);
  }

  /// By its declared shape, so that extents which are bound later can't change its rank.
  Value lower(Lowering& /*lowering*/, const Node& node, Values x) const override {
    Dimensions dimensions = x[0].dimensions();
    dimensions.resize(node.shape.rank());
    return x[0].viewed(dimensions);
  }

  bool sign(Signature& signature) const override {
    signature.add(axis_);
    return true;
  }

 private:
  AxisId axis_;
};

/// The real operand of an `axis_index` that these indices are computed from.
NodeRef features_behind(const Node& indices) {
  // A short search, so that a chain of lookups isn't quadratic.
  constexpr std::size_t most_nodes = 256;
  std::vector<const Node*> found{&indices};
  for (std::size_t at = 0; at < found.size() && at < most_nodes; ++at) {
    const Node& node = *found[at];
    if (op_in<AxisIndex>(node) != nullptr && is_inexact(node.inputs[0]->type))
      return node.inputs[0];
    if (!is_whole(node.type)) continue;
    for (const NodeRef& operand : node.operands()) found.push_back(operand.get());
  }
  return {};
}

struct OneHot {
  std::int64_t classes;
  Type type;

  /// The indices, repeated along the new axis.
  Value spread(const Value& indices) const {
    if (classes < 1) fail("there must be at least 1 class, not {}", classes);
    Dimensions all = indices.dimensions();
    const bool starts_row = all.empty() || all.back().row == batch_row;
    all.push_back({{classes}, starts_row ? output_row : all.back().row, 0});
    return indices.viewed(all);
  }

  Shape shape(Shapes indices) const { return spread(Value::hollow(indices[0])).shape; }

  Value lower(Builder& builder, Values indices) const {
    const Value each = spread(indices[0]);
    check_indices(builder, indices[0], classes);
    Strides along_classes(each.strides.size(), 0);
    along_classes.back() = 1;
    Loop loop(builder, each.shape);
    const Term is_hot = loop.index(along_classes) == loop.read(each, Type::i64);
    return loop.result(loop.cast(is_hot, compute_type(type)), compute_type(type));
  }
};

}  // namespace

NodeRef take_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  const NodeRef features = features_behind(node_in(indices));
  return selection_node(
      "take", x,
      features ? make_op("positions", indices->type, std::make_shared<WithoutFeatures>(axis),
                         {indices, features, x})
               : indices,
      {axis, false});
}

NodeRef gather_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices) {
  return selection_node("gather", x, indices, {axis, true});
}

NodeRef scatter_node(const NodeRef& x, const AxisId& axis, const NodeRef& indices,
                     const NodeRef& values, Scattering how) {
  static constexpr std::string_view names[] = {"scatter", "scatter_add", "index_add"};
  const Type type = promote(node_in(x).type, x->type);
  if (node_in(values).kind == Node::Kind::number) check_constant(values->number, type);
  return make_procedure(names[static_cast<int>(how)], type, {x, indices, values},
                        {.same_shape = true}, Scatter{axis, type, how});
}

NodeRef one_hot_node(const NodeRef& indices, std::int64_t classes, Type type) {
  return make_procedure("one_hot", type, {indices}, {}, OneHot{classes, type});
}

NodeRef axis_index_node(const NodeRef& x, const AxisId& axis) {
  return make_procedure("axis_index", Type::i64, {x}, {}, AxisIndex{axis});
}

}  // namespace weft::detail
