// A function of one slice of some tensors, run on all of their slices as one batch.
#pragma once
#include <weft/graph/structures.hpp>

#include <source_location>
#include <span>
#include <tuple>
#include <vector>

namespace weft {
namespace detail {

std::vector<NodeRef> vmap_nodes(std::span<const NodeRef> wholes, std::span<const NodeRef> slices,
                                std::span<const NodeRef> results, Where where);

template <class Function, class... Xs>
auto map_slices(Function& function, Where where, const Xs&... xs) {
  std::vector<NodeRef> wholes, results;
  const auto given = listed_in(wholes, std::tuple(as_tensor(xs, where)...), where);
  const std::vector<NodeRef> slices = slice_nodes("vmap", wholes, where);
  const NodeRef* next = slices.data();
  const auto of_one_slice = results_in(results, std::apply(function, refilled(given, next)), where);
  const std::vector<NodeRef> stacked = vmap_nodes(wholes, slices, results, where);
  next = stacked.data();
  return refilled(of_one_slice, next);
}

}  // namespace detail

/// `function` of each slice along the first axis in memory order. It is called once, now, and gives
/// a tensor, or a `std::pair`, `std::tuple` or `std::vector` of them.
template <class Function, Shaped A>
auto vmap(Function&& function, const A& a,
          std::source_location where = std::source_location::current()) {
  return detail::map_slices(function, where, a);
}
template <class Function, Shaped A, Shaped B>
auto vmap(Function&& function, const A& a, const B& b,
          std::source_location where = std::source_location::current()) {
  return detail::map_slices(function, where, a, b);
}
template <class Function, Shaped A, Shaped B, Shaped C>
auto vmap(Function&& function, const A& a, const B& b, const C& c,
          std::source_location where = std::source_location::current()) {
  return detail::map_slices(function, where, a, b, c);
}
/// No default can follow a pack, so with more than three, errors have no line.
template <class Function, Shaped... Xs>
  requires(sizeof...(Xs) > 3)
auto vmap(Function&& function, const Xs&... xs) {
  return detail::map_slices(function, {}, xs...);
}

}  // namespace weft
