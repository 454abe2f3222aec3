// A function whose parameters are declared where they are used.
#pragma once
#include <weft/nn/parameter_list.hpp>
#include <weft/weft.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft::detail {

/// A layer's label, and the leaves that it and those inside it have made.
struct LayerState;

/// Inside another layer's call, it is that layer's child of this name.
std::shared_ptr<LayerState> make_layer(std::string_view name, Where where);
const std::string& label_of(const LayerState& layer);
/// Calls `work`, in which this thread's `param`, `state` and `layer` belong to the layer.
void call_layer(LayerState& layer, Where where, const std::function<void()>& work);
/// In order of creation.
std::vector<NodeRef> leaves_of(const LayerState& layer, Type type, bool with_state);
NodeRef leaf_of(const LayerState& layer, std::string_view name, Type type, Where where);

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

/// Copies share their parameters.
template <class Function>
class Layer {
 public:
  Layer(std::string_view name, Function function, Where where = Where::current())
      : state_(detail::make_layer(name, where)), function_(std::move(function)), made_at_(where) {}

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

  /// Its parameters of this type, and those of the layers that it makes.
  template <Element T = float>
  std::vector<Tensor<T>> parameters() const {
    return leaves<T>(false);
  }
  /// The same with their state.
  template <Element T = float>
  std::vector<Tensor<T>> tensors() const {
    return leaves<T>(true);
  }
  /// One of them, by its label without the layer's.
  template <Element T = float>
  Tensor<T> get(std::string_view name, Where where = Where::current()) const {
    return Tensor<T>(detail::Wrap{detail::leaf_of(*state_, name, detail::type_of<T>, where)});
  }

 private:
  template <class T>
  std::vector<Tensor<T>> leaves(bool with_state) const {
    std::vector<Tensor<T>> found;
    for (const detail::NodeRef& leaf : detail::leaves_of(*state_, detail::type_of<T>, with_state))
      found.emplace_back(detail::Wrap{leaf});
    return found;
  }

  template <class... Xs>
  auto call(Where where, Xs&&... xs) const {
    const Context scope(detail::label_of(*state_));
    const auto apply = [&] { return function_(std::forward<Xs>(xs)...); };
    if constexpr (std::is_void_v<decltype(apply())>) {
      detail::call_layer(*state_, where, apply);
    } else {
      std::optional<decltype(detail::bound_result(apply(), where))> result;
      detail::call_layer(*state_, where,
                         [&] { result.emplace(detail::bound_result(apply(), where)); });
      return *std::move(result);
    }
  }

  std::shared_ptr<detail::LayerState> state_;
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
