// Convolution and pooling of `batch|height,width,channels`, or of the same with one or three
// spatial axes. Each is one spec.
#pragma once
#include <weft/nn/pass.hpp>
#include <weft/nn/precise.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::nn {

enum class Padding : std::uint8_t {
  /// Windows are centred on every `stride`-th point, and skip what lies outside.
  same,
  /// Windows lie wholly inside.
  valid
};

struct ConvolutionOptions {
  std::int64_t size = 3, stride = 1, dilation = 1;
  /// Each group of output channels sees one group of input channels. With a group for each input
  /// channel, it is depthwise.
  std::int64_t groups = 1;
  Padding padding = Padding::same;
  bool bias = true;
};

struct PoolingOptions {
  std::int64_t size = 2, stride = size;
  Padding padding = Padding::valid;
};

}  // namespace weft::nn

namespace weft::detail {

/// Those of the output row but the last: 1, 2 or 3.
int spatial_axes(std::string_view op, const NodeRef& image, Family family, Where where);
void require_steps(std::string_view op, std::initializer_list<std::int64_t> steps, Where where);
/// Gives a kernel that has had no use its windows' axes.
void shape_kernel(const NodeRef& kernel, int axes, std::int64_t size);

/// What a convolution and its transpose share.
template <class T>
struct Filters {
  Filters(const std::string& name, std::int64_t channels, const nn::ConvolutionOptions& chosen,
          Where where)
      : kernel(param<T>(name + ".kernel", {.out = {channels}}, where)), options(chosen) {
    if (options.bias)
      bias = param<T>(name + ".b", {.in = no_axes, .out = {channels}, .init = Init::constant(0)},
                      where);
  }

  /// The kernel has shape `size,size,input channels of a group->channels`, with a `size` for each
  /// spatial axis.
  Tensor<T> kernel, bias;
  nn::ConvolutionOptions options;

 protected:
  int prepare_for(const NodeRef& image, Where where) const {
    const int axes = spatial_axes("convolution", image, Family::tensor, where);
    require_steps("convolution", {options.size, options.stride, options.dilation}, where);
    shape_kernel(node_of(kernel), axes, options.size);
    return axes;
  }

  template <Text Same, Text Valid, class X>
  Tensor<T> filter(const X& image, Where where) const {
    const Context scope = layer_context(kernel, ".kernel");
    const auto x = erased(image);
    const auto s = dim<"s">(options.stride);
    const auto d = dim<"d">(options.dilation);
    const auto g = dim<"g">(options.groups, where);
    const auto filtered = options.padding == nn::Padding::same ? einsum<Same>(x, kernel, s, d, g)
                                                               : einsum<Valid>(x, kernel, s, d, g);
    return options.bias ? Tensor<T>(filtered + bias, where) : Tensor<T>(filtered, where);
  }
};

/// Folds each window by `Einmax` or `Einsum`.
template <class Fold, class X>
auto pooled(const X& x, int axes, const nn::PoolingOptions& options, Where where) {
  require_steps("pooling", {options.size, options.stride}, where);
  const auto s = dim<"s">(options.stride);
  const auto i = dim<"i">(options.size);
  const auto j = dim<"j">(options.size);
  const auto k = dim<"k">(options.size);
  if (options.padding == nn::Padding::same) {
    return axes == 1   ? call_spec<Fold, "...|s*x=+i,c=>...|x,c">(x, s, i)
           : axes == 2 ? call_spec<Fold, "...|s*y=+i,s*x=+j,c=>...|y,x,c">(x, s, i, j)
                       : call_spec<Fold, "...|s*z=+i,s*y=+j,s*x=+k,c=>...|z,y,x,c">(x, s, i, j, k);
  }
  return axes == 1   ? call_spec<Fold, "...|s*x<+i,c=>...|x,c">(x, s, i)
         : axes == 2 ? call_spec<Fold, "...|s*y<+i,s*x<+j,c=>...|y,x,c">(x, s, i, j)
                     : call_spec<Fold, "...|s*z<+i,s*y<+j,s*x<+k,c=>...|z,y,x,c">(x, s, i, j, k);
}

}  // namespace weft::detail

