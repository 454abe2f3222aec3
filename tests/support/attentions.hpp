// Attention in the ways that users spell it.
#pragma once
#include <weft/nn.hpp>

#include <limits>
#include <string>

namespace checks {

enum class Spelling : std::uint8_t {
  attend,
  softmax,
  by_hand,
  divided_last,
  by_logsumexp,
  with_bias,
  gated,
  keys_first,
  heads_last
};
inline constexpr int spelling_count = 9;

/// Queries are `b,s|h,d`, and keys and values `b,t|h,d`, where h may be 1 for those two.
template <class T>
weft::Tensor<T> attention_of(Spelling spelling, const weft::Tensor<T>& q, const weft::Tensor<T>& k,
                             const weft::Tensor<T>& v, bool is_causal) {
  using namespace weft;
  using Values = Tensor<T>;
  const auto sees = [&](const auto& scores) {
    return axis_index(scores, -1) <= axis_index(scores, -2) + (is_causal ? 0 : 1 << 19);
  };
  const bool shares_keys = k.shape()[2] != q.shape()[2];
  if (spelling == Spelling::attend && !shares_keys) return nn::attend(q, k, v, sees);
  const auto mix = [&](const Values& weights) -> Values {
    if (shares_keys) return einsum<"b,h,s|t;b,t|d=>b,s|h,d">(weights, select(v, 2, 0));
    return einsum<"b,h,s|t;b,t|h,d=>b,s|h,d">(weights, v);
  };
  Values scores = shares_keys ? Values(einsum<"b,s|h,d;b,t|d=>b,h,s|t">(q, select(k, 2, 0)))
                              : Values(einsum<"b,s|h,d;b,t|h,d=>b,h,s|t">(q, k));
  if (spelling == Spelling::with_bias) {
    const Values distances = cast<T>(axis_index(scores, -1) - axis_index(scores, -2));
    scores = mul(scores, mean(abs(q))) - abs(distances) / 64;
  }
  scores = where(sees(scores), scores * 0.5, -std::numeric_limits<double>::infinity());
  if (spelling == Spelling::keys_first || spelling == Spelling::heads_last) {
    const std::string order = spelling == Spelling::keys_first ? "b,h,t,s" : "b,s,t,h";
    const Values keys = shares_keys ? Values(select(k, 2, 0)) : k,
                 values = shares_keys ? Values(select(v, 2, 0)) : v;
    const std::string each = shares_keys ? "b,t|d" : "b,t|h,d";
    const Values turned = einsum("b,s|h,d;" + each + "=>" + order, q, keys);
    const auto is_seen =
        axis_index(turned, 2) <=
        axis_index(turned, spelling == Spelling::keys_first ? 3 : 1) + (is_causal ? 0 : 1 << 19);
    return einsum(order + ";" + each + "=>b,s|h,d",
                  nn::softmax(Values(where(is_seen, turned, -1e30)), 2), values);
  }
  const Values powers = exp(scores - amax(scores, -1, Reduced::keep));
  switch (spelling) {
    case Spelling::by_hand: return mix(powers / sum(powers, -1, Reduced::keep));
    case Spelling::divided_last: return mix(powers) / einsum<"b,h,s|t=>b,s|h,0">(powers);
    case Spelling::by_logsumexp: return mix(exp(scores - logsumexp(scores, -1, Reduced::keep)));
    case Spelling::gated: return mix(sigmoid(scores) / 64);
    default: return mix(nn::softmax(scores));
  }
}

}  // namespace checks
