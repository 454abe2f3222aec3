#include "dsl/lower/slices.hpp"

namespace weft::detail {
namespace {

/// It lasts as long as the rules of custom ops that it has spread.
class Slices : public std::enable_shared_from_this<Slices> {
 public:
  Slices(Lowering& lowering, const Axis& axis, int row, std::span<const Node* const> inner)
      : batch(lowering, axis, row), lowering_(lowering), inner_(inner) {}

  void spread(const std::function<void()>& lower) {
    const std::size_t first = lowering_.program.statements.size(),
                      first_rule = lowering_.own_rules.size();
    lowering_.bring_back(std::exchange(values_, {}));
    lowering_.open_batches.push_back(&batch);
    lower();
    lowering_.open_batches.pop_back();
    values_ = lowering_.put_away(inner_);
    batch.spread(first);
    for (OwnRule& rule : std::span(lowering_.own_rules).subspan(first_rule)) {
      rule.pull_back = [self = shared_from_this(), one = rule](const Value& gradient) {
        return self->pull_back(one, gradient);
      };
    }
  }

  Batch batch;

 private:
  std::vector<ValueAndGradient> pull_back(const OwnRule& of_one_slice, const Value& gradient) {
    const bool differs = batch.is_spread(of_one_slice.result.buffer);
    if (differs) batch.take_as_spread(gradient.buffer, of_one_slice.result.buffer);
    std::vector<ValueAndGradient> received;
    spread([&] { received = of_one_slice.pull_back(gradient); });
    for (ValueAndGradient& each : received) {
      if (differs || batch.is_spread(each.gradient.buffer))
        each = {batch.stacked(each.value), batch.stacked(each.gradient)};
    }
    return received;
  }

  Lowering& lowering_;
  std::span<const Node* const> inner_;
  Lowering::PutAway values_;
};

}  // namespace

std::vector<Value> for_all_slices(Lowering& lowering, const Axis& axis, int row,
                                  std::span<const Node* const> inner,
                                  const std::function<std::vector<Value>(Batch&)>& lower) {
  const auto slices = std::make_shared<Slices>(lowering, axis, row, inner);
  std::vector<Value> results;
  slices->spread([&] { results = lower(slices->batch); });
  for (Value& result : results) result = slices->batch.stacked(result);
  return results;
}

}  // namespace weft::detail
