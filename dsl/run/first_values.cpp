// A leaf's value, which for a parameter is drawn when it is first needed.
#include <weft/expr/pointwise.hpp>
#include <weft/expr/random.hpp>
#include "dsl/run/results.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

double fan_in(const Shape& shape) {
  const std::span<const Axis> axes =
      shape.input().empty() && shape.rank() > 0 ? shape.axes().last(1) : shape.input();
  double count = 1;
  for (const Axis& axis : axes) count *= static_cast<double>(axis.extent);
  return std::max(count, 1.0);
}

/// The bound of uniform values, or the deviation of normal ones.
double scale_of(const Init& init, const Shape& shape) {
  const double in = fan_in(shape), size = std::max(static_cast<double>(shape.size()), 1.0);
  if (init.kind != Init::Kind::xavier)
    return init.kind == Init::Kind::fan_in ? init.scale / std::sqrt(in) : init.scale;
  // With no input row, it is laid out as in PyTorch: outputs, inputs, and then any window.
  const bool is_plain = shape.input().empty() && shape.rank() >= 2 && shape.size() > 0;
  const double fans =
      is_plain ? size / static_cast<double>(shape[0]) + size / static_cast<double>(shape[1])
               : in + size / in;
  return init.scale * std::sqrt(6 / fans);
}

Stored draw(Node& param) {
  const Init init = param.tensor().init;
  if (init.kind == Init::Kind::constant)
    return filled_array(param.type, param.shape, init.scale)->value;
  const Type real = compute_type(real_part(param.type));
  const auto combine = [](const Op* op, Type type, const NodeRef& a, const NodeRef& b) {
    return pointwise_node(op, type, type, {a, b});
  };
  const auto part = [&](std::uint32_t stream) {
    uint4x32 key = param.tensor().key;
    key.words[3] += stream;
    const bool normal = init.kind == Init::Kind::normal;
    NodeRef values = random_node(normal ? Distribution::normal : Distribution::uniform, real,
                                 param.shape, {}, number_node(key));
    if (!normal) values = combine(op_of<ops::Sub>(), real, values, number_node(0.5));
    const double scale = scale_of(init, param.shape);
    return combine(op_of<ops::Mul>(), real, values, number_node(normal ? scale : 2 * scale));
  };
  NodeRef values = part(0);
  if (is_complex(param.type)) {
    const NodeRef imaginary =
        combine(op_of<ops::Mul>(), param.type, part(1), number_node(std::complex<double>(0, 1)));
    values = combine(op_of<ops::Add>(), param.type, values, imaginary);
  }
  return bind_node(values, Family::array, param.type, param.where)->value;
}

}  // namespace

Stored& leaf_value(Node& leaf) {
  if (!leaf.value.storage && leaf.is_param_or_state()) leaf.value = draw(leaf);
  if (!leaf.value.storage) fail_unset(leaf);
  return leaf.value;
}

}  // namespace weft::detail
