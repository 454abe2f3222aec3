// Layers' and losses' further options, against what PyTorch gives in float64.
#include <weft/nn.hpp>
#include "support/checks.hpp"

#include <numbers>

using namespace weft;
using namespace checks;

namespace {

/// sin(k), sin(2k), and so on.
Array<double> waves(const Shape& shape, int k = 1) {
  return reshape(sin(k * arange<double>(shape.size()) + k), shape);
}

/// The sum of the elements times cos(0), cos(1), and so on.
template <class X>
bool has_digest(const X& y, double expected) {
  const Array<double> values = flatten(eval(Tensor<double>(y + constant(zeros<double>({})))));
  return std::abs(sum(mul(values, cos(arange<double>(values.size())))).item() - expected) < 1e-11;
}

template <class Layer>
Tensor<double> convolved(const Shape& image, const Shape& kernel, nn::ConvolutionOptions options) {
  const Layer layer("layer", kernel[0], options);
  Tensor<double> y = layer(constant(waves(image)));
  layer.kernel.set(waves(kernel, 2));
  return y;
}

}  // namespace

TEST_CASE("cross entropy leaves out an ignored label, and smooths") {
  const Tensor<double> logits = param("logits", waves({4, 5}));
  const Array<int> labels = array_of<int>({1, -100, 4, 0});
  CHECK(has_digest(nn::cross_entropy(logits, labels, {.ignored = -100}), 1.421211473997));
  CHECK_ERROR("index -100 is outside", eval(nn::cross_entropy(logits, labels, {})));
  const Tensor<double> smooth =
      nn::cross_entropy(logits, labels, {.ignored = -100, .smoothing = 0.1});
  CHECK(gradient_error(smooth) < 1e-8);
  logits.set_at({1, 2}, not_a_number);
  CHECK(has_digest(smooth, 1.465179571255));
  CHECK(eval(gradient(smooth, logits))(1, 2) == 0);
  CHECK(has_digest(nn::cross_entropy(logits, full<int>({4}, 2), {.ignored = 2}), 0));
  CHECK_ERROR("index -100 is outside", eval(nn::cross_entropy(logits, labels, {.smoothing = 0.1})));
  CHECK_ERROR("the smoothing must be from 0 to 1",
              nn::cross_entropy(logits, labels, {.smoothing = 2}));
}

TEST_CASE("the exact GELU, group norm and Xavier's values") {
  CHECK(has_digest(nn::gelu_exact(3 * waves({7})), 5.690392899822));
  const nn::GroupNorm<double> norm("norm", 2);
  const Tensor<double> y = norm(constant(waves("2|3,2,6")));
  norm.gain.set(waves({6}, 2));
  norm.bias.set(waves({6}, 3));
  CHECK(has_digest(y, -5.747464140063));
  const Array<float> drawn = param("w", {{100}, {50}, false, Init::xavier()}).value();
  CHECK(amax(abs(drawn)).item() == doctest::Approx(0.2).epsilon(0.001));
  const Array<float> kernel = param("k", {no_axes, {32, 16, 3, 3}, false, Init::xavier()}).value();
  CHECK(amax(abs(kernel)).item() == doctest::Approx(0.11785).epsilon(0.001));
  CHECK_ERROR("needs a momentum", nn::sgd({norm.gain}, {.nesterov = true}));
}

TEST_CASE("convolutions and pools take one and three spatial axes") {
  using Forward = nn::Convolution<double>;
  using Transposed = nn::TransposedConvolution<double>;
  constexpr nn::Padding valid = nn::Padding::valid, same = nn::Padding::same;
  const Shape line("2|7,4"), volume("1|4,5,3,2");
  CHECK(has_digest(convolved<Forward>(line, {6, 3, 2}, {.stride = 2, .dilation = 2, .groups = 2}),
                   0.205095008351));
  CHECK(has_digest(convolved<Forward>(volume, {3, 2, 2, 2, 2}, {.size = 2, .padding = valid}),
                   -2.330713592223));
  CHECK(has_digest(convolved<Transposed>("2|4,2", {3, 3, 2}, {.stride = 2}), 0.283674649213));
  CHECK(has_digest(
      convolved<Transposed>(volume, {3, 2, 2, 2, 2}, {.size = 2, .stride = 2, .padding = valid}),
      4.191586670421));
  CHECK(has_digest(nn::max_pool(waves(line), {3, 2, same}), 1.373932077488));
  CHECK(has_digest(nn::max_pool(waves(volume)), 1.423519968955));
  CHECK(has_digest(nn::average_pool(waves(volume), {3, 2, same}), 0.219028162102));
  CHECK(shape_text(Forward("open", 4)(constant(waves("1|8,2")) + param<double>("b"))) == "1|8,4");
  CHECK_ERROR("stride and dilation must be at least 1", nn::max_pool(waves(line), {.stride = 0}));
  CHECK_ERROR("max_pool: the output row must be one to three spatial axes",
              nn::max_pool(waves("2|7")));
}

TEST_CASE("attention takes a scale and a bias") {
  const Shape shape("2,3|2,4");
  const Array<double> slopes({2, 1, 1}, {0.5, 0.25});
  const auto alibi = [&](const auto& /*scores*/) {
    return mul(slopes, arange<double>(3) - unsqueeze(arange<double>(3), 1));
  };
  const auto attend_with = [&](const auto& queries, const auto& bias) {
    return nn::attend(queries, waves(shape, 2), waves(shape, 3), nn::sees_the_past,
                      {.scale = 0.7, .bias = bias});
  };
  CHECK(has_digest(attend_with(waves(shape), alibi), 0.264983623862));
  Tensor<double> table = param("table", waves({2, 3, 3}));
  CHECK(gradient_error(attend_with(constant(waves(shape)),
                                   [&](const auto& /*scores*/) { return table; })) < 1e-8);
  CHECK_ERROR(
      "a bias of shape 5 doesn't fit",
      Array<double>(attend_with(waves(shape), [](const auto& /*scores*/) { return waves({5}); })));
}