namespace weft::nn {

template <Element T = float>
struct Convolution : detail::Filters<T> {
  Convolution(const std::string& name, std::int64_t channels, const ConvolutionOptions& chosen = {},
              Where where = Where::current())
      : detail::Filters<T>(name, channels, chosen, where) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& image, Where where = Where::current()) const {
    switch (this->prepare_for(detail::consumed(image), where)) {
      case 1:
        return this->template filter<"...|s*x=+d*i,(g,c);i,c->(g,o)=>...|x,(g,o)",
                                     "...|s*x<+d*i,(g,c);i,c->(g,o)=>...|x,(g,o)">(image, where);
      case 2:
        return this->template filter<"...|s*y=+d*i,s*x=+d*j,(g,c);i,j,c->(g,o)=>...|y,x,(g,o)",
                                     "...|s*y<+d*i,s*x<+d*j,(g,c);i,j,c->(g,o)=>...|y,x,(g,o)">(
            image, where);
      default:
        return this->template filter<
            "...|s*z=+d*i,s*y=+d*j,s*x=+d*k,(g,c);i,j,k,c->(g,o)=>...|z,y,x,(g,o)",
            "...|s*z<+d*i,s*y<+d*j,s*x<+d*k,(g,c);i,j,k,c->(g,o)=>...|z,y,x,(g,o)">(image, where);
    }
  }
};

/// Each point adds its window into a larger image: `stride` times as large, with `Padding::same`.
template <Element T = float>
struct TransposedConvolution : detail::Filters<T> {
  TransposedConvolution(const std::string& name, std::int64_t channels,
                        const ConvolutionOptions& chosen = {}, Where where = Where::current())
      : detail::Filters<T>(name, channels, chosen, where) {}

  template <TensorLike X>
  Tensor<T> operator()(const X& image, Where where = Where::current()) const {
    switch (this->prepare_for(detail::consumed(image), where)) {
      case 1:
        return this->template filter<"...|x,(g,c);i,c->(g,o)=>...|s*x=+d*i,(g,o)",
                                     "...|x,(g,c);i,c->(g,o)=>...|s*x<+d*i,(g,o)">(image, where);
      case 2:
        return this->template filter<"...|y,x,(g,c);i,j,c->(g,o)=>...|s*y=+d*i,s*x=+d*j,(g,o)",
                                     "...|y,x,(g,c);i,j,c->(g,o)=>...|s*y<+d*i,s*x<+d*j,(g,o)">(
            image, where);
      default:
        return this->template filter<
            "...|z,y,x,(g,c);i,j,k,c->(g,o)=>...|s*z=+d*i,s*y=+d*j,s*x=+d*k,(g,o)",
            "...|z,y,x,(g,c);i,j,k,c->(g,o)=>...|s*z<+d*i,s*y<+d*j,s*x<+d*k,(g,o)">(image, where);
    }
  }
};

template <Shaped X>
auto max_pool(const X& image, const PoolingOptions& options = {}, Where where = Where::current()) {
  using namespace detail;
  const int axes = spatial_axes("max_pool", consumed(image), X::Tree::family, where);
  return pooled<Einmax>(erased(image), axes, options, where);
}

/// Points outside a padded image count as 0.
template <Shaped X>
auto average_pool(const X& image, const PoolingOptions& options = {},
                  Where where = Where::current()) {
  using namespace detail;
  const int axes = spatial_axes("average_pool", consumed(image), X::Tree::family, where);
  return pooled<Einsum>(erased(with_fractions(image)), axes, options, where) /
         std::pow(options.size, axes);
}

}  // namespace weft::nn
