// Scatters that are large enough to be sorted.
#include <weft/nn.hpp>

#include <fmt/format.h>

#include "batch.hpp"

namespace on_gpu {
namespace {

/// Their sums are exact in any order, so one term that is lost or doubled shows.
template <class T = float>
Array<T> whole_numbers(const Shape& shape) {
  return cast<T>(round(fresh_values(shape) * 20));
}

/// About `share` of them are `common`, as a padding token is.
Tensor<int> mostly(int common, double share, int limit, const Shape& shape) {
  const Array<int> others = indices_below(limit, shape).value();
  return constant(Array<int>(where(fresh_values(shape) < 4 * share - 2, common, others)));
}

template <class T = float>
void add_sum(Batch& batch, const std::string& name, const Shape& table, int axis,
             const Tensor<int>& indices) {
  const Tensor<T> target = batch.assigned(name, whole_numbers<T>(table), 0);
  const Tensor<T> rows = take(target, axis, indices);
  batch.code += assign<"=+">(rows, constant(whole_numbers<T>(rows.shape())));
}

/// Each result depends on the order of its writes.
void add_ordered(Batch& batch) {
  batch.add("the last write wins",
            scatter(given({300}), 0, mostly(299, 0.5, 300, {1537}), given({1537})), 0);
  const Tensor<f16> halves = batch.assigned("rows of halves", given<f16>({21, 16}).value(), 0);
  batch.code += assign<"=:">(take(halves, 0, indices_below(20, {333})), given<f16>({333, 16}));
  const Tensor<float> left = batch.assigned("differences", given({270, 3}).value(), 0);
  batch.code += assign<"=-">(take(left, 0, mostly(256, 0.7, 270, {700})), given({700, 3}));
}

}  // namespace

Batch sorted_cases() {
  Batch batch;
  add_sum(batch, "rows in vectors", {1000, 24}, 0, indices_below(1000, {7, 43}));
  add_sum(batch, "padded rows", {300, 8}, 0, mostly(17, 0.9, 300, {1100}));
  add_sum(batch, "rows of an odd length", {5, 7}, 0, indices_below(5, {600}));
  add_sum(batch, "columns", {6, 30}, 1, mostly(0, 0.6, 30, {777}));
  add_sum(batch, "three digits", {70'001}, 0, indices_below(70'001, {1025}));
  add_sum<int>(batch, "three levels of groups", {256}, 0, mostly(255, 0.95, 256, {9001}));
  add_sum<double>(batch, "one index", {1, 2}, 0, indices_below(1, {1024}));
  add_ordered(batch);
  batch.add("an index for each element",
            scatter_add(constant(whole_numbers({50, 3})), 0, mostly(4, 0.5, 50, {600, 3}),
                        constant(whole_numbers({600, 3}))),
            0);
  batch.add_with_gradients("rows of windows that overlap",
                           take(unfold(learnt({40}), 0, {4}), 0, indices_below(37, {200})));
  batch.add_with_gradients(
      "a table that is flipped, off the vectors' grid",
      tanh(take(flip(slice(learnt({40, 14}), 1, {1, 13}), 0), 0, mostly(3, 0.5, 40, {520}))));
  const Tensor<float> padded =
      batch.assigned("writes that a bound leaves out", given({256}).value(), 0);
  batch.code += assign<"=-", "o=+k;k=>o">(take(padded, 0, indices_below(256, {300})),
                                          mul(given({300}), given({3})));
  return batch;
}

TEST_SUITE("device") {
  TEST_CASE("sorted scatters give what the reference does") {
    const Batch batch = sorted_cases();
    batch.check({"places by digit 2", "groups of 4096", "groups of 16, vectors of 4",
                 "sorted runs, vectors of 2", "Pack<f16, 4> stored"});
    CHECK(hip_source(batch.code).find("scatter in order") == std::string::npos);
  }

  TEST_CASE("a sorted scatter leaves out what is past a run-time length") {
    const Array<int> tokens = mostly(2, 0.6, 256, "700|").value();
    const Array<float> weights = whole_numbers("700|4");
    const Tensor<int> indices = input<int>("indices", "t<=700|");
    const Tensor<float> table = learnt({256, 4}), scale = input("scale", "t<=700|4");
    const Code code = backprop(sum(mul(take(table, 0, indices), scale)));
    CHECK(hip_source(code).find("sorted runs") != std::string::npos);
    const Routine routine = compile(code, tested_device()),
                  reference = compile(code, Device::reference());
    indices.set(tokens);
    scale.set(weights);
    for (const int length : {700, 1, 257}) {
      routine.set_length("t", length);
      routine();
      const Array<float> got = copy(table.grad());
      reference.set_length("t", length);
      reference();
      CHECK(distance(got, table.grad()) == 0);
    }
  }

  TEST_CASE("a bad index stops a sorted scatter before it writes") {
    const Tensor<int> indices = input<int>("indices", {600});
    const Tensor<float> counts = state("counts", zeros({9}));
    const Routine routine = compile(assign<"=+">(take(counts, 0, indices), 1), tested_device());
    CHECK_ERROR("index 9 is outside an axis of 9", [&] {
      indices.set(repeated<int>({600}, {0, 8, 9}));
      routine();
      synchronise(tested_device());
    }());
    CHECK(counts.value().to_vector() == Floats(9, 0));
  }
}

}  // namespace on_gpu
