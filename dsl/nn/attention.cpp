#include <weft/nn/attention.hpp>
#include "dsl/lower/culprit.hpp"
#include "dsl/lower/rules/procedure.hpp"

namespace weft::detail {
namespace {

struct CachePositions {
  static Value lower(Builder& builder, Values operands) {
    const Axis& past = operands[1].shape.axes()[0];
    Loop loop(builder, operands[0].shape);
    const Term position = loop.read(operands[0], Type::i64);
    // The length is known only in the call, so a position past it is made negative. The write to
    // the cache refuses those that were negative already.
    const Term is_held = position < loop.read(builder.extent_of(past));
    loop.check(where(is_held, 0, -1 - position), 1,
               [by = Culprit(builder.origin)](std::int64_t refused) {
                 fail_at(by.where,
                         "cache: position {} is past the cache's length; set_length must count "
                         "every position so far, this call's too",
                         -1 - refused);
               });
    return builder.as(Type::i64, operands[0]);
  }
};

}  // namespace

void refuse_heads(const std::string& name, bool rotary, Where where) {
  fail_at(where, "attention {}: the width doesn't split into its heads{}", name,
          rotary ? ", each of an even width" : "");
}

void refuse_dropout_without_pass(Where where) {
  fail_at(where, "attention with dropout needs a Pass, which says whether it is training");
}

NodeRef cache_positions_node(const NodeRef& positions, const NodeRef& cache) {
  return make_procedure("cache", Type::i64, {positions, cache}, {.same_shape = true},
                        CachePositions());
}

}  // namespace weft::detail
