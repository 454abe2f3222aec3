// Attention and transformer blocks. A sequence is the last batch axis: `batch,time|features`.
#pragma once
#include <weft/nn/activations.hpp>
#include <weft/nn/attend.hpp>
#include <weft/nn/cache.hpp>
#include <weft/nn/dense.hpp>
#include <weft/nn/norms.hpp>
#include <weft/nn/pass.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace weft::detail {

[[noreturn]] void refuse_heads(const std::string& name, bool rotary, Where where);
[[noreturn]] void refuse_key_heads(const std::string& name, Where where);
[[noreturn]] void refuse_dropout_without_pass(Where where);

}  // namespace weft::detail

namespace weft::nn {

struct AttentionOptions {
  std::int64_t heads = 1;
  bool causal = true;
  bool rotary = false;
  /// Of the keys and values, if those have fewer.
  std::optional<std::int64_t> key_heads{};
  /// The rate at which training drops each query's shares of the keys.
  double dropout = 0;
};

/// Multi-head self-attention.
template <Element T = float>
struct Attention {
  Attention(const std::string& name, std::int64_t width, const AttentionOptions& chosen = {},
            Where where = Where::current())
      : options(chosen),
        head_width(width_of_a_head(name, width, chosen, where)),
        project(shares_keys()
                    ? Dense<T>(name + ".qkv", {chosen.heads + 2 * key_heads(), head_width}, where)
                    : Dense<T>(name + ".qkv", {3, chosen.heads, head_width}, where)),
        join(name + ".out", width, where) {
    if (options.dropout != 0) dropout_.emplace(name + ".dropout", options.dropout, where);
  }

  template <TensorLike X>
  Tensor<T> operator()(const X& x, Pass& pass, Where where = Where::current()) const {
    return options.causal ? masked(x, sees_the_past, pass, where)
                          : masked(x, sees_all, pass, where);
  }
  template <TensorLike X>
  Tensor<T> operator()(const X& x, Where where = Where::current()) const {
    Pass pass = unneeded_pass(where);
    return (*this)(x, pass, where);
  }

  /// With the caller's mask, as in `attend`, in place of the causal one.
  template <TensorLike X, class Sees>
  Tensor<T> masked(const X& x, const Sees& sees, Pass& pass, Where where = Where::current()) const {
    const Context scope = detail::layer_context(join.weights, ".out.w");
    Heads heads = split(x, where);
    turn(heads, axis_index(heads.queries, -3), where);
    return mix(heads, sees, pass, where);
  }
  template <TensorLike X, class Sees>
  Tensor<T> masked(const X& x, const Sees& sees, Where where = Where::current()) const {
    Pass pass = unneeded_pass(where);
    return masked(x, sees, pass, where);
  }

  KeyValueCache<T> make_cache(std::int64_t capacity, Where where = Where::current()) const {
    const Axis past[] = {{capacity, {}, "past"}}, features[] = {{key_heads()}, {head_width}};
    // Each is new, even in a layer, and its label has that layer's already.
    const auto room = [&](const char* suffix) {
      return Tensor<T>(detail::Wrap{detail::state_node(
          join.weights.label() + suffix, detail::type_of<T>, Shape(past, {}, features), where)});
    };
    return {room(".keys"), room(".values")};
  }

  /// Adds new tokens, of `n|width`, to a cache at `positions`, of `n|`, and attends to all before.
  template <TensorLike X, Indices P>
  Tensor<T> operator()(const X& x, const P& positions, const KeyValueCache<T>& cache, Pass& pass,
                       Where where = Where::current()) const {
    const Context scope = detail::layer_context(join.weights, ".out.w");
    Heads heads = split(x, where);
    const detail::Slots slots("Attention", positions, heads.keys, cache.keys, where);
    turn(heads, slots.positions, where);
    const Tensor<T> queries =
        slots.after_storing(heads.queries, heads.keys, heads.values, cache, pass, where);
    return mix({queries, cache.keys, cache.values}, slots, pass, where);
  }

  AttentionOptions options;
  std::int64_t head_width;
  Dense<T> project, join;

 private:
  struct Heads {
    Tensor<T> queries, keys, values;
  };

  static std::int64_t width_of_a_head(const std::string& name, std::int64_t width,
                                      const AttentionOptions& options, Where where) {
    if (options.heads < 1 || width % (options.heads * (options.rotary ? 2 : 1)) != 0) {
      detail::refuse_heads(name, options.rotary, where);
    }
    const std::int64_t shared = options.key_heads.value_or(1);
    if (shared < 1 || options.heads % shared != 0) detail::refuse_key_heads(name, where);
    return width / options.heads;
  }

  std::int64_t key_heads() const { return options.key_heads.value_or(options.heads); }
  bool shares_keys() const { return key_heads() != options.heads; }

  template <class X>
  Heads split(const X& x, Where where) const {
    const Tensor<T> all = project(x, where);
    if (!shares_keys())
      return {select(all, -3, 0, where), select(all, -3, 1, where), select(all, -3, 2, where)};
    const std::int64_t keys = options.heads, values = keys + key_heads();
    return {slice(all, -2, {0, keys}, where), slice(all, -2, {keys, values}, where),
            slice(all, -2, {values}, where)};
  }

  template <class P>
  void turn(Heads& heads, const P& positions, Where where) const {
    if (!options.rotary) return;
    heads.queries = {rotate(heads.queries, positions, head_width), where};
    heads.keys = {rotate(heads.keys, positions, head_width), where};
  }

  template <class Sees>
  Tensor<T> mix(const Heads& heads, const Sees& sees, Pass& pass, Where where) const {
    const std::int64_t sharing = options.heads / key_heads();
    auto shares =
        detail::erased(detail::attention_shares(heads.queries, heads.keys, sharing, sees));
    if (dropout_ && pass.training()) shares = detail::erased((*dropout_)(shares, pass, where));
    return join(detail::mixed_values(shares, heads.values, sharing), where);
  }

  Pass unneeded_pass(Where where) const {
    if (dropout_) detail::refuse_dropout_without_pass(where);
    return {};
  }

  std::optional<Dropout> dropout_;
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
  Tensor<T> operator()(const Tensor<T>& x, Pass& pass, Where where = Where::current()) const {
    return feed_forward({x + attention(first_norm(x, where), pass, where), where}, where);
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
