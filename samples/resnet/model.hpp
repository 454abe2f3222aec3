// ResNet-18 (He and others, 2016), on the weights that timm saves. The file gives the widths.
#pragma once
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "../hub/model_files.hpp"

namespace samples {

/// An image of `height,width,3` gives a logit for each class.
inline weft::Tensor<float> resnet(const weft::Tensor<float>& image, std::int64_t classes,
                                  const weft::Safetensors& file) {
  using namespace weft;
  using Features = Tensor<float>;
  const auto convolve = [&](const std::string& name, const Features& x, int size, int stride) {
    const Shape stored = file.shape(name + ".weight");
    const std::int64_t channels = stored.rank() > 0 ? stored[0] : 1;
    const Features kernel = param(name + ".weight", {no_axes, {channels, -1, size, size}});
    return Features(einsum<"s*y=+i,s*x=+j,c;o,c,i,j=>y,x,o">(x, kernel, dim<"s">(stride)));
  };
  const auto norm = [](const std::string& name, const Features& x) {
    nn::Pass evaluation;
    return nn::BatchNorm(name, x.shape()[-1])(x, evaluation);
  };
  const auto block = [&](const std::string& name, Features x, int stride) {
    const Features inner = relu(norm(name + "bn1", convolve(name + "conv1", x, 3, stride)));
    const Features change = norm(name + "bn2", convolve(name + "conv2", inner, 3, 1));
    if (change.shape() != x.shape() || stride > 1)
      x = norm(name + "downsample.1", convolve(name + "downsample.0", x, 1, stride));
    return Features(relu(x + change));
  };
  const auto network = nn::layer("resnet", [&] {
    Features x = relu(norm("bn1", convolve("conv1", image, 7, 2)));
    x = nn::max_pool(x, {.size = 3, .stride = 2, .padding = nn::Padding::same});
    for (int stage = 1; stage <= 4; ++stage) {
      x = block(fmt::format("layer{}.0.", stage), x, stage == 1 ? 1 : 2);
      x = block(fmt::format("layer{}.1.", stage), x, 1);
    }
    return param("fc.weight") * mean(x, {0, 1}) + param("fc.bias", {no_axes, {classes}});
  });
  Features logits = network();
  load_parameters(file, network.tensors(), name_in_model, {.unused = {"*.num_batches_tracked"}});
  return logits;
}

}  // namespace samples
