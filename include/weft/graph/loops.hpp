// Loops whose step is built once, so that nothing grows with the count but the time to run.
#pragma once
#include <weft/graph/structures.hpp>

#include <cstdint>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft {
namespace detail {

/// The placeholders are the carries' and then the slices'. So are the results.
struct LoopNodes {
  std::vector<NodeRef> firsts, wholes, placeholders, results;
  /// Of the turns, unless it is a scan.
  std::optional<std::int64_t> count;
};

/// Makes the placeholders.
void open_loop(LoopNodes& loop, Where where);
void require_whole_carry(const LoopNodes& loop, Where where);
/// The last carries, and then the stacked outputs.
std::vector<NodeRef> close_loop(const LoopNodes& loop, Where where);

template <class Carry, class Next>
void give_next_carry(LoopNodes& loop, const Next& next, Where where) {
  static_assert(std::is_same_v<decltype(results_in(loop.results, next, where)), Carry>,
                "the step must give a carry like the first: the same element types, and a pair for "
                "a pair or a tuple for a tuple");
  results_in(loop.results, next, where);
  require_whole_carry(loop, where);
}

}  // namespace detail

/// `step(carry, x)` gives a `std::pair` of the next carry and an output, for each slice `x` along
/// the first axis in memory order. It is called once, now. This gives the last carry and all the
/// outputs. Each of those, and `xs`, may be a tensor or a `std::tuple` or `std::vector` of them.
template <class Step, class First, class Xs>
auto scan(Step&& step, const First& first, const Xs& xs,
          std::source_location where = std::source_location::current()) {
  using namespace detail;
  LoopNodes loop;
  auto carry = listed_in(loop.firsts, first, where);
  auto slice = listed_in(loop.wholes, xs, where);
  open_loop(loop, where);
  const NodeRef* next = loop.placeholders.data();
  carry = refilled(carry, next);
  slice = refilled(slice, next);
  const auto turn = step(carry, slice);
  static_assert(
      requires { turn.second; },
      "the step of a scan must give a std::pair of the next carry and an output");
  give_next_carry<decltype(carry)>(loop, turn.first, where);
  const auto output = results_in(loop.results, turn.second, where);
  const std::vector<NodeRef> results = close_loop(loop, where);
  next = results.data();
  // Braces keep the order.
  return std::pair{refilled(carry, next), refilled(output, next)};
}

/// The carry after `count` turns, where `step(carry)` gives the next. It is called once, now.
template <class Step, class First>
auto iterate(Step&& step, const First& first, std::int64_t count,
             std::source_location where = std::source_location::current()) {
  using namespace detail;
  LoopNodes loop;
  loop.count = count;
  auto carry = listed_in(loop.firsts, first, where);
  open_loop(loop, where);
  const NodeRef* next = loop.placeholders.data();
  carry = refilled(carry, next);
  give_next_carry<decltype(carry)>(loop, step(carry), where);
  const std::vector<NodeRef> results = close_loop(loop, where);
  next = results.data();
  return refilled(carry, next);
}

}  // namespace weft
