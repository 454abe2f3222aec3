// An op that the user defines by the assignments that compute it and its gradients.
#pragma once
#include <weft/graph/code.hpp>
#include <weft/graph/tensor.hpp>

#include <concepts>
#include <source_location>
#include <string_view>

namespace weft {
namespace detail {

NodeRef placeholder_node(std::string_view name, Type type, const Shape* shape, Where where);
NodeRef custom_node(const NodeRef& self, const Code& forward, const Code& gradients, Where where);

template <class T, class Forward, class Gradients>
Tensor<T> define_op(std::string_view name, const Shape* shape, const Forward& forward,
                    const Gradients& gradients, Where where) {
  const Tensor<T> self(Wrap{placeholder_node(name, type_of<T>, shape, where)});
  const Code computes = forward(self);
  return Tensor<T>(Wrap{custom_node(node_of(self), computes, gradients(self), where)});
}

}  // namespace detail

/// Both functions take the result and return `Code`. `forward` assigns to the result, which starts
/// as zeros and whose shape is inferred. `gradients` adds to `grad(x)` of each operand x.
template <Element T = float, std::invocable<Tensor<T>> Forward, std::invocable<Tensor<T>> Gradients>
Tensor<T> custom_op(std::string_view name, const Forward& forward, const Gradients& gradients,
                    std::source_location where = std::source_location::current()) {
  return detail::define_op<T>(name, nullptr, forward, gradients, where);
}

template <Element T = float, std::invocable<Tensor<T>> Forward, std::invocable<Tensor<T>> Gradients>
Tensor<T> custom_op(std::string_view name, const Shape& shape, const Forward& forward,
                    const Gradients& gradients,
                    std::source_location where = std::source_location::current()) {
  return detail::define_op<T>(name, &shape, forward, gradients, where);
}

}  // namespace weft
