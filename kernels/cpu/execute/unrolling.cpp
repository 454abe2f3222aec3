// Writes a short reduction out as a pointwise formula, whose tiles then lie along what is kept.
//
//   a1[i] =:max a0[2*i+k], k<3    ->    a1[i] =: max(max(a0[2*i], a0[2*i+1]), a0[2*i+2])
#include "kernels/cpu/execute/executors.hpp"

namespace weft::detail::cpu {
namespace {

bool is_worth_unrolling(const Kernel& kernel) {
  // A 4×4 window, in a formula that is still quick to compile; and results enough to repay that.
  constexpr double most_terms = 16, most_steps = 160, least_results = 128;
  const Write& head = *kernel.head;
  const double results = point_count(kernel.store_space()),
               terms = point_count(kernel.space) / results;
  if (head.is<kind::Tuples>() || terms > most_terms || terms * head.formula.size() > most_steps ||
      results < least_results)
    return false;
  for (std::size_t axis = 0; axis < kernel.space.size(); ++axis) {
    if (kernel.folds_along(axis) && kernel.space[axis].length != no_buffer) return false;
  }
  // Loads with a longer step take one element at a time.
  const int columns = std::ranges::min(moving_axes(kernel.space, head.target), {}, [&](int axis) {
    return std::abs(head.target.strides[axis]);
  });
  return std::ranges::all_of(head.formula.steps, [&](const Step& step) {
    return step.kind != Step::load || std::abs(step.access.strides[columns]) <= 4;
  });
}

int term_at(const Kernel& kernel, std::int64_t number, Formula& formula) {
  return FormulaCopy(kernel.head->formula, formula, [&](const Step& step) {
    Access access = step.access;
    std::int64_t rest = number;
    for (std::size_t axis = kernel.space.size(); axis-- > 0;) {
      if (!kernel.folds_along(axis)) continue;
      access.resample(axis, rest % kernel.space[axis].extent, 0);
      rest /= kernel.space[axis].extent;
    }
    return copy_access(formula, step, access);
  })(kernel.head->value);
}

}  // namespace

std::optional<Kernel> unroll_reduction(const Kernel& kernel) {
  if (!is_worth_unrolling(kernel)) return std::nullopt;
  const Write& head = *kernel.head;
  const Type type = head.formula[head.value].type;
  const Space space = kernel.store_space();
  const auto terms = static_cast<std::int64_t>(point_count(kernel.space) / point_count(space));
  Formula formula;
  const auto fold = [&](int a, int b) { return formula.apply(*head.fold(), std::array{a, b}); };
  int total = term_at(kernel, 0, formula);
  for (std::int64_t term = 1; term < terms; ++term)
    total = fold(total, term_at(kernel, term, formula));
  if (!head.clears()) {
    total = fold(total, formula.load(head.target, type));
  } else if (terms == 1) {
    total = fold(total, formula.constant(neutral_of(*head.fold(), type), type));
  }

  FormulaCopy epilogue(kernel.formula, formula, [&](const Step& step) {
    const bool is_result =
        step.kind == Step::load && same_elements(space, step.access, head.target);
    return is_result ? total : copy_access(formula, step, step.access);
  });
  std::vector<Store> stores;
  const bool is_used_up = kernel.is_head_private && head.clears();
  if (!is_used_up && kernel.write_to(head.target.buffer) == &head.target)
    stores.push_back({head.target, total});
  for (const Store& store : kernel.stores) stores.push_back({store.target, epilogue(store.value)});
  return pointwise_kernel(space, std::move(formula), std::move(stores));
}

}  // namespace weft::detail::cpu
