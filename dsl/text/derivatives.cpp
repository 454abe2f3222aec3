// A program's derivatives.
#include <weft/graph/derivatives.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/source.hpp"

namespace weft::detail::text {
namespace {

struct Relation {
  NodeRef y, x;
};

Relation relation_in(const Call& call, unsigned domain = on::inexact) {
  if (call.operands[1].kind != Operand::Kind::tensor || call.operands[1].text.empty()) {
    fail_in(call.operands[1].place, "a gradient is with respect to a variable; name this first");
  }
  Relation relation{call.tensor(0), call.tensor(1)};
  for (const std::size_t i : {1, 0}) {
    const Type type = (i == 0 ? relation.y : relation.x)->type;
    if ((domain_of(type) & domain) != 0 && is_inexact(type)) continue;
    fail_in(call.operands[i].place, "this is {}, and only {}", facts(type).name,
            domain == on::reals ? "real values have a Jacobian"
                                : "real and complex values have gradients");
  }
  // A program that steps along gradients then computes each step once.
  call.evaluator.value(relation.x);
  return relation;
}

NodeRef gradient_of(const Relation& of, const NodeRef& cotangent = {}) {
  return gradient_nodes(of.y, {&of.x, 1}, cotangent, {})[0];
}

}  // namespace

void add_derivatives(Callables& all) {
  all["gradient"] = {"y, x", 2, 2, [](const Call& call) { return gradient_of(relation_in(call)); }};
  all["grad"] = all["gradient"];
  all["vjp"] = {"y, x, cotangent", 3, 3, [](const Call& call) {
                  const Relation of = relation_in(call);
                  return gradient_of(of, call.tensor(2, of.y->type));
                }};
  all["jvp"] = {"y, x, tangent", 3, 3, [](const Call& call) {
                  const Relation of = relation_in(call);
                  return jvp_node(of.y, of.x, call.tensor(2, of.x->type));
                }};
  all["jacobian"] = {"y, x", 2, 2, [](const Call& call) {
                       const Relation of = relation_in(call, on::reals);
                       return jacobian_node(of.y, of.x);
                     }};
  all["hessian"] = {"y, x", 2, 2, [](const Call& call) {
                      const Relation of = relation_in(call, on::reals);
                      return jacobian_node(gradient_of(of), of.x);
                    }};
}

}  // namespace weft::detail::text
