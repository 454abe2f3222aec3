// Kinds of fault that users of other libraries have met, held to their right values on a GPU.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "batch.hpp"

namespace on_gpu {
namespace {

/// The cases are one routine, so that they cost one compilation.
class KnownValues {
 public:
  void add(const std::string& name, const Tensor<float>& y, const Floats& values) {
    code += forward(y);
    watch(name, [=] { return y.value(); }, values);
  }
  void add_gradient(const std::string& name, const Tensor<float>& y, const Tensor<float>& x,
                    const Floats& values) {
    code += backprop(y);
    watch(name, [=] { return x.grad(); }, values);
  }
  void watch(const std::string& name, const std::function<Array<float>()>& read,
             const Floats& values) {
    checks_.emplace_back([=] {
      const Floats got = read().to_vector();
      const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
      CHECK_MESSAGE(std::ranges::equal(got, values, same), fmt::format("{}: {}", name, got));
    });
  }

  void check() const {
    run(code, tested_device());
    for (const auto& each : checks_) each();
  }

  Code code;

 private:
  std::vector<std::function<void()>> checks_;
};

Tensor<float> all_ones(const Shape& shape) { return constant(ones(shape)); }

void add_specs(KnownValues& known) {
  const Tensor<float> a = state("a", array_of({{1, 2}, {3, 4}}));
  known.code += assign<"=:+", "ik;kj=>ij">(a, mul(a, a));
  known.watch("the result overlaps an operand", [=] { return a.value(); }, {7, 10, 15, 22});
  known.add("a strided view", constant(slice(array_of({{1, 2, 3}, {4, 5, 6}}), 1, {1, 3})) * 10,
            {20, 30, 50, 60});
  known.add("empty axes", einsum("ij,jk->ik", all_ones({2, 0}), all_ones({0, 2})), Floats(4, 0));
  known.add("an empty result", all_ones({0, 2}) + 1, {});
  known.add("a distant diagonal", einsum("abcb->ac", constant(reshape(arange(36), {2, 3, 2, 3}))),
            {21, 30, 75, 84});
  known.add("extent 1", einsum("i,i->", constant(array_of({2})), constant(array_of({3, 4, 5}))),
            {24});
  known.add("no shared axis", einsum("ij,kl->", all_ones({512, 512}), all_ones({512, 512})),
            {0x1p36F});
  known.add(
      "several operands",
      einsum("ab,acd,bce->de", all_ones({10, 12}), all_ones({10, 15, 2}), all_ones({12, 15, 3})),
      Floats(6, 1800));
}

void add_awkward_values(KnownValues& known) {
  known.add("a long narrow sum", cast<float>(mean(constant(ones<f16>({100'000})))), {1});
  known.add("the start of a max", amax(constant(array_of({-5, -2, -9}))), {-2});
  known.add("a max of -inf", amax(constant(full({2}, -inf))), {-inf});
  // Four to a vector, and then one by one.
  for (const std::size_t count : {8, 7}) {
    Floats values(count, 1);
    values.front() = values.back() = not_a_number;
    known.add("relu(NaN)", relu(constant(Array<float>(Shape{std::ssize(values)}, values))), values);
  }
}

void add_gradients(KnownValues& known) {
  const Tensor<float> square = param("square", ones({2, 2}));
  known.add_gradient("a trace", einsum("ii->", square), square, {1, 0, 0, 1});

  const Tensor<float> masked = param("masked", full({2}, -inf)), total = logsumexp(masked);
  known.add("a masked row", total, {-inf});
  known.add_gradient("a masked row's gradient", total, masked, {0, 0});

  const Tensor<float> a = param("a", array_of({{1, 2}, {3, 4}})),
                      b = param("b", array_of({{5, 6}, {7, 8}})),
                      paths = tropical("ik;kj=>ij", a, b);
  known.add("max-plus", paths, {9, 10, 11, 12});
  known.add_gradient("max-plus, on the left", paths, a, {0, 2, 0, 2});
  known.watch("max-plus, on the right", [=] { return b.grad(); }, {0, 0, 2, 2});

  const Tensor<float> x = param("x", array_of({-9, 0, 4}));
  known.add_gradient("the branch not taken", where(x > 0, sqrt(x), x), x, {1, 1, 0.25});
}

void add_integers(KnownValues& known) {
  const auto ints = [](const detail::NestedList& values) {
    return constant(array_of<int>(values));
  };
  known.add("shifts", ints({-8, 256, -256, 256}) >> ints({1, 32, 33, -1}), {-4, 0, -1, 0});
  known.add("a wide total", sum(ints({1 << 30, 1 << 30, 1 << 30})), {0x3p30F});
  const Tensor<int> divisor = ints({2, 0}), quotient = 7 / divisor;
  known.add("a discarded division", where(divisor, quotient, -1), {3, -1});
}

void add_roundings(KnownValues& known) {
  const Tensor<double> past_ties =
      constant(array_of<double>({1 + 0x1p-11 + 0x1p-40, -1 - 0x3p-11 + 0x1p-40}));
  known.add("doubles as halves", cast<f16>(past_ties), {1 + 0x1p-10F, -1 - 0x1p-10F});
  const Array<std::int64_t> wide = array_of<std::int64_t>({-(1LL << 62) - (1LL << 54) - 1, 257});
  known.add("integers as bf16", cast<bf16>(constant(wide)), {-0x1p62F - 0x1p55F, 256});
}

void add_repeated_indices(KnownValues& known) {
  const Tensor<int> places = constant(array_of<int>({1, 1, 0}));
  const Tensor<float> v = param("v", array_of({1, 2, 4})), sums = state("sums", ones({2}));
  const Tensor<bf16> differences = state("differences", ones<bf16>({2}));
  known.code += Code{assign<"=+">(take(sums, 0, places), v),
                     assign<"=-", "o=+k=>o">(take(differences, 0, places), v, dim<"k">(3))};
  known.watch("a sum through indices", [=] { return sums.value(); }, {5, 4});
  known.watch("a fold in order", [=] { return Array<float>(differences.value()); }, {-5, -9});
  known.add_gradient("an overwritten value", scatter(all_ones({2}), 0, places, v), v, {0, 1, 1});
}

auto expression_of_locals() {
  const Array<float> x = to_device(array_of({1, 2}), tested_device());
  const float c = 2;
  return (x + 1) * c;
}

}  // namespace

TEST_SUITE("device") {
  TEST_CASE("the edge cases of specs, values, gradients and sizes are right") {
    KnownValues known;
    add_specs(known);
    add_awkward_values(known);
    add_gradients(known);
    add_integers(known);
    add_roundings(known);
    add_repeated_indices(known);
    constexpr std::int64_t side = 65'537;
    const Tensor<float> line = constant(expand(scalar(0.F), {side * side}));
    const Tensor<std::int64_t> counts =
        slice(axis_index(line, 0), 0, {side - 1, side * side, side}) + 1;
    const Tensor<f8e4m3> one = cast<f8e4m3>(constant(scalar(1.F)));
    const Tensor<std::int8_t> letter = cast<std::int8_t>(constant(scalar(65.F)));
    known.code += Code{forward(counts), forward(one), forward(letter)};
    known.check();
    CHECK(counts.value()(side - 1) == 4'295'098'369);
    CHECK(fmt::format("{} {}", one.value(), letter.value()) == "1. 65");
  }

  TEST_CASE("an integer by 0, or a total that doesn't fit, throws before anything is written") {
    const Tensor<int> a = state("a", array_of<int>({7, 1 << 30})),
                      b = state("b", array_of<int>({1, 0}));
    const Tensor<int> total = sum(a);
    const Routine routine = compile({forward(total), assign<"=/">(a, b)}, tested_device());
    CHECK_ERROR("an integer is divided by 0", routine());
    CHECK(a.value().to_vector() == Ints{7, 1 << 30});
    a.set(full<int>({2}, 1 << 30));
    b.set(ones<int>({2}));
    routine();
    CHECK_ERROR("the total 2147483648 doesn't fit i32", synchronise(tested_device()));
  }

  TEST_CASE("an expression outlives the arrays that it was made of") {
    const Array<float> result = expression_of_locals();
    CHECK(device_of(result) == tested_device());
    CHECK(result.to_vector() == Floats{4, 6});
  }

  TEST_CASE("a product takes wide operands from narrow loads, and from memory off their grid") {
    using Complex = std::complex<double>;
    struct alignas(16) {
      double before = 0;
      std::array<Complex, 65> values;
    } memory;
    for (int i = 0; Complex & value : memory.values) value = {1.0 * ++i, 2};
    const Tensor<Complex> low = constant(view_of(memory.values.data(), {8, 8})),
                          high = constant(view_of(memory.values.data() + 1, {8, 8}));
    const Tensor<Complex> factors = cast<Complex>(constant(arange<std::uint8_t>(8))),
                          scaled = mul(slice(given<Complex>({8, 16}), 1, {0, 16, 2}), factors);
    factors.set_placement(Placement::virtualised);
    scaled.set_placement(Placement::virtualised);
    Batch batch;
    batch.add("both", abs(einsum("ik,kj->ij", scaled, low) + high), 1e-13);
    batch.check({"contraction of 8×8×8"});
  }

  TEST_CASE("users' names don't reach the source") {
    const Tensor<float> w = param("w */ hostile\n#error", ones({2})), x = input("x\"hostile", {2});
    x.set(ones({2}));
    CHECK(hip_source(backprop(sum(mul(w, x)))).find("hostile") == std::string::npos);
  }
}

}  // namespace on_gpu
