// tests/fixtures/training/make.py wrote the operands, and PyTorch's values and gradients.
#include <weft/io.hpp>
#include <weft/nn.hpp>

#include <string>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

template <class T = float>
Array<T> pytorch_array(const std::string& name) {
  return Safetensors(WEFT_FIXTURES "/training/layers.safetensors").get<T>(name);
}

double distance_from_pytorch(const Array<float>& got, const std::string& name) {
  return distance(rearrange<"... -> ...">(got), pytorch_array(name));
}

/// Checks `y`, and the gradients of all the parameters that it has, its input among them.
void check_pytorch_layer(const std::string& name, const Tensor<float>& y,
                         const Code& updates = {}) {
  CAPTURE(name);
  for (const Tensor<float>& p : parameters(y)) p.set(pytorch_array(name + "/" + p.label()));
  const Array<float> upstream = reshape(pytorch_array(name + "/upstream"), y.shape());
  run({updates, forward(y), backprop(sum(mul(y, upstream)))});
  CHECK(distance_from_pytorch(y.value(), name + "/y") < 1e-5);
  for (const Tensor<float>& p : parameters(y)) {
    CAPTURE(p.label());
    CHECK(distance_from_pytorch(p.grad(), name + "/" + p.label() + ".grad") < 1e-5);
  }
}

}  // namespace

TEST_CASE("each kind of convolution has PyTorch's value and gradients") {
  using nn::Convolution, nn::TransposedConvolution;
  constexpr nn::Padding valid = nn::Padding::valid;
  const Tensor<float> x = param("x", zeros("2|5,6,4"));
  check_pytorch_layer("strided", Convolution("layer", 3, {.stride = 2})(x));
  check_pytorch_layer("dilated", Convolution("layer", 3, {.dilation = 2})(x));
  check_pytorch_layer("grouped",
                      Convolution("layer", 6, {.size = 2, .groups = 2, .padding = valid})(x));
  check_pytorch_layer("depthwise", Convolution("layer", 4, {.groups = 4})(x));
  check_pytorch_layer("transposed", TransposedConvolution("layer", 1, {.stride = 2})(x));
  check_pytorch_layer(
      "transposed_groups",
      TransposedConvolution("layer", 6, {.size = 2, .groups = 2, .padding = valid})(x));
}

TEST_CASE("pooling has PyTorch's value and gradient") {
  const nn::PoolingOptions padded{.size = 3, .stride = 2, .padding = nn::Padding::same};
  const Tensor<float> x = param("x", zeros("2|5,6,4"));
  check_pytorch_layer("max_pool", nn::max_pool(x));
  check_pytorch_layer("max_pool_padded", nn::max_pool(x, padded));
  check_pytorch_layer("average_pool", nn::average_pool(x));
  check_pytorch_layer("average_pool_padded", nn::average_pool(x, padded));
}

TEST_CASE("batch norm keeps PyTorch's running statistics, and evaluates by them") {
  const nn::BatchNorm norm("layer", 4);
  const Tensor<float> x = param("x", zeros("2|3,2,4"));
  for (const std::string name :
       {"batch_norm_first", "batch_norm_second", "batch_norm_evaluation"}) {
    nn::Pass pass{name.ends_with("evaluation") ? nn::Mode::evaluation : nn::Mode::training};
    const Tensor<float> y = norm(x, pass);
    check_pytorch_layer(name, y, pass.updates);
    CHECK(distance_from_pytorch(norm.running_mean.value(), name + "/mean") < 1e-5);
    CHECK(distance_from_pytorch(norm.running_variance.value(), name + "/variance") < 1e-5);
  }
}

TEST_CASE("RMS norm, attention and the activations have PyTorch's values and gradients") {
  const Tensor<float> x = param("x", zeros("2,5|8"));
  check_pytorch_layer("rms_norm", nn::RmsNorm("layer")(x));
  check_pytorch_layer("rotary", nn::Attention("layer", 8, {.heads = 2, .rotary = true})(x));
  check_pytorch_layer("unmasked", nn::Attention("layer", 8, {.heads = 4, .causal = false})(x));
  check_pytorch_layer("silu", nn::silu(x));
  check_pytorch_layer("log_softmax", nn::log_softmax(x));
}

TEST_CASE("each loss has PyTorch's value and gradient") {
  const Tensor<float> x = param("x", zeros({4, 5}));
  check_pytorch_layer("cross_entropy",
                      nn::cross_entropy(x, pytorch_array<int>("cross_entropy/target")));
  check_pytorch_layer("squared", nn::mean_squared_error(x, pytorch_array("squared/target")));
  check_pytorch_layer("absolute", nn::mean_absolute_error(x, pytorch_array("absolute/target")));
  check_pytorch_layer("huber", nn::huber_loss(x, pytorch_array("huber/target"), 1.5));
  check_pytorch_layer("binary", nn::binary_cross_entropy(x, pytorch_array("binary/target")));
}
