// The keys and values of the tokens so far, which generation attends to.
#pragma once
#include <weft/nn/attend.hpp>
#include <weft/nn/fitting.hpp>
#include <weft/nn/pass.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <string_view>

namespace weft::detail {

/// The positions, which must be below the length of the cache's first axis.
NodeRef cache_positions_node(const NodeRef& positions, const NodeRef& cache);

/// The places of new tokens in a cache.
struct Slots {
  template <class P, class K>
  Slots(std::string_view user, const P& given, const K& new_keys, const TensorBase& cached_keys,
        Where where)
      : positions(opaque<Type::i64, Family::tensor>(cache_positions_node(
                      node_of(fitted(Fit::slots, user, given, new_keys)), node_of(cached_keys))),
                  where) {}

  /// The queries, whose users find the new keys and values in the cache.
  template <class Q, class K, class V, class Cache>
  auto after_storing(const Q& queries, const K& new_keys, const V& new_values, const Cache& cache,
                     nn::Pass& pass, Where where) const {
    const Code writes{assign<"=:">(take(cache.keys, 0, positions), new_keys, where),
                      assign<"=:">(take(cache.values, 0, positions), new_values, where)};
    return pass.carry(Tensor<typename Q::value_type>(queries, where), writes, where);
  }

  /// As a mask, it lets each new token see those up to itself.
  auto operator()(const auto& scores) const { return axis_index(scores, -1) <= positions; }

  Tensor<std::int64_t> positions;
};

}  // namespace weft::detail

namespace weft::nn {

/// The keys and values of one sequence so far, each of `past<=capacity|h,d`. Before each call,
/// `set_length("past", n)` tells the routine how many positions there are, the new ones included.
template <Element T = float>
struct KeyValueCache {
  /// Stores the keys and values of new tokens, of `n|h,d`, at `positions`, of `n|`. Each of their
  /// queries then attends to the tokens up to its own.
  template <TensorLike Q, TensorLike K, TensorLike V, Indices P>
  auto attend(const Q& queries, const K& new_keys, const V& new_values, const P& positions,
              const AttendOptions<detail::ScoresOf<Q, Tensor<T>>>& options = {},
              Where where = Where::current()) const {
    const detail::Slots slots("attend", positions, new_keys, keys, where);
    Pass pass;
    return nn::attend(slots.after_storing(queries, new_keys, new_values, *this, pass, where), keys,
                      values, slots, options, where);
  }

  Tensor<T> keys, values;
};

}  // namespace weft::nn
