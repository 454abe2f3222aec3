// Loops, which stay on the GPU, and the library's functions, which run on the host between kernels.
#include <weft/linalg.hpp>
#include <weft/nn.hpp>

#include "driver.hpp"

namespace on_gpu {

TEST_SUITE("device") {
  TEST_CASE(
      "the library's functions, in a loop or not, and their gradients give what the reference "
      "does") {
    const Tensor<float> a = learnt({2, 3, 3}) + 9 * eye(3), x = learnt({2, 3});
    const auto step = [&](const Tensor<float>& last) { return solve(a, 9 * sort(last)); };
    Batch batch;
    batch.add_with_gradients("solves", iterate(step, irfft(rfft(x), 3), 3));
    batch.add("rounded, and then sorted", sort(cast<float>(cast<bf16>(tanh(given({40}))))),
              of_bf16);
    batch.check({"The body of a loop"});
  }
}

TEST_SUITE("driver") {
  TEST_CASE("a loop replays its body as a graph, and reports a bad index at the next wait") {
    const Tensor<int> rows = input<int>("rows", "t<=9,1");
    const Tensor<float> table = constant(reshape(arange(8), {4, 2})),
                        seen = state("seen", zeros({}));
    const auto step = [&](const Tensor<float>& total, const Tensor<int>& row) {
      return std::pair(total + sum(take(table, 0, row)), total);
    };
    const Routine routine =
        compile(assign<"=+">(seen, scan(step, zeros({}), rows).first), tested_device());
    rows.set(Array<int>({5, 1}, {0, 1, 2, 3, 3}));
    CHECK(calls_in("hipGraphLaunch", routine) == 4);
    CHECK(seen.value().item() == 41);
    rows.set(Array<int>({2, 1}, {0, 4}));
    routine();
    CHECK_ERROR("index 4 is outside an axis of 4", synchronise(tested_device()));
    CHECK(seen.value().item() == 41);
  }

  TEST_CASE(
      "a singular matrix, or a bad index before it, stops a routine and changes no parameter") {
    const Tensor<int> row = state("row", zeros<int>({1}));
    const Tensor<float> w = param("w", ones({1, 2, 2}));
    const Routine routine = compile(
        {assign<"=+">(row, 1), assign<"=:">(w, inverse(take(w, 0, row - 1)))}, tested_device());
    CHECK_ERROR("inverse: the matrix at [0] of the batch is singular", routine());
    row.set(full<int>({1}, 3));
    CHECK_ERROR("index 3 is outside an axis of 1", routine());
    CHECK(w.value().to_vector() == Floats(4, 1));
  }
}

}  // namespace on_gpu
