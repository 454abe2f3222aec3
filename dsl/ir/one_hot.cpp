// A sum at one index for each row, as the gradient of a cross-entropy's labels is, would clear a
// whole buffer and then scatter to it. As a comparison it is pointwise, and needn't be stored.
//
//   v0[i, a1[i]] =+ a2[i]    ->    v0[i, j] =+ where(j == a1[i], a2[i], 0)
#include "dsl/ir/statement.hpp"

namespace weft::detail {

std::optional<Statement> as_one_hot(const Statement& scatter) {
  // A float holds each index below this exactly.
  constexpr std::int64_t longest_axis = 1 << 24;
  const Type type = scatter.formula[scatter.value].type;
  if (scatter.index() == no_step || !scatter.bounds.empty() || is_complex(type) ||
      scatter.target.index_limit > longest_axis)
    return std::nullopt;

  // Then several indices would reach a row, or all of a row would be one element.
  if (stands_still(scatter.space, scatter.target) ||
      (scatter.target.index_stride == 0 && scatter.target.index_limit != 1))
    return std::nullopt;

  Statement dense = scatter;
  dense.space.push_back({std::exchange(dense.target.index_limit, 0)});
  for (Access* access : dense.accesses()) access->strides.push_back(0);
  dense.target.strides.back() = std::exchange(dense.target.index_stride, 0);
  Access place{.strides = Strides(dense.space.size(), 0)};
  place.strides.back() = 1;

  Formula& formula = dense.formula;
  const int is_chosen = formula.apply_in(type, *op_of<ops::Equal>(),
                                         std::array{formula.index(place), scatter.index()});
  dense.value = formula.apply<ops::Where>({is_chosen, scatter.value, formula.number(0, type)});
  // The same fold, with no index. It has yet to be classified.
  dense.kind = kind::Scatter{scatter.fold()};
  return dense;
}

}  // namespace weft::detail
