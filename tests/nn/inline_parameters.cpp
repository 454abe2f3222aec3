// `nn::layer`, and state whose shape is inferred.
#include <weft/nn.hpp>
#include <weft/view/profile.hpp>
#include "support/checks.hpp"

#include <algorithm>

using namespace weft;
using namespace checks;

namespace {

auto make_mlp() {
  return nn::layer("mlp", [](const Tensor<float>& x) {
    return param("w2", {.out = {1}}) * relu(param("w1") * x + param("b1", {.out = {16}}));
  });
}

std::vector<std::string> labels_of(const std::vector<Tensor<float>>& tensors) {
  std::vector<std::string> labels(tensors.size());
  std::ranges::transform(tensors, labels.begin(), &Tensor<float>::label);
  std::ranges::sort(labels);
  return labels;
}

std::string line_after(int line) { return fmt::format("inline_parameters.cpp:{}", line + 1); }

}  // namespace

TEST_CASE("a layer's calls share the parameters that its first one made") {
  const auto mlp = make_mlp();
  const Array<float> batch = random_normal("5|3");
  const Tensor<float> all = mlp(constant(batch)), one = mlp(constant(select(batch, 0, 2)));
  CHECK(labels_of(parameters(all + one)) == std::vector<std::string>{"mlp.b1", "mlp.w1", "mlp.w2"});
  CHECK(eval(one).item() == doctest::Approx(eval(all)(2, 0)));
  CHECK(shape_text(mlp.get("w1")) == "3->16");
  CHECK(parameters(all + make_mlp()(constant(batch))).size() == 6);
  CHECK(param("outside").label() == "outside");
  CHECK_ERROR("layer mlp has no f32 tensor mlp.w3, but mlp.", mlp.get("w3"));
}

TEST_CASE("layers nest, hold the library's layers and state, and take any arguments") {
  const auto shared =
      nn::layer("shared", [](const auto& x) { return x + param("b", {.out = {2}}); });
  const auto net = nn::layer("net", [&](Tensor<float> x, int depth, nn::Pass& pass, bool twice) {
    for (int at = 0; at < depth; ++at) {
      const auto block = nn::layer(std::to_string(at), [&](const Tensor<float>& h) {
        return nn::BatchNorm("norm", 2)(nn::Dense("dense", 2)(h), pass);
      });
      x = twice ? block(block(x)) : block(x);
    }
    return std::pair(shared(x), state("calls", Shape()));
  });
  nn::Pass training{nn::Mode::training}, evaluation;
  const Tensor<float> x = constant(random_normal("4|2"));
  const auto [trained, calls] = net(x, 1, training, true);
  CHECK(net(x, 1, evaluation, false).second.id() == calls.id());
  CHECK(labels_of(net.tensors()) == std::vector<std::string>{"net.0.dense.b", "net.0.dense.w",
                                                             "net.0.norm.bias", "net.0.norm.gain",
                                                             "net.0.norm.mean",
                                                             "net.0.norm.variance", "net.calls"});
  CHECK(net.parameters().size() == 4);
  const auto cache = nn::layer("gpt", [] { return nn::Attention("heads", 4).make_cache(8); })();
  CHECK(cache.keys.label() == "gpt.heads.out.w.keys");
  CHECK(labels_of(shared.tensors()) == std::vector<std::string>{"shared.b"});
  eval(trained);
  CHECK(net.get("0.norm.variance").value()(0) != 1);
}

TEST_CASE("a label made twice in a call, or declared in two ways, is an error") {
  const auto twice = nn::layer("twice", [] { return param("w", {.out = {2}}) + param("w"); });
  CHECK_ERROR("twice.w is made twice in one call", twice());
  CHECK(param("w").label() == "w");
  const auto wide = nn::layer("wide", [](int width) { return param("w", {.out = {width}}); });
  wide(2);
  CHECK_ERROR("wide.w is declared as (f32 parameter of shape ...->3), but", wide(3));
  CHECK_ERROR("dots.in.w is made twice", nn::layer("dots", [] {
                param("in.w");
                nn::layer("in", [] { param("w"); })();
              })());
  CHECK_ERROR("has had none", make_mlp().tensors());
}

TEST_CASE("a parameter that doesn't fit a later call names both lines") {
  const auto mlp = make_mlp();
  const nn::Dense dense("dense", 4);
  const Tensor<float> three = constant(ones({3})), four = constant(ones({4}));
  const auto check_lines = [&](const auto& layer) {
    const std::string first = line_after(__LINE__);
    layer(three);
    const std::string second = line_after(__LINE__);
    const std::string error = error_of([&] { layer(four); });
    CHECK(error.c_str() == doctest::Contains(first.c_str()));
    CHECK(error.c_str() == doctest::Contains(second.c_str()));
  };
  check_lines(mlp);
  check_lines(dense);
  check_lines(nn::layer("gain", [](const auto& x) { return mul(param("g"), x); }));
  check_lines(nn::layer("outer", [](const auto& x) { return make_mlp()(x); }));
}

TEST_CASE("state takes its shape from its uses, and may start from an Init") {
  const Tensor<float> w = param("w", ones("2->3")), seen = state("seen"),
                      scale = state("scale", Init::constant(4));
  const Routine step = compile(assign<"=:">(seen, seen + mul(scale, w)));
  step();
  step();
  CHECK(shape_text(seen) == "2->3");
  CHECK(seen.value().to_vector() == Floats(6, 8));
  CHECK(parameters(seen + w).size() == 1);
  CHECK(shape_text(state("scalar", {})) == "()");
  CHECK_ERROR("has no batch row", run(assign<"=:">(state("delta"), constant(ones("5|3")))));
  CHECK_ERROR("nothing determines the shape of state idle", state("idle").value());
}

TEST_CASE("a profile groups its kernels by layer and direction, the costliest first") {
  const auto net = nn::layer("net", [](const Tensor<float>& x) {
    return nn::Dense("second", 40)(tanh(nn::Dense("first", 50)(x)));
  });
  Profile timed = profile(compile(backprop(pow(net(constant(ones("30|20"))), 2))), 1);
  for (KernelProfile& kernel : timed.kernels) {
    const bool is_costly = kernel.layer == "net.second" && kernel.is_backward;
    kernel.runs = {{0, is_costly ? 1 : kernel.layer == "net.first" ? 1e-3 : 1e-6}};
  }
  const std::string text = to_string(timed);
  const std::size_t costliest = text.find("net.second, backward, inline_parameters.cpp:");
  CHECK(costliest < text.find("net.first, forward"));
  CHECK(text.find("net.first, forward") < text.find("net.second, forward"));
  CHECK(text.find("net.second, forward") < text.find("total"));
  CHECK(text.find("net.second, backward", costliest + 1) == std::string::npos);
}
