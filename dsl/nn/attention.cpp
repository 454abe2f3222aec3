#include <weft/nn/attention.hpp>
#include "dsl/graph/inference.hpp"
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

std::int64_t queries_per_key(const NodeRef& queries, Family of_queries, const NodeRef& keys,
                             Family of_keys, Where where) {
  const auto heads_of = [&](const NodeRef& x, Family family) {
    seal(node_in(x), family, where);
    if (!sketch_of(*x).rows[output_row].known) try_to_settle({&x, 1});
    const std::vector<Axis> row = sketch_of(*x).rows[output_row].axes;
    return row.size() == 2 ? row[0].extent : 0;
  };
  const std::int64_t all = heads_of(queries, of_queries), shared = heads_of(keys, of_keys);
  if (all < 1 || shared < 1) return 1;
  if (all % shared != 0)
    fail_at(where, "attend: {} heads of queries can't share {} of keys evenly", all, shared);
  return all / shared;
}

void refuse_key_heads(const std::string& name, Where where) {
  fail_at(where, "attention {} needs key_heads that divide its heads", name);
}

void refuse_dropout_without_pass(Where where) {
  fail_at(where, "attention with dropout needs a Pass, which says whether it is training");
}

NodeRef cache_positions_node(const NodeRef& positions, const NodeRef& cache) {
  return make_procedure("cache", Type::i64, {positions, cache}, {.same_shape = true},
                        CachePositions());
}

}  // namespace weft::detail
