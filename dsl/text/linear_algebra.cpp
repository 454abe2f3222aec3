// A program's sorting, solvers, factorisations and Fourier transforms. A call gives one value, so
// each part of `top_k` and of a factorisation has a name of its own.
#include <weft/expr/sorting.hpp>
#include <weft/linalg/factorisations.hpp>
#include <weft/linalg/fourier.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/source.hpp"

namespace weft::detail::text {
namespace {

NodeRef operand_in(const Call& call, std::size_t place, bool (*suits)(Type),
                   std::string_view wanted) {
  NodeRef operand = call.tensor(place, place == 0 ? Type::none : call.tensor(0)->type);
  if (!suits(operand->type))
    fail_in(call.operands[place].place, "this is {}, and must be {}", facts(operand->type).name,
            wanted);
  return operand;
}

NodeRef ordered_in(const Call& call) {
  return operand_in(
      call, 0, [](Type type) { return (domain_of(type) & on::ordered) != 0; },
      "of a type that has an order");
}

NodeRef matrix_in(const Call& call, std::size_t place = 0) {
  return operand_in(
      call, place, [](Type type) { return type == Type::f32 || type == Type::f64; }, "f32 or f64");
}

AxisId axis_or_last(const Call& call, std::size_t place) {
  return call.size() > place ? call.axis(place) : AxisId(-1);
}

NodeRef bound(const NodeRef& node) { return bind_node(node, Family::tensor, node->type, {}); }

NodeRef top_places(const Call& call) {
  return top_places_node(ordered_in(call), call.integer(1), axis_or_last(call, 2));
}

template <auto Make>
NodeRef of_matrix(const Call& call) {
  const NodeRef a = matrix_in(call);
  return Make(a, a->type);
}

NodeRef solve_system(const Call& call, const Triangle* triangle) {
  const NodeRef a = matrix_in(call), b = matrix_in(call, 1);
  const Type type = promote(a->type, b->type);
  return triangle != nullptr ? solve_triangular_node(a, b, *triangle, type)
                             : solve_node(a, b, type);
}

NodeRef solve_triangle(const Call& call) {
  const Triangle triangle{call.size() < 3 || call.integer(2) != 0,
                          call.size() > 3 && call.integer(3) != 0};
  return solve_system(call, &triangle);
}

template <Factorisation Kind, int Number>
NodeRef factor(const Call& call) {
  const NodeRef a = matrix_in(call);
  return factor_node(Kind, Number, bound(factors_node(Kind, a)), a);
}

template <Fourier Kind>
NodeRef spectrum(const Call& call) {
  const NodeRef x = operand_in(
      call, 0,
      [](Type type) { return is_inexact(type) && !(Kind == Fourier::rfft && is_complex(type)); },
      Kind == Fourier::rfft ? "real" : "real or complex");
  constexpr std::size_t first_axis = Kind == Fourier::irfft ? 2 : 1;
  const std::int64_t last_extent = Kind == Fourier::irfft ? call.integer(1) : 0;
  call.require_size(static_cast<double>(last_extent));
  return fourier_node(Kind, x, call.size() > first_axis ? call.axes(first_axis) : Axes(-1),
                      last_extent);
}

}  // namespace

void add_linear_algebra(Callables& all) {
  using C = const Call&;
  using enum Factorisation;
  constexpr std::size_t any = Callable::any;
  all["sort"] = {"x, [axis]", 1, 2,
                 [](C c) { return sort_node(ordered_in(c), axis_or_last(c, 1)); }};
  all["argsort"] = {"x, [axis]", 1, 2,
                    [](C c) { return argsort_node(ordered_in(c), axis_or_last(c, 1)); }};
  all["top_k_indices"] = {"x, k, [axis]", 2, 3, top_places};
  all["top_k"] = {"x, k, [axis]", 2, 3, [](C c) {
                    return top_values_node(ordered_in(c), bound(top_places(c)), axis_or_last(c, 2));
                  }};
  all["cholesky"] = {"a", 1, 1, of_matrix<cholesky_node>};
  all["inverse"] = {"a", 1, 1, of_matrix<inverse_node>};
  all["log_det"] = {"a", 1, 1, of_matrix<log_det_node>};
  all["solve"] = {"a, b", 2, 2, [](C c) { return solve_system(c, nullptr); }};
  all["solve_triangular"] = {"a, b, [lower, [transposed]]", 2, 4, solve_triangle};
  all["qr_q"] = {"a", 1, 1, factor<qr, 0>};
  all["qr_r"] = {"a", 1, 1, factor<qr, 1>};
  all["eigh_values"] = {"a", 1, 1, factor<eigh, 0>};
  all["eigh_vectors"] = {"a", 1, 1, factor<eigh, 1>};
  all["svd_u"] = {"a", 1, 1, factor<svd, 0>};
  all["svd_s"] = {"a", 1, 1, factor<svd, 1>};
  all["svd_vt"] = {"a", 1, 1, factor<svd, 2>};
  all["fft"] = {"x, axes...", 1, any, spectrum<Fourier::fft>};
  all["ifft"] = {"x, axes...", 1, any, spectrum<Fourier::ifft>};
  all["rfft"] = {"x, axes...", 1, any, spectrum<Fourier::rfft>};
  all["irfft"] = {"x, last_extent, axes...", 2, any, spectrum<Fourier::irfft>};
}

}  // namespace weft::detail::text
