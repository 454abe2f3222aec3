// Moves a sum down the columns of a matrix, as the gradient of a norm's gain is, behind the kernels
// that go along the same matrix's rows. It can then join their region, and read nothing again.
//
//   a0[j] =:+ v1[i,j];  v2[i] =:+ v1[i,j] * a3[j]    ->    v2[i] =:+ …;  a0[j] =:+ v1[i,j]
#include "dsl/plan/passes.hpp"
#include "dsl/plan/traffic.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// The buffer whose coarsest axis it sums along, if it keeps another.
int summed_matrix(const Kernel& kernel) {
  if (!kernel.head || !kernel.head->is<kind::Reduce>() || kernel.head->fold() != op_of<ops::Add>())
    return no_buffer;
  const Access* const largest = largest_load(kernel.space, kernel.head->formula);
  const bool sums_columns = largest != nullptr && point_count(kernel.store_space()) > 1 &&
                            kernel.folds_along(stride_order(*largest).front());
  return sums_columns ? largest->buffer : no_buffer;
}

bool goes_along_rows_of(const Kernel& kernel, int matrix) {
  return kernel.head && !kernel.head->is<kind::Product>() && summed_matrix(kernel) == no_buffer &&
         std::ranges::count(kernel.head->accesses(), matrix, &Access::buffer) > 0;
}

}  // namespace

void delay_column_sums(Plan& plan) {
  // It keeps the search linear.
  constexpr std::size_t longest_delay = 8;
  std::vector<Kernel>& kernels = plan.kernels;
  for (std::size_t at = kernels.size(); at-- > 0;) {
    const int matrix = summed_matrix(kernels[at]);
    if (matrix == no_buffer) continue;
    const auto check = std::ranges::upper_bound(plan.checks, at, {}, &Check::position);
    const std::size_t end =
        std::min(at + longest_delay, check != plan.checks.end() ? check->position : kernels.size());
    const Traffic traffic(plan, kernels[at]);
    for (std::size_t later = at + 1; later < end; ++later) {
      if (traffic.must_keep_order_with({plan, kernels[later]})) break;
      if (!goes_along_rows_of(kernels[later], matrix)) continue;
      std::rotate(kernels.begin() + at, kernels.begin() + at + 1, kernels.begin() + later + 1);
      break;
    }
  }
}

}  // namespace weft::detail
