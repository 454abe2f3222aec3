// What optimisers and clipping share: parameters of any type, and steps that depend on one.
#pragma once
#include <weft/graph/code.hpp>
#include <weft/nn/parameter_list.hpp>
#include "dsl/graph/node.hpp"

#include <complex>
#include <span>
#include <string_view>
#include <vector>

namespace weft::detail {

/// Each once, in order, with its shape. Throws if one can never have a gradient.
std::vector<NodeRef> distinct_parameters(nn::ParameterList list, Where where);

/// A scalar that is 0, and isn't computed, wherever the parameter has no current gradient.
Tensor<double> if_current(const NodeRef& parameter, const Tensor<double>& value, Where where);

/// Zeros, labelled after the parameter.
NodeRef state_for(const NodeRef& parameter, std::string_view suffix, Type type, const Shape& shape,
                  Where where);

/// For each parameter, the number of updates that it has had. They are one vector, so that what
/// follows from them is one loop, but a checkpoint sees a scalar for each.
struct StepCounts {
  StepCounts(std::span<const NodeRef> parameters, Where where);

  Tensor<double> counts;
  Code advance;
};

/// The node's value, converted.
template <class T>
Tensor<T> read_as(const NodeRef& node, Where where) {
  return Tensor<T>(Wrap{bind_node(node, Family::tensor, type_of<T>, where)});
}

/// The node as a side of an assignment, which goes by the nodes' own types.
template <class T>
Tensor<T> written_as(const NodeRef& node) {
  return Tensor<T>(Wrap{node});
}

/// Calls `work` with a value of the type that training computes in for this parameter.
template <class Work>
auto in_precise_type(const Node& parameter, Work work) {
  switch (compute_type(parameter.type)) {
    case Type::f64: return work(double());
    case Type::c32: return work(std::complex<float>());
    case Type::c64: return work(std::complex<double>());
    default: return work(float());
  }
}

}  // namespace weft::detail
