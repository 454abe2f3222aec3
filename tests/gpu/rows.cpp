// Regions without products: softmax, the norms and their kin.
#include <weft/nn.hpp>

#include "batch.hpp"

namespace on_gpu {

Batch row_cases() {
  Batch batch;
  batch.add_with_gradients("softmax", nn::softmax(learnt({24, 260})));
  batch.add_with_gradients("rows that span waves", nn::softmax(learnt({3, 6001})));
  batch.add("rows too long for registers", nn::softmax(given({2, 16'500})));
  batch.add_with_gradients("many short rows", nn::log_softmax(learnt({1500, 3})));
  batch.add_with_gradients("layer norm", nn::LayerNorm("norm")(learnt("5,7|200")));
  batch.add_with_gradients("layer norm of many rows", nn::LayerNorm("norm")(learnt("530|24")));
  batch.add("layer norm of gathered halves",
            nn::LayerNorm<bf16>("norm")(
                Tensor<bf16>(take(given<bf16>({9, 64}), 0, indices_below(9, "33|")))),
            1.0 / 128);
  batch.add("RMS norm of doubles", nn::RmsNorm<double>("norm")(given<double>("67|130")), 1e-13);
  batch.add_with_gradients("cross-entropy",
                           nn::cross_entropy(learnt("37|50"), indices_below(50, "37|")));
  const Tensor<float> whole = given({40, 32}), scale = amax(abs(whole), -1, Reduced::keep) / 7;
  batch.add("through four bits", mul(cast<float>(cast<i4>(whole / scale)), scale));
  batch.add("a softmax of one row", nn::softmax(given({700})));
  batch.add("over two axes that lie apart", nn::softmax(given({4, 5, 70}), {0, 2}));
  const Tensor<float> x = batch.assigned("in place", given({40, 300}).value());
  batch.code += assign<"=:">(x, nn::softmax(x));
  const Tensor<float> y = batch.assigned("into other rows", given({40, 300}).value());
  batch.code += assign<"=:">(flip(y, 0), nn::log_softmax(y));
  return batch;
}

TEST_SUITE("device") {
  TEST_CASE("regions of rows give what the reference does") {
    row_cases().check({"in registers: teams of 1\n", "in registers: teams of 256", "fold_rows<",
                       "row: reduction"});
  }

  TEST_CASE("random regions of rows, and their gradients, give what the reference does") {
    Batch batch;
    for_all(8, [&] {
      const int columns = pick(0, 1) == 0 ? pick(2, 40) : pick(1, 130) * pick(1, 8);
      const Shape shape(
          fmt::format("{},{}|{}", pick(1, 3), pick(1, 20'000 / columns / 3), columns));
      Tensor<float> x = learnt(shape);
      for (int step = pick(1, 2); step > 0; --step) {
        switch (pick(0, 4)) {
          case 0: x = nn::softmax(x); break;
          case 1: x = nn::RmsNorm("norm")(x); break;
          case 2: x = mul(x, learnt({columns})) - amax(x, -1, Reduced::keep); break;
          case 3: x = tanh(x) + select(x, -1, pick(0, columns - 1)); break;
          default: x = x / (1 + sum(abs(x), -1, Reduced::keep)) + learnt(shape);
        }
      }
      batch.add_with_gradients(fmt::format("{}", shape), x, 1e-4);
    });
    batch.check();
  }
}

}  // namespace on_gpu
