// The leaves of a graph: parameters, state, constants and inputs.
#pragma once
#include <weft/array/array.hpp>
#include <weft/graph/tensor.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <string_view>
#include <vector>

namespace weft {

/// What a parameter's maker knows of one row. Left out, it is inferred; `no_axes` is empty.
struct RowHint {
  RowHint() = default;
  RowHint(std::initializer_list<std::int64_t> list) : extents(list), given(true) {}
  RowHint(std::vector<std::int64_t> list) : extents(std::move(list)), given(true) {}

  std::vector<std::int64_t> extents;
  bool given = false;
};

inline const RowHint no_axes{std::vector<std::int64_t>()};

/// How a parameter's first values are drawn.
struct Init {
  enum class Kind : std::uint8_t { fan_in, xavier, uniform, normal, constant };
  Kind kind = Kind::fan_in;
  double scale = 1;

  /// Uniform within ±gain/√fan-in. The fan-in is the size of the input row, or else the last axis.
  static constexpr Init fan_in(double gain = 1) { return {Kind::fan_in, gain}; }
  /// Uniform within ±gain·√(6 / (fan-in + fan-out)). Those are the sizes of the input and output
  /// rows, or with no input row what PyTorch gives for these extents.
  static constexpr Init xavier(double gain = 1) { return {Kind::xavier, gain}; }
  static constexpr Init uniform(double bound) { return {Kind::uniform, bound}; }
  static constexpr Init normal(double deviation) { return {Kind::normal, deviation}; }
  static constexpr Init constant(double value) { return {Kind::constant, value}; }
};

struct Hints {
  RowHint in{}, out{};
  /// The input row is the same as the output row.
  bool square = false;
  Init init{};
};

namespace detail {

/// A name, and the line that it is written on.
struct NameAt {
  template <std::convertible_to<std::string_view> Name>
  NameAt(const Name& name, Where line = Where::current()) : text(name), where(line) {}

  std::string_view text;
  Where where;
};

// These three belong to the layer that is being called, if any. One is state unless its gradient is
// required.
NodeRef inferred_leaf(std::string_view name, Type type, const Hints& hints, Gradient need,
                      Where where);
NodeRef copied_leaf(std::string_view name, const NodeRef& array, Gradient need, Where where);
NodeRef zeroed_leaf(std::string_view name, Type type, const Shape& shape, Where where);

NodeRef state_node(std::string_view name, Type type, const Shape& shape, Where where);
NodeRef constant_node(const NodeRef& array, Where where);
NodeRef input_node(std::string_view name, Type type, const Shape& shape, Where where);
NodeRef gradient_node(const NodeRef& tensor, Where where);
NodeRef merged_node(const NodeRef& tensor, Where where);
std::vector<NodeRef> find_parameters(const NodeRef& root, Type type, bool is_named, Where where);

template <class X>
using TensorOf = Tensor<typename X::value_type, Checked<typename X::Tree>::layout>;

}  // namespace detail

/// A parameter whose shape is inferred from its uses, and whose values are then drawn.
template <Element T = float>
Tensor<T> param(std::string_view name, const Hints& hints = {},
                std::source_location where = std::source_location::current()) {
  static_assert(detail::is_inexact(detail::type_of<T>), "only real and complex values are drawn");
  return Tensor<T>(detail::Wrap{
      detail::inferred_leaf(name, detail::type_of<T>, hints, Gradient::required, where)});
}

/// A parameter with a copy of these values.
template <ArrayLike X>
auto param(std::string_view name, const X& values,
           std::source_location where = std::source_location::current()) {
  const Array<typename X::value_type> array(values, where);
  return detail::TensorOf<X>(
      detail::Wrap{detail::copied_leaf(name, node_of(array), Gradient::required, where)});
}

/// A leaf that code updates and training doesn't: a counter, a running mean, a cache.
template <ArrayLike X>
auto state(std::string_view name, const X& values,
           std::source_location where = std::source_location::current()) {
  const Array<typename X::value_type> array(values, where);
  return detail::TensorOf<X>(
      detail::Wrap{detail::copied_leaf(name, node_of(array), Gradient::prohibited, where)});
}

/// State that starts as zeros. An axis may have a capacity, as in `t<=1024`.
template <Element T = float>
Tensor<T> state(std::string_view name, const Shape& shape,
                std::source_location where = std::source_location::current()) {
  return Tensor<T>(detail::Wrap{detail::zeroed_leaf(name, detail::type_of<T>, shape, where)});
}

/// State whose shape is inferred, as a parameter's is. Braces can't give the `Init`, since they
/// stand for a shape.
template <Element T = float, std::same_as<Init> First>
Tensor<T> state(std::string_view name, const First& init,
                std::source_location where = std::source_location::current()) {
  return Tensor<T>(detail::Wrap{detail::inferred_leaf(name, detail::type_of<T>, {.init = init},
                                                      Gradient::prohibited, where)});
}
/// It starts as zeros.
template <Element T = float>
Tensor<T> state(const detail::NameAt& name) {
  return state<T>(name.text, Init::constant(0), name.where);
}

/// Shares the array's storage, so routines see later changes to it.
template <ArrayLike X>
auto constant(const X& values, std::source_location where = std::source_location::current()) {
  const Array<typename X::value_type> array(values, where);
  return detail::TensorOf<X>(detail::Wrap{detail::constant_node(node_of(array), where)});
}

/// A leaf that `set` fills. An extent may be a name, which `set` binds.
template <Element T = float>
Tensor<T> input(std::string_view name, const Shape& shape,
                std::source_location where = std::source_location::current()) {
  return Tensor<T>(detail::Wrap{detail::input_node(name, detail::type_of<T>, shape, where)});
}

/// In code, stands for the gradient of `t`, on either side of an assignment.
template <Element T, Layout L>
Tensor<T, L> grad(const Tensor<T, L>& t,
                  std::source_location where = std::source_location::current()) {
  return Tensor<T, L>(detail::Wrap{detail::gradient_node(node_of(t), where)});
}

/// In code, stands for the copy of `t`, or of `grad(t)`, that came from elsewhere. It is a leaf of
/// zeros until `merged(t).set(…)` or an assignment delivers one.
template <Element T, Layout L>
Tensor<T, L> merged(const Tensor<T, L>& t,
                    std::source_location where = std::source_location::current()) {
  return Tensor<T, L>(detail::Wrap{detail::merged_node(node_of(t), where)});
}

/// The parameters of type `T` that `root` depends on and that need a gradient, in order of
/// creation. The default is the type of `root`, and then there must be none of another type.
template <class T = void, TensorLike X>
auto parameters(const X& root, std::source_location where = std::source_location::current()) {
  using Wanted = Tensor<std::conditional_t<std::is_void_v<T>, typename X::value_type, T>>;
  std::vector<Wanted> found;
  for (const detail::NodeRef& node :
       detail::find_parameters(node_of(root), Wanted::Tree::type, !std::is_void_v<T>, where)) {
    found.emplace_back(detail::Wrap{node});
  }
  return found;
}

}  // namespace weft
