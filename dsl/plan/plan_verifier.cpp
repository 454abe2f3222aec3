#include "dsl/core/fail.hpp"
#include "dsl/ir/verifier.hpp"
#include "dsl/plan/plan.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

void verify_kernel(Verifier& verifier, const Kernel& kernel) {
  if (kernel.head) verifier.write(kernel.space, *kernel.head);
  const Space space = kernel.store_space();
  verifier.formula(space, kernel.formula);
  for (const Store& store : kernel.stores) {
    verifier.store(space, kernel.formula, store.value, store.target);
    Verifier::require(!stands_still(space, store.target) && !may_collide(space, store.target),
                      "two points of a store share an element");
  }
}

}  // namespace

void verify(const Plan& plan) {
  Verifier verifier(plan.buffers);
  auto check = plan.checks.begin();
  for (std::size_t at = 0; at <= plan.kernels.size(); ++at) {
    try {
      for (; check != plan.checks.end() && check->position == at; ++check)
        verifier.statement(check->statement);
      if (at < plan.kernels.size()) verify_kernel(verifier, plan.kernels[at]);
    } catch (const Error& error) {
      fail("in or before kernel {}, {}", at + 1, error.what());
    }
  }
  Verifier::require(check == plan.checks.end(), "the checks are out of order");
  std::size_t end = 0;
  for (const Region& region : plan.regions) {
    Verifier::require(
        end <= region.first && region.first < region.end && region.end <= plan.kernels.size(),
        "the regions overlap, or are out of order");
    end = region.end;
    const auto next = std::ranges::upper_bound(plan.checks, region.first, {}, &Check::position);
    Verifier::require(next == plan.checks.end() || next->position >= end,
                      "a check is inside a region");
    for (const Kernel& kernel : plan.kernels_of(region)) {
      Verifier::require(kernel.space[region.row_axis] == region.rows.whole,
                        "a region's kernels have different rows");
      Verifier::require(!kernel.folds_along(region.row_axis) || kernel.stores.empty(),
                        "a sum over a region's rows has an epilogue");
    }
  }
}

}  // namespace weft::detail
