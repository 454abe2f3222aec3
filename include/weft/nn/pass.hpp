// One use of a model, for training or for evaluation; and dropout, which differs between the two.
#pragma once
#include <weft/nn/parameter_list.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail {

/// Opens a context named for a layer: a leaf's label, less what the layer added to its name.
inline Context layer_context(const TensorBase& leaf, std::string_view suffix) {
  std::string name = leaf.label();
  if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  return Context(name);
}

}  // namespace weft::detail

namespace weft::nn {

enum class Mode : std::uint8_t { training, evaluation };

/// Layers hold parameters, so passes through one model share them.
struct Pass {
  Mode mode = Mode::evaluation;
  /// What the layers do to their state. It runs with their results, listed in the code or not.
  Code updates{};

  bool training() const { return mode == Mode::training; }

  /// Gives `x`, and runs the assignments once in each call that computes it, ahead of its users.
  template <class T>
  Tensor<T> carry(const Tensor<T>& x, const Code& assignments, Where where = Where::current()) {
    Tensor<T> carrier(detail::Wrap{detail::carrier_node(node_of(x), assignments, where)});
    updates += assignments;
    return carrier;
  }
};

/// In training, zeroes each element with this probability and scales the others up to match.
class Dropout {
 public:
  Dropout(const std::string& name, double rate, Where where = Where::current());

  template <TensorLike X>
  Tensor<typename X::value_type> operator()(const X& x, Pass& pass,
                                            Where line = Where::current()) const {
    if (!pass.training() || rate_ == 0) return {x, line};
    const Context scope = detail::layer_context(key_, ".key");
    const auto draws = random_uniform_like(cast<float>(x), draw_key(pass, line));
    detail::draw_for_each_slice(node_of(draws));
    return {where(draws < rate_, 0, x * (1 / (1 - rate_))), line};
  }

 private:
  Tensor<uint4x32> draw_key(Pass& pass, Where line) const;

  double rate_;
  Tensor<uint4x32> key_;
};

}  // namespace weft::nn
