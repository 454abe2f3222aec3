// The rule of `vmap`.
#include <weft/graph/vmap.hpp>
#include "dsl/lower/rules/functions_of_slices.hpp"
#include "dsl/lower/slices.hpp"

namespace weft::detail {
namespace {

class Vmap final : public SeveralResults {
 public:
  Vmap(std::size_t mapped, std::vector<Node*> inner) : mapped_(mapped), inner_(std::move(inner)) {}

  std::vector<std::size_t> sources_of(const Node& node, std::size_t result) const override {
    return {node.operand_count + mapped_ + result, 0};
  }
  Shape shape_from_sources(std::span<const Shape> sources) const override {
    return stacked_shape(sources[0], sources[1]);
  }

  std::vector<Value> lower_all(Lowering& lowering, const Node& node,
                               Values operands) const override {
    for (const Value& whole : operands.first(mapped_))
      require_same_count(operands[0].shape, whole.shape);
    const std::span<const NodeRef> slices = node.all_inputs().subspan(node.operand_count, mapped_),
                                   results =
                                       node.all_inputs().subspan(node.operand_count + mapped_);
    const Dimension first = first_axis_of(operands[0].shape);
    if (first.axis.extent == 0)
      return results_of_no_slices(lowering, {}, results, operands[0].shape, operands);
    std::vector<Value> values;
    return for_all_slices(lowering, first.axis, first.row, inner_, [&](Batch& batch) {
      for (std::size_t at = 0; at < mapped_; ++at)
        lowering.define(*slices[at], batch.slice_of(operands[at]));
      for (const NodeRef& result : results) values.push_back(lowering.value_of(*result));
      return values;
    });
  }

 private:
  std::size_t mapped_;
  std::vector<Node*> inner_;
};

}  // namespace

std::vector<NodeRef> vmap_nodes(std::span<const NodeRef> wholes, std::span<const NodeRef> slices,
                                std::span<const NodeRef> results, Where where) {
  const Body body = find_body(slices, results);
  return nodes_for("vmap", std::make_shared<Vmap>(wholes.size(), body.inner),
                   {wholes, slices, results}, body, where);
}

}  // namespace weft::detail
