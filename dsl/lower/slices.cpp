#include "dsl/lower/slices.hpp"

namespace weft::detail {
namespace {

/// It lasts as long as the rules of custom ops that it has spread.
class Slices : public std::enable_shared_from_this<Slices> {
 public:
  Slices(Lowering& lowering, const Axis& axis, int row, std::span<Node* const> inner)
      : batch(lowering, axis, row), lowering_(lowering), inner_(inner) {}

  void spread(const std::function<void()>& lower) {
    const std::size_t first = lowering_.program.statements.size(),
                      first_rule = lowering_.own_rules.size();
    lowering_.bring_back(std::exchange(values_, {}));
    batch.narrow();
    lowering_.open_slices.push_back(batch.index());
    lower();
    lowering_.open_slices.pop_back();
    values_ = lowering_.put_away(inner_);
    const std::span<OwnRule> rules = std::span(lowering_.own_rules).subspan(first_rule);
    batch.spread(first, rules);
    for (OwnRule& rule : rules) {
      rule.pull_back = [self = shared_from_this(), one = rule](Values gradients) {
        return self->pull_back(one, gradients);
      };
    }
  }

  Batch batch;

 private:
  std::vector<ValueAndGradient> pull_back(const OwnRule& of_one_slice, Values gradients) {
    bool differs = false;
    for (std::size_t at = 0; at < gradients.size(); ++at) {
      const int result = of_one_slice.results[at].buffer;
      if (!batch.is_spread(result)) continue;
      differs = true;
      if (gradients[at].buffer != no_buffer) batch.take_as_spread(gradients[at].buffer, result);
    }
    std::vector<ValueAndGradient> received;
    spread([&] {
      received = of_one_slice.pull_back(gradients);
      for (const auto& [value, gradient, is_sum] : received) {
        if (is_sum && !batch.is_spread(value.buffer)) batch.sum_slices_in(gradient.buffer);
      }
    });
    for (auto& [value, gradient, is_sum] : received) {
      if (batch.sums_slices(gradient.buffer) || !(differs || batch.is_spread(gradient.buffer)))
        continue;
      value = batch.stacked(value);
      gradient = batch.stacked(gradient);
    }
    return received;
  }

  Lowering& lowering_;
  std::span<Node* const> inner_;
  Lowering::PutAway values_;
};

}  // namespace

std::vector<Value> for_all_slices(Lowering& lowering, const Axis& axis, int row,
                                  std::span<Node* const> inner,
                                  const std::function<std::vector<Value>(Batch&)>& lower) {
  const auto slices = std::make_shared<Slices>(lowering, axis, row, inner);
  std::vector<Value> results;
  slices->spread([&] { results = lower(slices->batch); });
  for (Value& result : results) result = slices->batch.stacked(result);
  return results;
}

}  // namespace weft::detail
