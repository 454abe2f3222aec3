// Lowers the assignments that give a custom op's gradients. If they only add up what the operands
// receive, they are ordinary statements, and so have derivatives of their own.
#include "dsl/lower/lowering.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace {

/// Whether each of these gradients is written at most once after its fill, then only added to, and
/// never read; and nothing from before `first_buffer` is written.
bool only_add_up(const Lowering& lowering, std::size_t first, std::size_t first_buffer,
                 std::span<const ValueAndGradient> received) {
  boost::unordered_flat_map<int, int> writes;
  for (const ValueAndGradient& each : received) writes.emplace(each.gradient.buffer, 0);
  const auto is_plain = [&](const Statement& statement) {
    bool reads_one = false;
    for_each_load(statement.formula,
                  [&](int buffer) { reads_one = reads_one || writes.contains(buffer); });
    const int target = statement.target.buffer;
    if (target == no_buffer) return true;
    if (reads_one || std::cmp_less(target, first_buffer) || lowering.is_external(target))
      return false;
    if (!writes.contains(target)) return true;
    const bool adds = statement.fold() == op_of<ops::Add>();
    return ++writes[target] <= 2 ? adds || statement.is<kind::Map>() : adds && !statement.clears();
  };
  return std::ranges::all_of(std::span(lowering.program.statements).subspan(first), is_plain);
}

[[noreturn]] void refuse_to_differentiate(const Node& custom) {
  fail_at(
      custom.where,
      "the gradient of op {} can't be differentiated, which a higher derivative or a jvp needs; "
      "its code may only add to the operands' gradients, and read none of them",
      custom.name());
}

}  // namespace

std::vector<ValueAndGradient> lower_custom_gradients(Lowering& lowering, const Node& custom,
                                                     std::size_t end, const Value& incoming) {
  std::vector<Statement>& statements = lowering.program.statements;
  const std::size_t first = statements.size(), first_buffer = lowering.program.buffers.size(),
                    rule_count = lowering.own_rules.size();
  const Node* self = &placeholder_of(custom);
  boost::unordered_flat_map<const Node*, Value> gradients{{self, incoming}};
  auto* const outer = std::exchange(lowering.local_gradients, &gradients);
  for (const NodeRef& step : gradient_steps(custom)) lowering.lower_step(*step);
  lowering.local_gradients = outer;
  lowering.origin = {&custom, true};

  std::vector<ValueAndGradient> received;
  for (const auto& [operand, gradient] : gradients) {
    if (operand != self) received.push_back({*lowering.find(*operand), gradient});
  }
  // So that sums don't depend on addresses.
  std::ranges::sort(received, {},
                    [](const ValueAndGradient& each) { return each.gradient.buffer; });

  const bool has_derivative = lowering.own_rules.size() == rule_count &&
                              only_add_up(lowering, first, first_buffer, received);
  for (std::size_t at = first; at < statements.size(); ++at) {
    lowering.read_at[at] = end - 1;
    if (has_derivative && !statements[at].is<kind::Check>()) {
      statements[at].derivative = statements[at].is<kind::Product>()
                                      ? Statement::Derivative::unguarded
                                      : Statement::Derivative::guarded;
    }
  }
  for (const ValueAndGradient& each : has_derivative ? std::span<ValueAndGradient>() : received) {
    lowering.own_rules.push_back({statements.size(),
                                  {each.gradient},
                                  [&custom](Values /*gradients*/) -> std::vector<ValueAndGradient> {
                                    refuse_to_differentiate(custom);
                                  }});
  }
  return received;
}

}  // namespace weft::detail
