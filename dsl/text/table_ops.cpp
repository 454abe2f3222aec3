// The functions that the op table and the list of element types give a program.
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/ops/table.hpp>
#include <weft/run/routine.hpp>
#include "dsl/lower/rules/procedure.hpp"
#include "dsl/lower/rules/totals.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/source.hpp"

#include <boost/hana/unpack.hpp>

#include <cmath>

namespace weft::detail::text {
namespace {

NodeRef apply_row(const Op& op, const Call& call) {
  constexpr std::size_t places[] = {0, 1, 2};
  auto [nodes, type] =
      call.meet(std::span(places).first(op.arity).subspan(op.selects ? 1 : 0), op.domain);
  if (op.selects) nodes.insert(nodes.begin(), call.unbound(0, Type::none));
  if ((domain_of(type) & op.domain) == 0) {
    fail("{} isn't defined on {}{}", op.name, facts(type).name,
         (op.domain & on::ordered) == on::integers ? "; convert with i32(...) or i64(...)" : "");
  }
  const Type result = op.gives_real ? real_part(type) : type;
  if (op.arity == 1) return pointwise_node(&op, type, result, {nodes[0]});
  if (op.arity == 2) return pointwise_node(&op, type, result, {nodes[0], nodes[1]});
  return pointwise_node(&op, type, result, {nodes[0], nodes[1], nodes[2]});
}

/// Throws on an f32 that is about to become an integer, if it is too large to have kept its last
/// digits. One past the integer's range saturates.
struct WithAllDigits {
  Type integer;

  Value lower(Builder& builder, Values operands) const {
    Loop loop(builder, operands[0].shape);
    const Term size = abs(loop.read(operands[0]));
    const bool is_signed = facts(integer).category == Category::integer;
    const double end = std::ldexp(1.0, facts(integer).bits - (is_signed ? 1 : 0));
    loop.check(
        size > most_exact_float_count && size < end, 1,
        [name = facts(integer).name](std::int64_t /*failed*/) {
          fail(
              "an f32 past 2 ** 24 may have lost digits, so it can't become {0}; write its numbers "
              "inside {0}(...) or f64(...)",
              name);
        });
    return builder.copy_as(Type::f32, operands[0]);
  }
};

NodeRef with_all_digits(const NodeRef& x, Type integer) {
  return make_procedure("cast", Type::f32, {x}, {.same_shape = true}, WithAllDigits{integer});
}

/// A literal is read in the new type, so that none of its digits is lost on the way.
NodeRef convert_to(Type type, const Call& call) {
  const Literal* literal = call.operands[0].literal;
  const bool holds = literal != nullptr && call.literal_type(*literal, type) == type;
  NodeRef node = call.unbound(0, holds ? type : Type::f64);
  if (holds) return node;
  const bool needs_digits = node->type == Type::f32 && is_whole(type) && facts(type).bits >= 32;
  return cast_node(needs_digits ? with_all_digits(node, type) : node, type);
}

Operand explain_tensor(const Call& call) {
  const NodeRef tensor = call.tensor(0);
  const Routine routine = compile(Code(Wrap{forward_step(tensor, {})}));

  return weft::explain(routine);
}

}  // namespace

void add_table_ops(Callables& all) {
  constexpr std::string_view parameters[] = {"", "x", "a, b", "a, b, c"};
  for (const Op& op : builtin_ops) {
    const auto arity = static_cast<std::size_t>(op.arity);
    all[op.name] = {parameters[arity], arity, arity,
                    [&op](const Call& call) { return apply_row(op, call); }};
  }
  // Their names in C++.
  all["maximum"] = all[ops::Max::name];
  all["minimum"] = all[ops::Min::name];

  for (std::size_t index = 0; index < type_count; ++index) {
    const auto type = static_cast<Type>(index);
    if (is_quantised(type)) continue;
    all[facts(type).name] = {"x", 1, 1,
                             [type](const Call& call) { return convert_to(type, call); }};
  }

  all["explain"] = {"x", 1, 1, explain_tensor};
  all["shape"] = {"x", 1, 1, [](const Call& call) { return to_string(call.tensor(0)->shape); }};
  all["type"] = {"x", 1, 1,
                 [](const Call& call) { return std::string(facts(call.tensor(0)->type).name); }};
}

}  // namespace weft::detail::text
