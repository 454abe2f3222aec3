// Attention and transformer blocks. A sequence is the last batch axis: `batch,time|features`.
#pragma once
#include <weft/nn/activations.hpp>
#include <weft/nn/dense.hpp>
#include <weft/nn/norms.hpp>
#include <weft/nn/pass.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

namespace weft::nn {

/// Queries of `...,s|h,d` and keys and values of `...,t|h,d` give `...,s|h,d`. `sees` takes the
/// scores, of `...,h,s|t`, and gives a mask that is non-zero where a query sees a key.
template <Shaped Q, Shaped K, Shaped V, class Sees>
auto attend(const Q& queries, const K& keys, const V& values, const Sees& sees) {
  const Dim d;
  const auto scores = einsum<"...,s|h,d;...,t|h,d=>...,h,s|t">(queries, keys, dim<"d">(d));
  const auto masked =
      where(sees(scores), scores * recip_sqrt(d), -std::numeric_limits<double>::infinity());
  return einsum<"...,h,s|t;...,t|h,d=>...,s|h,d">(softmax(masked), values);
}

/// Masks for `attend`.
inline constexpr auto sees_all = [](const auto& /*scores*/) { return 1; };
inline constexpr auto sees_the_past = [](const auto& scores) {
  return axis_index(scores, -1) <= axis_index(scores, -2);
};

/// Rotary positions (Su and others, 2021): turns feature i of each head, with feature i + width/2,
/// by an angle that grows with the position. `x` is `...,t|h,width`, and `positions` are `t|`.
template <Shaped X, Indices P>
auto rotate(const X& x, const P& positions, std::int64_t width, double base = 10'000,
            Where where = Where::current()) {
  using T = typename X::value_type;
  const Array<double> speeds =
      exp(arange<double>(width / 2) * (-2 * std::log(base) / static_cast<double>(width)));
  const auto angles = mul(positions, speeds);
  const auto cosine = cast<T>(cos(angles)), sine = cast<T>(sin(angles));
  const auto first = slice(x, -1, {0, width / 2}, where), second = slice(x, -1, {width / 2}, where);
  return concat<"...|h,a;...|h,b=>...|h,a^b">(mul(first, cosine) - mul(second, sine),
                                              mul(second, cosine) + mul(first, sine));
}

struct AttentionOptions {
  std::int64_t heads = 1;
  bool causal = true;
  bool rotary = false;
};

/// The keys and values of one sequence so far. Before each call, `set_length("past", n)` tells the
/// routine how many positions there are, the new ones included.
template <Element T = float>
struct KeyValueCache {
  Tensor<T> keys, values;
};

/// Multi-head self-attention.
template <Element T = float>
struct Attention {
  Attention(const std::string& name, std::int64_t width, const AttentionOptions& chosen = {},
            Where where = Where::current())
      : options(chosen),
        head_width(width_of_a_head(name, width, chosen)),
        project(name + ".qkv", {3, chosen.heads, head_width}, where),
        join(name + ".out", width, where) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& x, Where where = Where::current()) const {
    return options.causal ? masked(x, sees_the_past, where) : masked(x, sees_all, where);
  }

  /// With the caller's mask, as in `attend`, in place of the causal one.
  template <TensorLike X, class Sees>
  Tensor<T> masked(const X& x, const Sees& sees, Where where = Where::current()) const {
    const Context scope = detail::layer_context(join.weights, ".out.w");
    const Heads heads = split(x, axis_index(x, -2), where);
    return join(attend(heads.queries, heads.keys, heads.values, sees), where);
  }

  KeyValueCache<T> make_cache(std::int64_t capacity) const {
    const Axis past[] = {{capacity, {}, "past"}}, features[] = {{options.heads}, {head_width}};
    const Shape shape(past, {}, features);
    return {state<T>(join.weights.label() + ".keys", shape),
            state<T>(join.weights.label() + ".values", shape)};
  }

  /// Adds new tokens, of `n|width`, to a cache at `positions`, of `n|`, and attends to all before.
  template <TensorLike X, Indices P>
  Tensor<T> operator()(const X& x, const P& positions, const KeyValueCache<T>& cache, Pass& pass,
                       Where where = Where::current()) const {
    const Context scope = detail::layer_context(join.weights, ".out.w");
    const Heads heads = split(x, positions, where);
    pass.updates += assign<"=:">(take(cache.keys, 0, positions), heads.keys, where);
    pass.updates += assign<"=:">(take(cache.values, 0, positions), heads.values, where);
    const auto sees = [&](const auto& scores) { return axis_index(scores, -1) <= positions; };
    return join(attend(heads.queries, cache.keys, cache.values, sees), where);
  }

  AttentionOptions options;
  std::int64_t head_width;
  Dense<T> project, join;

 private:
  struct Heads {
    Tensor<T> queries, keys, values;
  };

  static std::int64_t width_of_a_head(const std::string& name, std::int64_t width,
                                      const AttentionOptions& options) {
    if (options.heads < 1 || width % (options.heads * (options.rotary ? 2 : 1)) != 0) {
      throw Error("attention " + name + ": the width doesn't split into its heads" +
                  (options.rotary ? ", each of an even width" : ""));
    }
    return width / options.heads;
  }

  template <class X, class P>
  Heads split(const X& x, const P& positions, Where where) const {
    const Tensor<T> all = project(x, where);
    Heads heads{select(all, -3, 0, where), select(all, -3, 1, where), select(all, -3, 2, where)};
    if (!options.rotary) return heads;
    return {{rotate(heads.queries, positions, head_width), where},
            {rotate(heads.keys, positions, head_width), where},
            heads.values};
  }
};

/// Attention and then a GELU network four times as wide, each after a norm and beside a residual.
template <Element T = float>
struct TransformerBlock {
  TransformerBlock(const std::string& name, std::int64_t width,
                   const AttentionOptions& options = {}, Where where = Where::current())
      : first_norm(name + ".norm1", 1e-5, where),
        attention(name + ".attention", width, options, where),
        second_norm(name + ".norm2", 1e-5, where),
        up(name + ".up", 4 * width, where),
        down(name + ".down", width, where) {}

  Tensor<T> operator()(const Tensor<T>& x, Where where = Where::current()) const {
    return feed_forward({x + attention(first_norm(x, where), where), where}, where);
  }

  template <Indices P>
  Tensor<T> operator()(const Tensor<T>& x, const P& positions, const KeyValueCache<T>& cache,
                       Pass& pass, Where where = Where::current()) const {
    return feed_forward({x + attention(first_norm(x, where), positions, cache, pass, where), where},
                        where);
  }

  LayerNorm<T> first_norm;
  Attention<T> attention;
  LayerNorm<T> second_norm;
  Dense<T> up, down;

 private:
  Tensor<T> feed_forward(const Tensor<T>& x, Where where) const {
    return {x + down(gelu(up(second_norm(x, where), where)), where), where};
  }
};

}  // namespace weft::nn
