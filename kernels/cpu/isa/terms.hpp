// The terms that products and norms sum, on vectors and on bundles.
#pragma once
#include "kernels/cpu/isa/bundle.hpp"
#include "kernels/cpu/tiles.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

template <DotTerm Term, class V>
V add_term(V total, V a, auto b) {
  if constexpr (Term == DotTerm::product) {
    return mul_add(a, b, total);
  } else {
    const V distance = a - b;
    return Term == DotTerm::difference ? total + distance : mul_add(distance, distance, total);
  }
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
