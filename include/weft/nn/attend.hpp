// Attention as a function, with its masks and positions. A sequence is the last batch axis.
#pragma once
#include <weft/nn/activations.hpp>
#include <weft/nn/fitting.hpp>
#include <weft/nn/parameter_list.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <type_traits>

namespace weft::detail {

/// What a function makes of the scores, in their rows.
template <class Function, class Scores>
auto fitted_to_scores(Fit how, const Function& function, const Scores& scores) {
  if constexpr (Shaped<std::remove_cvref_t<decltype(function(scores))>>) {
    return fitted(how, "attend", function(scores), scores);
  } else {
    return function(scores);
  }
}

template <class Sees, class Scores>
auto mask_for(const Sees& sees, const Scores& scores) {
  return fitted_to_scores(Fit::mask, sees, scores);
}

/// How many heads of queries share each head of the keys. It is 1 unless both counts are known.
std::int64_t queries_per_key(const NodeRef& queries, Family of_queries, const NodeRef& keys,
                             Family of_keys, Where where);

/// Holds any function of the scores, since braces can't deduce its type.
template <class Scores>
struct ScoreBias {
  ScoreBias() = default;
  template <std::invocable<const Scores&> Function>
  ScoreBias(Function function)
      : of([function](const Scores& scores) {
          const auto bias = fitted_to_scores(Fit::bias, function, scores);
          static_assert(TensorLike<Scores> || !TensorLike<decltype(bias)>,
                        "a bias that is a tensor needs queries or keys that are");
          return Scores(
              Wrap{consumed(converted<Precise<typename Scores::value_type>>(scores + bias))});
        }) {}

  /// Gives the scores with the bias.
  std::function<Scores(const Scores&)> of;
};

template <class Q, class K>
using ScoresOf =
    decltype(erased(mul(exp(erased(std::declval<Q>())), exp(erased(std::declval<K>())))));

}  // namespace weft::detail

namespace weft::nn {

template <class Scores = detail::ScoresOf<Tensor<float>, Tensor<float>>>
struct AttendOptions {
  /// Of the products of queries and keys. By default it is 1/√d.
  std::optional<double> scale{};
  /// What it makes of the scaled scores is added to them. That has their last axes, in any rows.
  detail::ScoreBias<Scores> bias{};
};

}  // namespace weft::nn

namespace weft::detail {

template <class Q, class K>
std::int64_t sharing_of(const Q& queries, const K& keys, Where where) {
  return queries_per_key(consumed(queries), Q::Tree::family, consumed(keys), K::Tree::family,
                         where);
}

/// How much of each key's value each query takes: `...,h,s|t`.
template <class Q, class K, class Sees>
auto attention_shares(const Q& queries, const K& keys, std::int64_t sharing, const Sees& sees,
                      const nn::AttendOptions<ScoresOf<Q, K>>& options = {}) {
  constexpr double hidden = -std::numeric_limits<double>::infinity();
  const Dim d;
  const auto q = erased(queries);
  const auto k = erased(keys);
  const auto products = sharing == 1
                            ? einsum<"...,s|h,d;...,t|h,d=>...,h,s|t">(q, k, dim<"d">(d))
                            : einsum<"...,s|(g,r),d;...,t|g,d=>...,(g,r),s|t">(q, k, dim<"d">(d));
  ScoresOf<Q, K> scores =
      options.scale ? erased(products * *options.scale) : erased(products * recip_sqrt(d));
  if (options.bias.of) scores = options.bias.of(scores);
  const auto masked = where(mask_for(sees, products), scores, hidden);
  const auto top = highest(masked, -1);
  const auto powers = exp(masked - where(top == hidden, 0, top));
  const auto total = sum(powers, -1, Reduced::keep);
  return mul(powers, recip(where(total, total, 1)));
}

template <class Shares, class V>
auto mixed_values(const Shares& shares, const V& values, std::int64_t sharing) {
  const auto s = erased(shares);
  const auto v = erased(values);
  return sharing == 1 ? einsum<"...,h,s|t;...,t|h,d=>...,s|h,d">(s, v)
                      : einsum<"...,(g,r),s|t;...,t|g,d=>...,s|(g,r),d">(s, v);
}

}  // namespace weft::detail

namespace weft::nn {

/// Queries of `...,s|h,d` and keys and values of `...,t|h,d` give `...,s|h,d`. `sees` takes the
/// scores, of `...,h,s|t`, and gives a mask that is non-zero where a query sees a key: a number, or
/// with only the keys' axis, or with the scores' rank. A query that sees no key gives zeros. Keys
/// and values may have fewer heads, each of which serves a run of the queries'.
template <Shaped Q, Shaped K, Shaped V, class Sees>
auto attend(const Q& queries, const K& keys, const V& values, const Sees& sees,
            const AttendOptions<detail::ScoresOf<Q, K>>& options = {},
            Where where = Where::current()) {
  const std::int64_t sharing = detail::sharing_of(queries, keys, where);
  return detail::mixed_values(detail::attention_shares(queries, keys, sharing, sees, options),
                              values, sharing);
}

/// Masks for `attend`.
inline constexpr auto sees_all = [](const auto& /*scores*/) { return 1; };
inline constexpr auto sees_the_past = [](const auto& scores) {
  return axis_index(scores, -1) <= axis_index(scores, -2);
};

/// For padding: `mask` has the shape of the tokens, in any rows, and is non-zero for those seen.
template <Shaped Mask>
auto sees_keys(const Mask& mask) {
  return [mask](const auto& scores) {
    return detail::fitted(detail::Fit::keys, "sees_keys", mask, scores);
  };
}

template <class First, class Second>
auto sees_both(const First& first, const Second& second) {
  return [first, second](const auto& scores) {
    return detail::mask_for(first, scores) && detail::mask_for(second, scores);
  };
}

/// The radians by which `rotate` turns each pair of features, from one position to the next.
inline Array<double> rotation_speeds(std::int64_t width, double base = 10'000,
                                     std::source_location where = std::source_location::current()) {
  detail::require_pairs(width, where);
  return exp(arange<double>(width / 2) * (-2 * std::log(base) / static_cast<double>(width)));
}

/// Rotary positions (Su and others, 2021): turns feature i of each head, with feature i + width/2,
/// by an angle that grows with the position. `x` is `...,t|h,width`, and `positions` are `t|`.
template <Shaped X, Indices P>
auto rotate(const X& x, const P& positions, const Array<double>& speeds,
            Where where = Where::current()) {
  using Result = detail::ValueOf<decltype(exp(x))>;
  using Turn = detail::Precise<Result>;
  const auto angles = mul(detail::fitted(detail::Fit::positions, "rotate", positions, x),
                          detail::fitted(detail::Fit::speeds, "rotate", speeds, x, where));
  const auto cosine = cast<Turn>(cos(angles));
  const auto sine = einsum<"...|d;p=>...|p,d">(cast<Turn>(sin(angles)), array_of<Turn>({-1, 1}));
  const auto pairs = einsum<"...|h,(p,d)=>...|h,p,d">(detail::erased(x), dim<"p">(2));
  return detail::converted<Result>(
      einsum<"...|h,p,d=>...|h,(p,d)">(mul(pairs, cosine) + mul(flip(pairs, -2, where), sine)));
}

template <Shaped X, Indices P>
auto rotate(const X& x, const P& positions, std::int64_t width, double base = 10'000,
            Where where = Where::current()) {
  return rotate(x, positions, rotation_speeds(width, base, where), where);
}

}  // namespace weft::nn
