// Drops the stores that no later kernel reads, which is what makes a merged value virtual.
#include "dsl/plan/passes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Lets a reduction whose result only its epilogue reads write where the epilogue will store.
/// Where it can't, a back end may still do without storing it.
void reduce_in_place(Kernel& kernel, const std::vector<Buffer>& buffers) {
  Write& head = *kernel.head;
  // Their parts keep one layout.
  if (head.is<kind::Tuples>()) return;
  const auto is_free = [&](const Store& store) {
    const Buffer& buffer = buffers[store.target.buffer];
    const auto reads = [&](const Step& step) {
      return step.kind == Step::load && buffers[step.access.buffer].group == buffer.group;
    };
    return buffer.type == buffers[head.target.buffer].type &&
           std::ranges::none_of(kernel.formula.steps, reads);
  };
  const auto store = std::ranges::find_if(kernel.stores, is_free);
  if (store == kernel.stores.end()) {
    kernel.is_head_private = !kernel.stores.empty();
    return;
  }
  for (Step& step : kernel.formula.steps) {
    if (step.kind == Step::load && step.access.buffer == head.target.buffer)
      step.access = store->target;
  }
  head.target = store->target;
  const Step& value = kernel.formula[store->value];
  if (value.kind == Step::load && value.access == head.target) kernel.stores.erase(store);
}

}  // namespace

void remove_dead_stores(Plan& plan) {
  std::vector<bool> needed(plan.buffers.size());
  for (std::size_t buffer = 0; buffer < needed.size(); ++buffer)
    needed[buffer] = plan.buffers[buffer].is_argument;
  const auto need = [&](int buffer) { needed[buffer] = true; };
  for (const Check& check : plan.checks) for_each_load(check.statement.formula, need);
  for (std::size_t at = plan.kernels.size(); at-- > 0;) {
    Kernel& kernel = plan.kernels[at];
    std::erase_if(kernel.stores, [&](const Store& store) { return !needed[store.target.buffer]; });
    if (kernel.head && kernel.head->clears() && !needed[kernel.head->target.buffer])
      reduce_in_place(kernel, plan.buffers);
    kernel.prune();
    for_each_load(kernel.formula, need);
    if (!kernel.head) continue;
    for_each_load(kernel.head->formula, need);
    need(kernel.head->target.buffer);
  }

  std::vector<Kernel> kept;
  auto check = plan.checks.begin();
  for (std::size_t at = 0; at <= plan.kernels.size(); ++at) {
    for (; check != plan.checks.end() && check->position == at; ++check)
      check->position = kept.size();
    if (at < plan.kernels.size() && (plan.kernels[at].head || !plan.kernels[at].stores.empty()))
      kept.push_back(std::move(plan.kernels[at]));
  }
  plan.kernels = std::move(kept);
}

}  // namespace weft::detail
