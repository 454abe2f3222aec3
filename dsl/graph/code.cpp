// Code, and its steps other than assignments.
#include <weft/graph/code.hpp>

#include <weft/internal/graph/inference.hpp>
#include <weft/internal/lower/lowering.hpp>

namespace weft {

Code::Code(std::initializer_list<Code> parts) {
  for (const Code& part : parts) *this += part;
}

Code::Code(detail::Wrap step) : steps_{std::move(step.node)} {}

Code& Code::operator+=(const Code& next) {
  // By index, since `next` may be this.
  for (std::size_t i = 0, count = next.steps_.size(); i < count; ++i)
    steps_.push_back(next.steps_[i]);
  return *this;
}

namespace detail {
namespace {

class Evaluation final : public Rule {
 public:
  Evaluation(bool propagates, bool accumulates)
      : propagates_(propagates), accumulates_(accumulates) {}

  Shape result_shape(const Node& /*node*/, std::span<const Shape> /*inputs*/) const override {
    return {};
  }
  Value lower(Lowering& lowering, const Node& node, Values /*operands*/) const override {
    if (propagates_) lower_backprop(lowering, node.inputs[0], accumulates_);
    return {};
  }

 private:
  bool propagates_, accumulates_;
};

NodeRef evaluation(std::string_view name, const NodeRef& tensor, Evaluation rule, Where where) {
  NodeRef step = make_op(name, node_in(tensor).type, std::make_shared<Evaluation>(std::move(rule)),
                         {&tensor, 1});
  seal(*step, Family::array, where);

  return step;
}

}  // namespace

std::span<const NodeRef> steps_of(const Code& code) { return code.steps_; }

NodeRef forward_step(const NodeRef& tensor, Where where) {
  return evaluation("forward", tensor, {false, false}, where);
}

NodeRef backprop_step(const NodeRef& tensor, const BackpropOptions& options, Where where) {
  return evaluation("backprop", tensor, {true, options.accumulate}, where);
}

}  // namespace detail
}  // namespace weft
