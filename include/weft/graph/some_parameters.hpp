// Tensors of any element types, as a function takes them: one, a vector, or several in braces.
#pragma once
#include <weft/graph/tensor.hpp>

#include <initializer_list>
#include <vector>

namespace weft::detail {

struct SomeParameters {
  SomeParameters(const TensorBase& one) : nodes{node_of(one)} {}
  template <class T>
  SomeParameters(const std::vector<Tensor<T>>& many) {
    for (const Tensor<T>& each : many) nodes.push_back(node_of(each));
  }
  SomeParameters(std::initializer_list<SomeParameters> lists) {
    for (const SomeParameters& list : lists)
      nodes.insert(nodes.end(), list.nodes.begin(), list.nodes.end());
  }

  std::vector<NodeRef> nodes;
};

}  // namespace weft::detail