TEST_CASE("heads of queries share those of keys as if they were repeated") {
  const Tensor<double> q = param("q", waves("2,3|6,4")), k = param("k", waves("2,5|2,4", 2));
  const Array<double> v = waves("2,5|2,4", 3);
  const auto spread = [](const auto& x) { return take(x, -2, arange<int>(6) / 3); };
  const Tensor<double> shared = nn::attend(q, k, v, nn::sees_the_past);
  CHECK(distance(eval(shared), eval(nn::attend(q, spread(k), spread(v), nn::sees_the_past))) <
        1e-14);
  CHECK(gradient_error(pow(shared, 2)) < 1e-7);
  CHECK(shape_text(nn::attend(q + param<double>("b"), k + param<double>("c"), v, nn::sees_all)) ==
        "2,3|6,4");
  CHECK_ERROR("can't share 4 of keys", nn::attend(q, waves("2,5|4,4"), v, nn::sees_all));

  const nn::Attention<double> layer("heads", 8, {.heads = 4, .rotary = true, .key_heads = 2});
  const Tensor<double> x = constant(waves("5|8"));
  const nn::KeyValueCache<double> cache = layer.make_cache(5);
  nn::Pass pass;
  CHECK(distance(eval(layer(x)), eval(layer(x, arange<int>(5), cache, pass))) < 1e-14);
  CHECK(shape_text(cache.keys) == "past<=5|2,2");
  CHECK_ERROR("key_heads that divide", nn::Attention("odd", 8, {.heads = 4, .key_heads = 3}));
}

TEST_CASE("a cache of one's own attends as the whole sequence does, a few tokens at a time") {
  const Array<double> q = waves("5|4,2"), k = waves("5|2,2", 2), v = waves("5|2,2", 3);
  const Array<double> whole = nn::attend(q, k, v, nn::sees_the_past, {.scale = 0.3});
  const Shape past("past<=8|2,2");
  const nn::KeyValueCache<double> cache{state<double>("k", past), state<double>("v", past)};
  const Tensor<int> places = input<int>("places", "n<=3|");
  const auto rows = [&](const Array<double>& x) { return take(constant(x), 0, places); };
  const Tensor<double> mixed = cache.attend(rows(q), rows(k), rows(v), places, {.scale = 0.3});
  const Routine routine = compile(forward(mixed));
  for (const auto& [begin, end] : {std::pair(0, 3), {3, 4}, {4, 5}}) {
    places.set(arange<int>(begin, end));
    routine.set_length("past", end);
    routine();
    CHECK(distance(mixed.value(), slice(whole, 0, {begin, end})) < 1e-14);
  }
  routine.set_length("past", 4);
  CHECK_ERROR("position 4 is past the cache's length", routine());
}

TEST_CASE("a rotation takes speeds of its own") {
  const double quarter = std::numbers::pi / 2;
  const Array<double> x("1|1,4", {1, 2, 3, 4}), speeds({2}, {quarter / 2, quarter});
  CHECK(distance(nn::rotate(x, array_of<int>({2}), speeds),
                 Array<double>("1|1,4", {-3, -2, 1, -4})) < 1e-14);
  CHECK(nn::rotation_speeds(4, 100)(1) == doctest::Approx(0.1));
  CHECK_ERROR("rotate: the output row must be heads and then 2 features, but the shape is 1|1,4",
              nn::rotate(x, array_of<int>({2}), 2));
  CHECK_ERROR("the width of a head can't be 5", nn::rotate(x, array_of<int>({2}), 5));
  CHECK_ERROR("rotate: the speeds must be one output axis",
              nn::rotate(x, array_of<int>({2}), Array<double>(unsqueeze(speeds, 1))));
}

TEST_CASE("a rotation takes extents that happen to be alike") {
  for (const char* shape : {"2|1,2", "1,2|1,2", "2,2|2,2", "2|2,4"}) {
    const Array<double> x = waves(shape),
                        speeds = full<double>({x.shape()[-1] / 2}, std::numbers::pi);
    const Array<std::int64_t> odd = 2 * axis_index(select(select(x, -1, 0), -1, 0), -1) + 1;
    CHECK(distance(nn::rotate(x, odd, speeds), -x) < 1e-14);
  }
}

TEST_CASE("narrow dense weights give floats for floats") {
  const nn::Dense<bf16> dense("dense", 1);
  const Tensor<float> y = dense(constant(array_of({1 + 0x1p-12F})));
  dense.weights.set(ones<bf16>({1, 1}));
  CHECK(eval(y).item() == 1 + 0x1p-12F);
}

TEST_CASE("attention's dropout drops whole shares, and only in training") {
  const nn::Attention<double> attention("attention", 1, {.causal = false, .dropout = 0.5});
  const Tensor<double> x = constant(ones<double>("500,2|1"));
  nn::Pass training{nn::Mode::training}, evaluation;
  const Tensor<double> dropped = attention(x, training), whole = attention(x, evaluation);
  attention.project.weights.set(ones<double>({3, 1, 1, 1}));
  attention.join.weights.set(ones<double>({1, 1, 1}));
  CHECK(eval(whole).to_vector() == Doubles(1000, 1));
  // Each of two halves is doubled or dropped.
  const Array<double> sums = eval(dropped);
  CHECK(sum(sums == 0 || sums == 1 || sums == 2).item() == 1000);
  CHECK(mean(sums == 1).item() == doctest::Approx(0.5).epsilon(0.05));
  CHECK_ERROR("needs a Pass", attention(x));
}
