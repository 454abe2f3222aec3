#include <weft/array/array.hpp>
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/expr/random.hpp>
#include "dsl/core/rounding.hpp"
#include "dsl/ir/views.hpp"
#include "dsl/lower/rules/procedure.hpp"

#include <cmath>
#include <numbers>

namespace weft::detail {
namespace {

std::int64_t lanes_of(Type type) { return 128 / facts(type).bits; }

/// Adds a last axis: each 128 bits are cut into lanes from the lowest up, and a real takes the top
/// of its lane, as many bits as it holds exactly.
Value split_bits(Builder& builder, const Value& bits, Type type, std::int64_t lanes) {
  const int width = facts(type).bits;
  const Value source = unsqueezed(bits, -1);
  Loop loop(builder, with_extent(source.shape, source.shape.rank() - 1, lanes));
  Strides shifts(source.strides.size(), 0);
  shifts.back() = width;
  Term lane = loop.cast(loop.read(source) >> loop.cast(loop.index(shifts), Type::u4x32),
                        width > 32 ? Type::u64 : Type::u32);
  if (width < 32) lane = lane & (type == Type::boolean ? 1 : (1 << width) - 1);
  if (is_whole(type)) return loop.result(lane, type);
  const int kept = significand_bits(type);
  const Term top = loop.cast(lane >> (width - kept), width > 32 ? Type::i64 : Type::i32);
  return loop.result(loop.cast(top, compute_type(type)) * std::ldexp(1.0, -kept), type);
}

/// A list of uniform values, from the blocks of Threefry at counters 0, 1, 2…
Value uniform_list(Builder& builder, const Value& key, Type type, std::int64_t count) {
  const std::int64_t lanes = lanes_of(type), blocks = divide_up(count, lanes);
  Loop loop(builder, Shape{blocks});
  const Term bits =
      threefry4x32_crypto(loop.read(key, Type::u4x32), loop.cast(loop.index({1}), Type::u4x32));
  const Value values = split_bits(builder, loop.result(bits, Type::u4x32), type, lanes);
  return narrowed(*reshaped(values, Shape{blocks * lanes}), 0, 0, count);
}

/// By the transform of Box and Muller: two uniform values give a point, and its coordinates are two
/// normal ones.
Value normal_list(Builder& builder, const Value& key, Type type, std::int64_t count) {
  const Type real = compute_type(type);
  const std::int64_t points = divide_up(count, 2);
  const Value pairs = *reshaped(uniform_list(builder, key, real, 2 * points), Shape{points, 2});
  Loop loop(builder, pairs.shape);
  const Term radius = sqrt(-2 * log(1 - loop.read(narrowed(pairs, 1, 0, 1)))),
             angle = 2 * std::numbers::pi * loop.read(narrowed(pairs, 1, 1, 1)),
             quarter_turn = std::numbers::pi / 2 * loop.cast(loop.index({0, 1}), real);
  const Value coordinates = loop.result(radius * cos(angle - quarter_turn), type);
  return narrowed(*reshaped(coordinates, Shape{2 * points}), 0, 0, count);
}

struct Uniform {
  Type type;
  bool all_bits;

  Shape shape(Shapes bits) const {
    if (!all_bits) return bits[0];
    if (bits[0].rank() == 0) return {lanes_of(type)};
    const std::int64_t last = bits[0].axes().back().extent;
    return with_extent(bits[0], bits[0].rank() - 1,
                       last < 0 ? last : checked_product(last, lanes_of(type)));
  }

  Value lower(Builder& builder, Values bits) const {
    return *reshaped(split_bits(builder, bits[0], type, all_bits ? lanes_of(type) : 1),
                     shape(shapes_of(bits)));
  }
};

/// Its last operand is the key. One before that gives the shape.
struct Random {
  Type type;
  bool is_normal;
  Shape wanted;

  Shape shape(Shapes operands) const {
    const Shape& key = operands.back();
    if (key.rank() != 0) fail("a key is a scalar, but this one has shape {}", key);
    return operands.size() > 1 ? operands[0] : wanted;
  }

  Value lower(Builder& builder, Values operands) const {
    const Shape full = builder.resolve(shape(shapes_of(operands)));
    return *reshaped(
        (is_normal ? normal_list : uniform_list)(builder, operands.back(), type, full.size()),
        full);
  }
};

}  // namespace

NodeRef uniform_node(const NodeRef& bits, Type type, bool all_bits) {
  NodeRef node = make_procedure(all_bits ? "uniform" : "uniform1", type, {bits},
                                {.same_shape = !all_bits}, Uniform{type, all_bits});
  node->rounded = true;
  return node;
}

NodeRef random_node(Distribution distribution, Type type, const Shape& shape, const NodeRef& like,
                    const NodeRef& key) {
  const Random random{type, distribution == Distribution::normal, shape};
  const std::string_view name = random.is_normal ? "random_normal" : "random_uniform";
  NodeRef node = like ? make_procedure(name, type, {like, key}, {.same_shape = true}, random)
                      : make_procedure(name, type, {key}, {}, random);
  node->rounded = true;
  return node;
}

NodeRef noise_node(Distribution distribution, Type type, const Shape& shape, const NodeRef& like) {
  NodeRef node = random_node(distribution, type, shape, like, number_node(next_key()));
  node->is_noise = node->differs_by_slice = true;
  return node;
}

NodeRef split_key_node(const NodeRef& key, const NodeRef& n) {
  const auto hashed = [](const NodeRef& by, const NodeRef& counter) {
    return pointwise_node(op_of<ops::ThreefryCrypto>(), Type::u4x32, Type::u4x32, {by, counter});
  };
  // No random value has this counter, so no new key is made of the old one's values.
  constexpr uint4x32 apart{0, 0, 0, 1U << 31};
  return hashed(hashed(key, number_node(apart)), n);
}

void draw_for_each_slice(const NodeRef& random) { random->differs_by_slice = true; }

Node& noise_key_of(Node& noise) {
  NodeRef& key = noise.tensor().noise_key;
  if (key) return *key;
  const Number& first = noise.inputs.back()->number;
  NodeRef made = filled_array(Type::u4x32, {}, first);
  made->kind = Node::Kind::state;
  made->label = fmt::format("{}.key", noise.op_name);
  made->tensor().duty = Duty::noise_key;
  made->tensor().first_value = first;
  return *(key = std::move(made));
}

}  // namespace weft::detail
