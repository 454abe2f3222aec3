// Recurrent layers, on `scan`. A sequence is `t,b…|features`, with time first, and its outputs are
// `t,b…|width`. The gates lie in PyTorch's order, so its weights serve as they are.
#pragma once
#include <weft/nn/pass.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

namespace weft::detail {

/// Throws unless it is at least 1.
std::int64_t recurrent_width(std::string_view name, std::int64_t width, Where where);
/// The shape of a state for a sequence of this shape. Errors name the layer.
Shape recurrent_state_shape(std::string_view layer, const Shape& sequence, std::int64_t width,
                            Where where);

/// The weights of `Gates` gates, from the input and from the last output.
template <Element T, std::int64_t Gates>
struct RecurrentWeights {
  RecurrentWeights(const std::string& name, std::int64_t width, Where where)
      : width(recurrent_width(name, width, where)),
        input_weights(make(name + ".input.w", {}, where)),
        input_bias(make(name + ".input.b", no_axes, where)),
        hidden_weights(make(name + ".hidden.w", {width}, where)),
        hidden_bias(make(name + ".hidden.b", no_axes, where)) {}

  std::int64_t width;
  Tensor<T> input_weights, input_bias, hidden_weights, hidden_bias;

 protected:
  auto gate(const Tensor<T>& all, std::int64_t number) const {
    return slice(all, -1, {number * width, (number + 1) * width});
  }
  /// One for each sequence of the batch.
  Tensor<T> spread(const Tensor<T>& state, std::string_view layer, const Shape& sequence,
                   Where where) const {
    return {expand(state, recurrent_state_shape(layer, sequence, width, where)), where};
  }

 private:
  Tensor<T> make(const std::string& name, const RowHint& in, Where where) const {
    const Init init = Init::uniform(1 / std::sqrt(static_cast<double>(width)));
    return param<T>(name, {.in = in, .out = {Gates * width}, .init = init}, where);
  }
};

}  // namespace weft::detail

namespace weft::nn {

template <Element T = float>
struct Lstm : detail::RecurrentWeights<T, 4> {
  Lstm(const std::string& name, std::int64_t width, Where where = Where::current())
      : detail::RecurrentWeights<T, 4>(name, width, where) {}

  /// The last output, and the cell.
  using State = std::tuple<Tensor<T>, Tensor<T>>;

  /// The last state, and every output.
  template <TensorLike X>
  std::pair<State, Tensor<T>> run(const X& xs, const State& first,
                                  Where where = Where::current()) const {
    const Context scope = detail::layer_context(this->input_weights, ".input.w");
    const auto step = [&](const State& state, const Tensor<T>& from_input) {
      const auto& [hidden, cell] = state;
      const Tensor<T> all(from_input + this->hidden_weights * hidden, where);
      const auto open = [&](int number) { return sigmoid(this->gate(all, number)); };
      const Tensor<T> kept(mul(open(1), cell) + mul(open(0), tanh(this->gate(all, 2))), where);
      const Tensor<T> output(mul(open(3), tanh(kept)), where);
      return std::pair(State(output, kept), output);
    };
    const auto spread = [&](const Tensor<T>& part) {
      return this->spread(part, "Lstm", xs.shape(where), where);
    };
    return scan(step, State{spread(std::get<0>(first)), spread(std::get<1>(first))},
                this->input_weights * xs + (this->input_bias + this->hidden_bias), where);
  }

  /// Every output, from a state of zeros.
  template <TensorLike X>
  Tensor<T> operator()(const X& xs, Where where = Where::current()) const {
    const Tensor<T> zero = constant(zeros<T>({}), where);
    return run(xs, {zero, zero}, where).second;
  }
};

template <Element T = float>
struct Gru : detail::RecurrentWeights<T, 3> {
  Gru(const std::string& name, std::int64_t width, Where where = Where::current())
      : detail::RecurrentWeights<T, 3>(name, width, where) {}

  /// The last output.
  using State = Tensor<T>;

  template <TensorLike X>
  std::pair<State, Tensor<T>> run(const X& xs, const State& first,
                                  Where where = Where::current()) const {
    const Context scope = detail::layer_context(this->input_weights, ".input.w");
    const auto step = [&](const State& hidden, const Tensor<T>& x) {
      const Tensor<T> h(this->hidden_weights * hidden + this->hidden_bias, where);
      const auto open = [&](int number) {
        return sigmoid(this->gate(x, number) + this->gate(h, number));
      };
      const Tensor<T> fresh(tanh(this->gate(x, 2) + mul(open(0), this->gate(h, 2))), where);
      const Tensor<T> output(fresh + mul(open(1), hidden - fresh), where);
      return std::pair(output, output);
    };
    return scan(step, this->spread(first, "Gru", xs.shape(where), where),
                this->input_weights * xs + this->input_bias, where);
  }

  template <TensorLike X>
  Tensor<T> operator()(const X& xs, Where where = Where::current()) const {
    return run(xs, constant(zeros<T>({}), where), where).second;
  }
};

}  // namespace weft::nn
