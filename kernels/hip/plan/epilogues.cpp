#include "kernels/hip/plan/epilogues.hpp"
#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include "dsl/ir/product.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

/// Step for step as `nn::gelu` has it. Equal steps are shared, so this finds that one.
int gelu_of(Formula& formula, int step) {
  constexpr double root_two_over_pi = 0.7978845608028654, cubic = 0.044715;
  const Term x = formula.term(step);
  return Formula::step_in((0.5 * x) *
                          (1 + tanh(x * (root_two_over_pi + root_two_over_pi * cubic * (x * x)))));
}

}  // namespace

Epilogue epilogue_of(const Task& task, const Access& sums) {
  const Kernel& kernel = task.kernel;
  const Access& target = kernel.head->target;
  const Type type = kernel.head->formula[kernel.head->value].type;
  Epilogue epilogue;
  Formula& formula = epilogue.formula;
  epilogue.sums = formula.load(sums, type);
  const int total = kernel.head->clears()
                        ? epilogue.sums
                        : formula.apply<ops::Add>({formula.load(target, type), epilogue.sums});

  const auto is_target = [&](const Access& access) {
    return access.buffer == target.buffer && same_elements(kernel.store_space(), access, target);
  };
  FormulaCopy copy(kernel.formula, formula, [&](const Step& step) {
    return is_target(step.access) ? total : copy_access(formula, step, step.access);
  });
  if (task.unstored.empty() && std::ranges::none_of(kernel.stores, is_target, &Store::target))
    epilogue.stores.push_back({target, total});
  for (const Store& store : kernel.stores)
    epilogue.stores.push_back({store.target, copy(store.value)});
  return epilogue;
}

std::vector<Ending> endings_of(Epilogue& epilogue, const Task& task, Type operands,
                               const std::function<bool(const Access&)>& is_bias) {
  Formula& formula = epilogue.formula;
  const Type wide = formula[epilogue.sums].type;
  std::vector<Ending> plain, endings;
  for (int at = 0; at < formula.size(); ++at) {
    const Step& sum = formula[at];
    if (!sum.is<ops::Add>() || std::ranges::count(sum.operands, epilogue.sums) != 1) continue;
    const Step& bias = formula[sum.operands[sum.operands[0] == epilogue.sums ? 1 : 0]];
    if (bias.is_plain_load() && (bias.stored == operands || bias.stored == wide) &&
        is_bias(bias.access))
      plain.push_back({at, bias.stored, bias.access, Activation::none});
  }
  if (is_half(operands)) plain.push_back({epilogue.sums, operands, {}, Activation::none});
  plain.push_back({epilogue.sums, wide, {}, Activation::none});

  // The vendors' ReLU may turn a NaN into 0, and their GELU rounds in its own way.
  for (const Ending& before : task.has_fast_precision ? plain : std::vector<Ending>()) {
    for (const int x : {before.step, formula.cast(before.step, before.type)}) {
      endings.push_back(
          {formula.apply<ops::Relu>({x}), before.type, before.bias, Activation::relu});
      endings.push_back({gelu_of(formula, x), before.type, before.bias, Activation::gelu});
    }
  }
  endings.insert(endings.end(), plain.begin(), plain.end());
  return endings;
}

std::optional<Epilogue> rest_of(Epilogue epilogue, const Ending& ending, const Access& result,
                                const std::vector<Buffer>& buffers) {
  const int rounded = epilogue.formula.cast(ending.step, ending.type);
  const int sums = epilogue.formula[epilogue.sums].access.buffer;
  Epilogue rest;
  rest.sums = rest.formula.load(result, ending.type);
  bool needs_sums = false;
  FormulaCopy copy(epilogue.formula, rest.formula, [&](const Step& step) {
    needs_sums = needs_sums || step.access.buffer == sums;
    return copy_access(rest.formula, step, step.access);
  });
  copy.replace(rounded, rest.sums);
  for (const Store& store : epilogue.stores) {
    const bool rounds_alike =
        store.value == ending.step && buffers[store.target.buffer].type == ending.type;
    rest.stores.push_back({store.target, rounds_alike ? rest.sums : copy(store.value)});
  }
  return needs_sums ? std::nullopt : std::optional(std::move(rest));
}

}  // namespace weft::detail::hip
