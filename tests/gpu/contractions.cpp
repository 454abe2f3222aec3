#include <weft/nn.hpp>

#include "batch.hpp"

namespace on_gpu {
namespace {

template <class T>
auto product(std::string_view spec, const Shape& a, const Shape& b) {
  return einsum(spec, given<T>(a), given<T>(b));
}

}  // namespace

Batch contraction_cases() {
  Batch batch;
  batch.add("with an epilogue",
            nn::gelu(product<float>("ik,kj->ij", {70, 36}, {36, 68}) + given({68})));
  batch.add("transposed, and odd", product<float>("ki,jk->ji", {19, 33}, {17, 19}));
  batch.add("permuted doubles",
            product<double>("zaebf,zdfce->zabcd", {2, 3, 5, 6, 2}, {2, 3, 2, 4, 5}), 1e-13);
  batch.add("deep", product<float>("ik,jk->ij", {8, 1100}, {9, 1100}) * 2);
  batch.add("max-plus", tropical("ik;kj=>ij", given({20, 21}), given({21, 36})), 0);
  batch.add("min-minus", contract<"ik;kj=>ji", "@-", "-">(given({20, 21}), given({21, 9})), 0);
  // Whole panels are copied as they are, and zeros fill the rows and columns past the last.
  const Array<float> spoilt = given({20, 32}).value();
  spoilt.data()[37] = std::numeric_limits<float>::quiet_NaN();
  batch.add("min-plus of whole panels, with a NaN",
            contract<"ik;kj=>ij", "@-", "+">(constant(spoilt), given({32, 36})), 0);
  batch.add("max-plus of whole panels, with a NaN",
            tropical("ik;kj=>ij", constant(spoilt), given({32, 12})), 0);
  // Every term is negative, so a zero past the last would win.
  const auto negative = [](const Shape& shape) {
    return constant(Array<float>(given(shape).value() - 3));
  };
  batch.add("max-plus of a part of a panel",
            tropical("ki;kj=>ij", negative({21, 20}), negative({21, 36})), 0);
  batch.add("reachability",
            contract<"ik;kj=>ij", "||", "&&">(indices_below(5, {17, 18}) / 4,
                                              indices_below(5, {18, 19}) / 4),
            0);
  batch.add("complex", abs(product<std::complex<float>>("ik,kj->ij", {9, 10}, {10, 11})));
  const Tensor<float> square = batch.assigned("onto its own operand", given({24, 24}).value());
  batch.code += assign<"=+", "ik;kj=>ij">(square, mul(square, square));
  return batch;
}

Batch window_cases() {
  const auto convolve = [](const char* spec, const Shape& image, const Shape& filter) {
    return Tensor<float>(einsum(spec, learnt(image), learnt(filter)));
  };
  Batch batch;
  batch.add_with_gradients("padded",
                           convolve("b,y=+i,x=+j,c;i,j,c,o=>b,y,x,o", {2, 6, 7, 4}, {3, 3, 4, 8}));
  batch.add_with_gradients("strided and dilated",
                           convolve("b,2*y=+3*i,c;i,c,o=>b,y,o", {2, 19, 5}, {3, 5, 6}));
  // Where the window is outside, these infinities mustn't meet the padding.
  const Tensor<float> edges = constant(repeated({3, 1, 8}, {inf, 1, 2, 3, 4}));
  batch.add("infinite weights", einsum("y=+i,c;i,c,o=>y,o", abs(given({9, 1})), edges));
  batch.add("max-plus windows", tropical("y=+i,c;i,c,o=>y,o", given({9, 1}), edges), 0);
  batch.add("max-times windows",
            contract<"y=+i,c;i,c,o=>y,o", "@^", "*">(abs(given({9, 2})), -abs(given({3, 2, 8}))),
            0);
  return batch;
}

Batch half_cases() {
  Batch batch;
  batch.add("f16", relu(product<f16>("ik,kj->ij", {70, 40}, {40, 24})), of_f16);
  batch.add("bf16, the other way round", product<bf16>("ki,jk->ij", {40, 24}, {72, 40}), of_bf16);
  batch.add("odd", product<f16>("zik,zjk->zij", {2, 9, 35}, {2, 11, 35}), of_f16);
  batch.add("a padded window", product<bf16>("b,y=+i,c;i,c,o=>b,y,o", {2, 9, 8}, {3, 8, 8}),
            of_bf16);
  const Tensor<float> nibbles = frozen(fresh_values({40, 44}), {.bits = 4}),
                      bytes = frozen(fresh_values({20, 44}), {.bits = 8, .group = 12});
  batch.add("4-bit groups", einsum<"ik,jk->ij">(given({9, 44}), slice(nibbles, 0, {3})));
  batch.add("8-bit groups",
            einsum<"jk,k->j">(bytes, select(take(nibbles, 0, indices_below(40, {1})), 0, 0)));
  return batch;
}

Batch rounded_factor_cases() {
  Batch batch;
  batch.precision = Precision::fast;
  const auto layer = [](const auto& x, const auto& weights) -> Tensor<float> {
    return einsum("ik,jk->ij", x, weights) / 8;
  };
  batch.add_with_gradients<float, bf16>("floats and bf16",
                                        layer(learnt({70, 136}), learnt<bf16>({24, 136})), of_bf16);
  batch.add_with_gradients("floats alone", layer(learnt({33, 52}), learnt({70, 52})), of_f16);
  batch.add_with_gradients<float, f16>(
      "a window", einsum("b,y=+i,c;i,c,o=>b,y,o", learnt({2, 19, 8}), learnt<f16>({3, 8, 16})),
      of_f16);
  return batch;
}

Batch large_tile_cases() {
  // A hundred and twenty-eight tiles, each far from full, since only so many get the largest size.
  Batch batch;
  batch.add("floats", product<float>("zik,zkj->zij", {128, 68, 8}, {128, 8, 100}));
  batch.add("f16", product<f16>("zik,zkj->zij", {128, 100, 8}, {128, 8, 72}), of_f16);
  batch.add("tall", product<f16>("zki,zkj->zij", {128, 8, 104}, {128, 8, 40}), of_f16);
  return batch;
}

TEST_SUITE("device") {
  TEST_CASE("contractions of every semiring give what the reference does") {
    contraction_cases().check({"tiles of 64×64", "Masked<f32> a", "Masked<i32> a", "Pack<c32"});
  }

  TEST_CASE("windows and their gradients are contractions, and skip what is outside") {
    const Batch batch = window_cases();
    batch.check({"if (total == total) continue;", "Masked<f32> a"});
    CHECK(hip_source(batch.code).find("writes in order") == std::string::npos);
  }

  TEST_CASE("matrix instructions: products of halves give what the reference does") {
    half_cases().check(
        {"18×8×24 in tiles of 64×64, for matrix instructions", "-> const f16*", "-> const bf16*"});
  }

  TEST_CASE("matrix instructions: fast precision rounds floats to suit them") {
    const Batch batch = rounded_factor_cases();
    batch.check({"70×24×136 in tiles of 64×64, for matrix",
                 "24×136×70 in tiles of 64×64, for matrix",
                 "33×70×52 in tiles of 64×64, for matrix"});
    CHECK(hip_source(batch.code).find(", for matrix") == std::string::npos);
  }

  TEST_CASE("fast precision keeps gradients that are too small for f16") {
    const Tensor<float> x = learnt({64, 64});
    const Code code =
        backprop(sum(einsum("ik,jk->ij", x, constant(ones<f16>({64, 64})))) * 0x1p-30);
    compile(code, tested_device(), {.precision = Precision::fast})();
    CHECK(x.grad()(3, 5) == 0x1p-24F);
  }

  TEST_CASE("the largest tiles give what the CPU does") {
    large_tile_cases().check(
        {"tiles of 128×128\n", "tiles of 128×128, for matrix", "tiles of 128×64, for matrix"},
        Device::cpu());
  }
}

}  // namespace on_gpu
