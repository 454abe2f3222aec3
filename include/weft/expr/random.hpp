// Random values from Threefry. Each depends on the seed and its place alone, never on threads.
#pragma once
#include <weft/array/array.hpp>
#include <weft/expr/expression.hpp>

#include <cstdint>
#include <type_traits>

namespace weft {

/// Restarts the keys that parameters and unseeded random arrays draw, one after another.
void set_seed(std::uint64_t seed);

/// The next of those keys.
uint4x32 next_key();

namespace detail {

enum class Distribution : std::uint8_t { uniform, normal };

NodeRef uniform_node(const NodeRef& bits, Type type, bool all_bits);
/// The shape is that of `like` if there is one.
NodeRef random_node(Distribution distribution, Type type, const Shape& shape, const NodeRef& like,
                    const NodeRef& key);
/// The same with the next key, which a routine moves on in each call.
NodeRef noise_node(Distribution distribution, Type type, const Shape& shape, const NodeRef& like);

NodeRef split_key_node(const NodeRef& key, const NodeRef& n);

/// Though it has a key, it is to give other values for each slice of a `vmap`, as a dropout must.
void draw_for_each_slice(const NodeRef& random);

/// Stands for a key that isn't given.
struct NoKey {};

template <class T, class X>
auto from_bits(const X& bits, bool all_bits) {
  static_assert(X::Tree::type == Type::u4x32, "random bits are uint4x32");
  static_assert(facts(type_of<T>).category == Category::real || is_whole(type_of<T>),
                "uniform values are real or integers");
  return opaque<type_of<T>, X::Tree::family>(uniform_node(consumed(bits), type_of<T>, all_bits));
}

template <Distribution Kind, class T, Family Least = Family::array, class Key>
auto random_values(const Shape& shape, const NodeRef& like, const Key& key) {
  static_assert(facts(type_of<T>).category == Category::real, "random values are real");
  using Result = Expression<Leaf<type_of<T>, TensorLike<Key> ? Family::tensor : Least>>;
  if constexpr (std::is_same_v<Key, NoKey>) {
    return Result(Wrap{noise_node(Kind, type_of<T>, shape, like)});
  } else {
    static_assert(is_whole(TreeOf<Key>::type) || TreeOf<Key>::type == Type::u4x32,
                  "a key is an integer or a uint4x32");
    return Result(Wrap{random_node(Kind, type_of<T>, shape, like, consumed(key))});
  }
}

}  // namespace detail

/// The n-th of the keys that a key gives, which are independent of it and of each other. It is a
/// plain `uint4x32` unless the key or `n` is an array or a tensor.
template <class Key, class Number>
auto split_key(const Key& key, const Number& n) {
  using namespace detail;
  static_assert(is_whole(TreeOf<Key>::type) || TreeOf<Key>::type == Type::u4x32,
                "a key is an integer or a uint4x32");
  static_assert(is_whole(TreeOf<Number>::type), "keys are counted by integers");
  constexpr Family family = family_of({{TreeOf<Key>::type, TreeOf<Key>::family},
                                       {TreeOf<Number>::type, TreeOf<Number>::family},
                                       {Type::u4x32, Family::array}});
  auto split = opaque<Type::u4x32, family>(split_key_node(consumed(key), consumed(n)));
  if constexpr (Element<Key> && Element<Number>) {
    return Array<uint4x32>(split).item();
  } else {
    return split;
  }
}

/// One value in [0, 1) from each `uint4x32`. An integer type takes its lowest bits.
template <Element T, Shaped X>
auto uniform1(const X& bits) {
  return detail::from_bits<T>(bits, false);
}

/// As many values as the 128 bits hold. The last axis grows by that factor.
template <Element T, Shaped X>
auto uniform(const X& bits) {
  return detail::from_bits<T>(bits, true);
}

/// Uniform in [0, 1). The key is a seed, a `uint4x32`, or a scalar array or tensor of either, and
/// decides the values. Without one, a routine draws new values in each call.
template <Element T = float, class Key = detail::NoKey>
auto random_uniform(const Shape& shape, const Key& key = {}) {
  return detail::random_values<detail::Distribution::uniform, T>(shape, {}, key);
}

/// Normal, with mean 0 and deviation 1.
template <Element T = float, class Key = detail::NoKey>
auto random_normal(const Shape& shape, const Key& key = {}) {
  return detail::random_values<detail::Distribution::normal, T>(shape, {}, key);
}

template <Shaped X, class Key = detail::NoKey>
auto random_uniform_like(const X& x, const Key& key = {}) {
  using namespace detail;
  return random_values<Distribution::uniform, ValueOf<X>, X::Tree::family>({}, consumed(x), key);
}

template <Shaped X, class Key = detail::NoKey>
auto random_normal_like(const X& x, const Key& key = {}) {
  using namespace detail;
  return random_values<Distribution::normal, ValueOf<X>, X::Tree::family>({}, consumed(x), key);
}

}  // namespace weft
