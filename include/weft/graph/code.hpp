// Code: a sequence of things to do with tensors, ready to be compiled.
#pragma once
#include <weft/graph/tensor.hpp>

#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <span>
#include <vector>

namespace weft {

class Code;
namespace detail {
std::span<const NodeRef> steps_of(const Code& code);
}

class [[nodiscard]] Code {
 public:
  Code() = default;
  /// One after another.
  Code(std::initializer_list<Code> parts);
  explicit Code(detail::Wrap step);

  Code& operator+=(const Code& next);

 private:
  friend std::span<const detail::NodeRef> detail::steps_of(const Code& code);
  std::vector<detail::NodeRef> steps_;
};

struct BackpropOptions {
  /// Adds to the gradients instead of zeroing them first.
  bool accumulate = false;
};

namespace detail {

NodeRef forward_step(const NodeRef& tensor, Where where);
NodeRef backprop_step(const NodeRef& tensor, const BackpropOptions& options, Where where);
/// Stands for the tensor, and runs the code once wherever it is computed.
NodeRef carrier_node(const NodeRef& tensor, const Code& code, Where where);

/// What a step of an optimiser needs of a parameter.
enum class Guard : std::uint8_t {
  /// It isn't frozen.
  may_have_gradient,
  /// Its gradient is this call's, or the routine works on stored gradients and it has one.
  has_current_gradient
};

/// The code's steps are left out of a routine wherever the parameter fails the guard.
Code guarded(const Code& code, const NodeRef& parameter, Guard guard = Guard::has_current_gradient);

}  // namespace detail

/// Computes `t`, and stores it.
template <TensorLike X>
Code forward(const X& t, std::source_location where = std::source_location::current()) {
  const Tensor<typename X::value_type> bound(t, where);
  return Code(detail::Wrap{detail::forward_step(node_of(bound), where)});
}

/// Computes `t`, zeroes the gradients, seeds that of `t` with ones and propagates back.
template <TensorLike X>
Code backprop(const X& t, const BackpropOptions& options = {},
              std::source_location where = std::source_location::current()) {
  static_assert(detail::is_inexact(X::Tree::type), "only real and complex values have gradients");
  const Tensor<typename X::value_type> bound(t, where);
  return Code(detail::Wrap{detail::backprop_step(node_of(bound), options, where)});
}

}  // namespace weft
