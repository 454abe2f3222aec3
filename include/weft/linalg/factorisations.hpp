// The reduced QR, eigenvector and singular value factorisations, which need LAPACK when they run.
#pragma once
#include <weft/array/array.hpp>
#include <weft/graph/tensor.hpp>
#include <weft/linalg/solvers.hpp>

#include <cstdint>
#include <source_location>

namespace weft {

/// For m×n with k the lesser: m×k with orthonormal columns, and an upper triangle of k×n.
template <class X>
struct Qr {
  X q, r;
};

/// Ascending values, and a vector in each column.
template <class X>
struct Eigh {
  X values, vectors;
};

/// m×k, k descending values, and k×n.
template <class X>
struct Svd {
  X u, s, vt;
};

namespace detail {

enum class Factorisation : std::uint8_t { qr, eigh, svd };

/// All factors of each matrix, in one line.
NodeRef factors_node(Factorisation kind, const NodeRef& a);
NodeRef factor_node(Factorisation kind, int number, const NodeRef& factors, const NodeRef& a);

template <template <class> class Result, int... Numbers, class A>
Result<BoundAs<A>> factorised(Factorisation kind, const A& given, Where where) {
  using Of = OfMatrices<A>;
  const BoundAs<A> a(given, where), factors(Of::result(factors_node(kind, node_of(a))), where);
  return {{Of::result(factor_node(kind, Numbers, node_of(factors), node_of(a))), where}...};
}

}  // namespace detail

template <Shaped A>
auto qr(const A& a, std::source_location where = std::source_location::current()) {
  return detail::factorised<Qr, 0, 1>(detail::Factorisation::qr, a, where);
}

/// Of a symmetric matrix, of which only the lower triangle is read.
template <Shaped A>
auto eigh(const A& a, std::source_location where = std::source_location::current()) {
  return detail::factorised<Eigh, 0, 1>(detail::Factorisation::eigh, a, where);
}

template <Shaped A>
auto svd(const A& a, std::source_location where = std::source_location::current()) {
  return detail::factorised<Svd, 0, 1, 2>(detail::Factorisation::svd, a, where);
}

}  // namespace weft
