// A function whose parameters are declared where they are used.
#pragma once
#include <weft/nn/layer_base.hpp>
#include <weft/weft.hpp>

#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weft::detail {

/// An expression of tensors becomes a tensor, so that its shapes are checked inside the call.
template <class Result>
auto bound_result(Result result, Where where) {
  if constexpr (TensorLike<Result>) {
    return decltype(Tensor(result))(result, where);
  } else {
    return result;
  }
}

}  // namespace weft::detail

namespace weft::nn {

template <class Function>
class Layer : public detail::LayerBase {
 public:
  Layer(std::string_view name, Function function, Where where = Where::current())
      : LayerBase(name, where), function_(std::move(function)), made_at_(where) {}

  auto operator()(Where where = Where::current()) const { return call(where); }
  template <class A>
  auto operator()(A&& a, Where where = Where::current()) const {
    return call(where, std::forward<A>(a));
  }
  template <class A, class B>
  auto operator()(A&& a, B&& b, Where where = Where::current()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b));
  }
  template <class A, class B, class C>
  auto operator()(A&& a, B&& b, C&& c, Where where = Where::current()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));
  }
  template <class A, class B, class C, class D>
  auto operator()(A&& a, B&& b, C&& c, D&& d, Where where = Where::current()) const {
    return call(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c),
                std::forward<D>(d));
  }
  /// No default can follow a pack, so with more than four, errors name the layer's own line.
  template <class... Xs>
    requires(sizeof...(Xs) > 4)
  auto operator()(Xs&&... xs) const {
    return call(made_at_, std::forward<Xs>(xs)...);
  }

 private:
  template <class... Xs>
  auto call(Where where, Xs&&... xs) const {
    const Context scope(label());
    const auto apply = [&] { return function_(std::forward<Xs>(xs)...); };
    if constexpr (std::is_void_v<decltype(apply())>) {
      enclose(where, apply);
    } else {
      std::optional<decltype(detail::bound_result(apply(), where))> result;
      enclose(where, [&] { result.emplace(detail::bound_result(apply(), where)); });
      return *std::move(result);
    }
  }

  mutable Function function_;
  Where made_at_;
};

/// Each `param`, `state` and layer that `function` makes is labelled under the name. It is made in
/// the first call, and found by its label in later ones.
template <class Function>
Layer<Function> layer(std::string_view name, Function function, Where where = Where::current()) {
  return {name, std::move(function), where};
}

}  // namespace weft::nn
