// Products with frozen weights, against sums in `double` of the values that those hold.
#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

template <class T = float>
Array<T> drawn(const Shape& shape) {
  return cast<T>(random_array(shape, pick(0, 1000)));
}

template <class T>
Array<double> product_of(const Array<float>& x, const Tensor<T>& w) {
  return einsum<"m|k;n,k=>m|n">(cast<double>(x), cast<double>(w.value()));
}

/// One plan serves every number of rows, with the same bits on any threads.
template <class T>
void demand_products(const Tensor<T>& w, Precision precision, double tolerance) {
  const std::int64_t depth = w.shape()[1];
  const Tensor<float> x = input("x", Shape(fmt::format("m<=90|{}", depth)));
  const Array<float> bias = drawn({w.shape()[0]});
  const Tensor<float> y = abs(as_matrix(w) * x + bias);
  const Routine alone = compile(forward(y), Device::cpu(1), {.precision = precision}),
                shared = compile(forward(y), Device::cpu(pick(2, 5)), {.precision = precision});
  demand(explain(alone).find(" weights, ") != std::string::npos, explain(alone));
  for (const int rows : {1, pick(2, 8), pick(9, 90)}) {
    const Array<float> given = as_batch(drawn({rows, depth}));
    x.set(given);
    alone();
    const Array<float> got = y.value();
    demand(distance(cast<double>(got), abs(product_of(given, w) + cast<double>(bias))) < tolerance,
           fmt::format("{} rows of {}", rows, explain(alone)));
    shared();
    demand(y.value().to_vector() == got.to_vector(), "the threads changed the bits");
  }
}

}  // namespace

TEST_CASE("products read groups of any size, exactly or by rounded rows") {
  for_all(40, [] {
    const int groups[] = {32, 32, 64, 16, pick(1, 100), 4096};
    const Shape shape{pick(0, 3) == 0 ? 16 * pick(1, 80) : pick(2, 150),
                      pick(0, 3) == 0 ? 32 * pick(1, 20) : pick(2, 150)};
    const Tensor<float> w =
        frozen(drawn(shape), {.bits = 4 * pick(1, 2), .group = groups[pick(0, 5)]});
    demand_products(w, Precision::exact, 2e-6);
    demand_products(w, Precision::fast, 0.015);
  });
}

TEST_CASE("products read halves as they are stored") {
  for_all(24, [] {
    const Shape shape{pick(91, 300), pick(0, 3) == 0 ? pick(500, 700) : pick(16, 150)};
    demand_products(frozen(drawn<bf16>(shape)), Precision::exact, 2e-6);
    demand_products(frozen(drawn<f16>(shape)), Precision::exact, 2e-6);
  });
}

TEST_CASE("rounded rows are exact where bytes hold them, even at the ends of the codes") {
  for (const int bits : {4, 8}) {
    const double end = bits == 4 ? -8 : 127;
    const Array<float> signs = where(arange<int>(80) % 3 == 0, -1, ones({80}));
    const Array<float> near_the_end =
        where(arange<int>(64) % 32 == 0, end, full({64}, bits == 4 ? 7 : -127));
    const Tensor<float> w = frozen(mul(unsqueeze(signs, 1), near_the_end), {.bits = bits});
    const Array<float> x = as_batch(expand(unsqueeze(127 * slice(signs, 0, {0, 9}), 1), {9, 64}));
    const Tensor<float> y = as_matrix(w) * constant(x);
    compile(forward(y), Device::cpu(), {.precision = Precision::fast})();
    CHECK(distance(cast<double>(y.value()), product_of(x, w)) < 2e-7);
    x.set_at({2, 40}, not_a_number);
    compile(forward(y), Device::cpu(), {.precision = Precision::fast})();
    CHECK(sum(is_nan(y.value())).item() == 80);
  }
}

TEST_CASE("products take weights and operands in any layout") {
  const Array<float> values = cast<float>(random_array({96, 48}, 1));
  const Tensor<float> x = constant(Array<float>(cast<float>(random_array({48, 11}, 2))));
  const auto check_all = [&](const auto& w) {
    const auto heads = reshape(w, {4, 24, 6, 8});
    const Tensor<float> total = state("total", ones({96, 11}));
    const std::vector<Tensor<float>> results{
        einsum<"nk,km->nm">(w, x),
        einsum<"nk,km->mn">(slice(w, 0, {16, 50}), x),
        einsum<"nk,km->mn">(slice(w, 0, {3}), slice(x, 1, {0, 2})),
        einsum<"nk,km->mn">(slice(w, 1, {8}), slice(x, 0, {8})),
        einsum<"kn,km->mn">(slice(w, 0, {0, 48}), x),
        einsum<"abcd,dcm->bma">(heads, reshape(x, {8, 6, 11})),
        einsum<"abcd,dc->ab">(heads, reshape(select(x, 1, 4), {8, 6})),
        einsum<"ik,jk->ij">(cast<float>(w), cast<float>(w)),
        gradient(pow(einsum<"nk,km->nm">(w, x), 2), x),
        cast<float>(take(w, 0, array_of<int>({95, 0, 17})))};
    Code code{assign<"=+", "nk;km=>nm">(total, mul(w, x))};
    for (const Tensor<float>& each : results) code += forward(each);
    const auto outcome = [&](Device device) {
      total.set(ones({96, 11}));
      run(code, device);
      std::vector<Array<double>> all{cast<double>(total.value())};
      for (const Tensor<float>& each : results) all.emplace_back(cast<double>(each.value()));
      return all;
    };
    const auto expected = outcome(Device::reference()), got = outcome(Device::cpu());
    for (std::size_t at = 0; at < got.size(); ++at)
      CHECK_MESSAGE(distance(got[at], expected[at]) < 2e-6, at);
  };
  check_all(frozen(values, {.bits = 4}));
  check_all(frozen(values, {.bits = 8, .group = 20}));
  check_all(frozen(cast<bf16>(values)));
}
