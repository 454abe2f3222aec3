// Matrices for the tests of linear algebra.
#pragma once
#include <weft/linalg.hpp>

#include "support/checks.hpp"

namespace checks {

template <weft::Shaped A, weft::Shaped B>
auto times(const A& a, const B& b) {
  return weft::einsum<"...ik,...kj->...ij">(a, b);
}

template <weft::Shaped X>
auto turned(const X& x) {
  return weft::einsum<"...ij->...ji">(x);
}

}  // namespace checks
