// Many cases in one routine, so that they cost one compilation, each held to the reference.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "support/checks.hpp"

namespace on_gpu {

using namespace weft;
using namespace checks;

/// The one that WEFT_TEST_DEVICE names, or the first GPU.
Device tested_device();

/// Random, from -2 to 2, and different each time.
Array<double> fresh_values(const Shape& shape);

template <class T = float>
Tensor<T> given(const Shape& shape) {
  return constant(Array<T>(cast<T>(fresh_values(shape))));
}
template <class T = float>
Tensor<T> learnt(const Shape& shape) {
  return param("p", Array<T>(cast<T>(fresh_values(shape))));
}
/// Random, from 0 to below `limit`.
Tensor<int> indices_below(int limit, const Shape& shape);

/// The sums are floats, so only the result's own rounding to 11 or 8 bits shows.
inline constexpr double of_f16 = 1.0 / 1024, of_bf16 = 1.0 / 128;

class Batch {
 public:
  /// For sums of a few thousand floats in another order, as a part of the largest value.
  static constexpr double of_floats = 2e-5;

  template <class X>
  void add(const std::string& name, const X& x, double tolerance = of_floats) {
    add_tensor<typename X::value_type>(name, x, tolerance);
  }
  /// The value, and the gradients of a random sum of it. Its parameters are its own, and have these
  /// types.
  template <class First = float, class... Others>
  void add_with_gradients(const std::string& name, const Tensor<float>& y,
                          double tolerance = of_floats) {
    const Tensor<float> loss = add_loss(name, y, tolerance);
    watch_gradients<First>(name, loss, tolerance);
    (watch_gradients<Others>(name, loss, tolerance), ...);
  }
  /// A tensor that the code assigns to. It is set back before each run.
  template <class T>
  Tensor<T> assigned(const std::string& name, const Array<T>& start, double tolerance = of_floats) {
    const Tensor<T> leaf = state(name, start);
    resets_.emplace_back([=] { leaf.set(start); });
    watch(name, leaf, tolerance);
    return leaf;
  }

  /// Also checks that the source has kernels of these methods.
  void check(const std::vector<std::string>& methods = {},
             Device against = Device::reference()) const;

  std::string source() const { return hip_source(code, precision); }

  Code code;
  Precision precision = Precision::exact;

 private:
  struct Watched {
    std::string name;
    std::function<Array<double>()> read;
    double tolerance;
  };

  template <class T>
  void add_tensor(const std::string& name, const Tensor<T>& y, double tolerance) {
    code += forward(y);
    watch(name, y, tolerance);
  }
  template <class T>
  void watch(const std::string& name, const Tensor<T>& y, double tolerance) {
    watched_.push_back({name, [=] { return Array<double>(cast<double>(y.value())); }, tolerance});
  }
  Tensor<float> add_loss(const std::string& name, const Tensor<float>& y, double tolerance);
  template <class T>
  void watch_gradients(const std::string& name, const Tensor<float>& loss, double tolerance) {
    for (const Tensor<T>& p : parameters<T>(loss)) {
      watched_.push_back({"a gradient of " + name,
                          [=] { return Array<double>(cast<double>(p.grad())); }, tolerance});
    }
  }
  std::vector<Array<double>> outcome(Device device) const;

  std::vector<Watched> watched_;
  std::vector<std::function<void()>> resets_;
};

// Each kind of kernel. They are run here, and given to the vendors' compilers.
Batch pointwise_cases();
Batch reduction_cases();
Batch ordered_cases();
Batch sorted_cases();
Batch contraction_cases();
Batch window_cases();
Batch half_cases();
Batch large_tile_cases();
Batch rounded_factor_cases();
Batch row_cases();
Batch attention_cases();
Batch fast_attention_cases();
/// Every row of the op table at every type, and every conversion.
std::string source_of_every_op();

}  // namespace on_gpu
