// Pointwise kernels, reductions, gathers and scatters.
#include <weft/nn.hpp>

#include "batch.hpp"

namespace on_gpu {
namespace {

struct Blend : Row<3> {
  static constexpr std::string_view name = "blend */ \"it\"\n",
                                    hip = "a + (b - a) * tanh(c) // mixes";
  static constexpr auto scalar = [](auto a, auto b, auto c) { return a + (b - a) * std::tanh(c); };
};

}  // namespace

Batch pointwise_cases() {
  Batch batch;
  const Tensor<float> a = given({37, 24}), b = given({24}), c = given({37, 1}), odd = given({1031});
  batch.add("a chain with broadcasts", mul(tanh(mul(a, b) + c), a) + relu(b - c));
  batch.add("an odd length", odd * 2 - 1, 0);
  batch.add("off the vectors' grid", slice(odd, 0, {1, 1025}) + slice(odd, 0, {4, 1028}), 0);
  batch.add("transposed and flipped", permute(a, {1, 0}) + flip(given({24, 37}), 1), 0);
  batch.add("halves", given<f16>({40, 16}) + given<f16>({16}), 0);
  batch.add("a user's op", pointwise<Blend>(a, b, c));
  batch.add("indices as values", where(axis_index(a, 0) < axis_index(a, 1), a, 0.1), 0);
  batch.add("uniform floats", random_uniform_like(odd, 7), 0);
  batch.add("uniform doubles", random_uniform_like(given<double>({51}), 8), 0);
  batch.add("normal floats", random_normal_like(a, 9));
  batch.add("quantised", cast<float>(quantise<qi8>(a, {0.03F, -5})), 0);
  const Tensor<float> square = batch.assigned("its own transpose", given({19, 19}).value(), 0);
  batch.code += assign<"=+">(square, permute(square, {1, 0}));
  return batch;
}

Batch reduction_cases() {
  Batch batch;
  batch.add("short rows", sum(given({300, 3}), 1));
  batch.add("rows for part of a wave", amax(given({21, 37}), 1), 0);
  batch.add("rows for several waves", tanh(mean(exp(given({5, 1500})), 1)));
  batch.add("columns", sum(given({150, 70}), 0));
  batch.add("few columns", amin(given<double>({700, 3}), 0), 0);
  batch.add("outer and inner axes", sum(given({9, 11, 12}), {0, 2}));
  batch.add("a long sum", sum(abs(given({70'001}))));
  batch.add("long columns", sum(abs(given({5, 131, 40})), {0, 1}) + 1);
  batch.add("integers", prod(indices_below(3, {6, 40}) * 2 + 1, 1), 0);
  batch.add("places", argmax(given({13, 50}), 1), 0);
  batch.add("the first of many equal places", argmin(floor(given({70'001}))), 0);
  batch.add("places in columns", argmax(cast<int>(given({300, 5}) * 9), 0), 0);
  const Tensor<float> wide = given({3, 70'001}), tall = given({900, 7});
  batch.add("variances", mean(pow(tall - mean(tall, 0, Reduced::keep), 2), 0));
  const Tensor<double> precise = given<double>({3, 70'001});
  batch.add("a long variance", mean(pow(precise - mean(precise), 2)), 1e-12);
  batch.add("a softmax of long rows", nn::softmax(wide) * 70'001);
  batch.add("complex",
            abs(sum(given<std::complex<double>>({4, 300}) * std::complex<double>(1, 2), 1)), 1e-13);
  batch.add("the mean of many halves", mean(constant(ones<f16>({100'000}))), 0);
  batch.add("NaN and infinities",
            amax(constant(repeated({4, 3}, {-inf, -inf, -inf, 1, not_a_number, 2})), 1), 0);
  batch.add_with_gradients("padded pooling",
                           nn::max_pool(learnt("2|7,6,3"), {3, 2, nn::Padding::same}));
  batch.add_with_gradients("running sums", cumsum(learnt({3, 5}), 1));
  const Tensor<float> few = learnt({3, 4});
  batch.add_with_gradients("running products and maxima",
                           cumprod(few) + cummax(few) + norm(few, 0));
  const Tensor<float> total = batch.assigned("onto what is there", given({2, 1}).value());
  batch.code += assign<"=+">(total, abs(given({2, 70'000})));
  return batch;
}

Batch ordered_cases() {
  Batch batch;
  batch.add_with_gradients("embedding", take(learnt({11, 12}), 0, indices_below(11, {70})));
  batch.add_with_gradients("gather", gather(learnt({40, 7}), 1, indices_below(7, {40, 3})));
  batch.add("a histogram, in order",
            scatter_add(given({9}), 0, indices_below(9, {500}), given({500})), 0);
  batch.add("the last write wins",
            scatter(given({5, 6}), 0, indices_below(5, {30, 6}), given({30, 6})), 0);
  batch.add_with_gradients("rows of windows that overlap",
                           take(unfold(learnt({20}), 0, {4}), 0, indices_below(17, {25})));
  const Tensor<float> left = batch.assigned("differences, in order", given({7, 1}).value(), 0);
  batch.code += assign<"=-">(left, given({7, 90}));
  const Tensor<float> windows = batch.assigned("differences into windows", given({12}).value(), 0);
  batch.code += assign<"=-", "o,k=>o<+k">(windows, given({9, 4}));
  return batch;
}

TEST_SUITE("device") {
  TEST_CASE("pointwise kernels give what the reference does") {
    pointwise_cases().check({"pointwise, vectors of 4", "pointwise, vectors of 8", "threefry<20>"});
  }

  TEST_CASE("reductions give what the reference does") {
    reduction_cases().check({"teams of 2\n", "teams of 32", "teams of 256"});
  }

  TEST_CASE("gathers, scatters and folds that keep their order give what the reference does") {
    ordered_cases().check({"scatter in order", "writes in order"});
  }

  TEST_CASE("an index out of range throws, and nothing after it is written") {
    const Tensor<int> first = input<int>("first", {300}), second = input<int>("second", {2});
    const Tensor<float> table = given({5, 3}), kept = state("kept", zeros({2, 3}));
    const Tensor<float> rows = take(table, 0, first);
    const Routine routine = compile(assign<"=+">(kept, take(rows, 0, second)), tested_device());
    first.set(repeated<int>({300}, {0, 1, 2, 5}));
    second.set(array_of<int>({3, 1}));
    CHECK_ERROR("index 5 is outside an axis of 5", routine());
    first.set(repeated<int>({300}, {0, 1, 2, 4}));
    second.set(array_of<int>({3, -2}));
    CHECK_ERROR("index -2 is outside an axis of 300", routine());
    CHECK(kept.value().to_vector() == Floats(6, 0));
    second.set(array_of<int>({3, 1}));
    routine();
    CHECK(distance(kept.value(), take(table.value(), 0, array_of<int>({4, 1}))) == 0);
  }

  // It needs 4 GiB on the host and as much on the device.
  TEST_CASE("places past 32 bits are reached" * doctest::test_suite("large")) {
    constexpr std::int64_t step = std::int64_t{1} << 30U;
    const Array<std::uint8_t> all = zeros<std::uint8_t>({4 * step + 1});
    for (int i = 0; i <= 4; ++i) all.set_at({i * step}, i + 1);
    const DeviceScope scope(tested_device());
    const Array<std::uint8_t> few = slice(all, 0, {0, 4 * step + 1, step});
    assign<"=+">(few, few);
    CHECK(sum(few).item() == 30);
    CHECK(take(all, 0, scalar(4 * step)).item() == 10);
    CHECK(all(4 * step) == 10);
  }

  TEST_CASE("a run-time length changes what is folded, with no new kernels") {
    const Array<float> all = cast<float>(fresh_values("40|2,8"));
    const Tensor<float> cache = input("cache", "t<=40|2,8"), queries = given("9|2,8");
    const Tensor<float> mixed = nn::attend(queries, cache, cache, nn::sees_all),
                        average = mean(cache, 0);
    const Routine routine = compile({forward(mixed), forward(average)}, tested_device());
    cache.set(all);
    for (const int length : {40, 1, 17, 18}) {
      routine.set_length("t", length);
      routine();
      const Array<float> seen = slice(all, 0, {0, length});
      CHECK(distance(mixed.value(), nn::attend(queries.value(), seen, seen, nn::sees_all)) <
            Batch::of_floats);
      CHECK(distance(average.value(), mean(seen, 0)) < Batch::of_floats);
    }
  }
}

}  // namespace on_gpu
