// Regions of products, which hold their scores in registers.
#include "batch.hpp"
#include "support/attentions.hpp"

namespace on_gpu {
namespace {

/// Each of the weights, the result and its gradient is rounded to 8 bits.
constexpr double of_rounded_factors = 1.0 / 64;

template <class T>
Tensor<float> causal(const Shape& shape) {
  return cast<float>(
      nn::attend(learnt<T>(shape), learnt<T>(shape), learnt<T>(shape), nn::sees_the_past));
}

/// Capped scores with a learnt bias, under a sliding window.
template <class T>
Tensor<float> of_own_making(std::int64_t length) {
  const Shape shape(fmt::format("1,{}|1,16", length));
  const auto products = einsum<"b,s|h,d;b,t|h,d=>b,h,s|t">(learnt<T>(shape), learnt<T>(shape));
  const auto scores = 5 * tanh(products / 20) + learnt(Shape(fmt::format("1,1,{0}|{0}", length)));
  const auto behind = axis_index(scores, -2) - axis_index(scores, -1);
  const auto weights = nn::softmax(where(behind >= 0 && behind < 70, scores, -inf));
  return einsum<"b,h,s|t;b,t|h,d=>b,s|h,d">(weights, learnt<T>(shape));
}

/// Every region with a product is one of these.
void check_in_registers(const Batch& batch, const std::vector<std::string>& methods) {
  batch.check(methods);
  CHECK(batch.source().find("; contraction") == std::string::npos);
}

}  // namespace

Batch attention_cases() {
  Batch batch;
  const Tensor<float> keys = learnt("1,300|1,4");
  batch.add_with_gradients("keys that are the values",
                           nn::attend(learnt("1,290|1,4"), keys, keys, nn::sees_the_past));
  batch.add_with_gradients("a score function", of_own_making<float>(272));
  batch.add("one block",
            nn::attend(given("2,20|2,5"), given("2,30|2,5"), given("2,30|2,7"), nn::sees_all));
  batch.add("halves, whose weights stay floats", causal<bf16>("1,130|1,16"), 1.0 / 128);
  return batch;
}

Batch fast_attention_cases() {
  Batch batch;
  batch.precision = Precision::fast;
  batch.add_with_gradients<bf16>("bf16", causal<bf16>("1,192|2,32"), of_rounded_factors);
  batch.add_with_gradients<f16>("f16, and odd", causal<f16>("1,195|2,20"), of_rounded_factors / 8);
  batch.add_with_gradients<bf16, float>("a score function", of_own_making<bf16>(272),
                                        of_rounded_factors);
  batch.add("TF32", causal<float>("1,130|1,24"), of_rounded_factors / 8);
  return batch;
}

TEST_SUITE("device") {
  TEST_CASE("attention and its gradients stay in registers, and skip what a mask hides") {
    check_in_registers(attention_cases(),
                       {"with a running maximum, skipping the", "columns, skipping the"});
  }

  TEST_CASE("matrix instructions: attention and its gradients give what the reference does") {
    check_in_registers(fast_attention_cases(),
                       {"in registers: 128×64×32 for matrix instructions, 128×32×64 for",
                        "using rough::exp_f32, rough::max_f32;", " = exp_f32(", " max_f32(a, b)"});
  }

  TEST_CASE("attention gives what the reference does, however it is spelt") {
    for_all(3, [] {
      const auto shape = [heads = pick(1, 2), width = pick(2, 20)](int length, bool shares) {
        return Shape(fmt::format("1,{}|{},{}", length, shares ? 1 : heads, width));
      };
      const int queries = pick(200, 300), keys = pick(queries, 340),
                spelling = pick(0, spelling_count - 1);
      const bool shares_keys = pick(0, 2) == 0;
      Batch batch;
      batch.add_with_gradients(
          fmt::format("spelling {}, {} by {}", spelling, shape(queries, false),
                      shape(keys, shares_keys)),
          attention_of(static_cast<Spelling>(spelling), learnt(shape(queries, false)),
                       learnt(shape(keys, shares_keys)), learnt(shape(keys, shares_keys)),
                       pick(0, 1) == 0));
      batch.check();
    });
  }

  TEST_CASE("a bias that a batch shares gets its gradient from registers") {
    const Shape shape("2,144|2,8");
    const auto scores = einsum<"b,s|h,d;b,t|h,d=>b,h,s|t">(learnt(shape), learnt(shape));
    const auto weights = nn::softmax(scores + learnt("1,2,144|144"));
    Batch batch;
    batch.add_with_gradients("biased", einsum<"b,h,s|t;b,t|h,d=>b,s|h,d">(weights, learnt(shape)));
    check_in_registers(batch, {"in registers"});
  }

  TEST_CASE("a region that registers don't hold multiplies what it keeps in shared memory") {
    Batch batch;
    batch.add_with_gradients("short", causal<float>("4,16|2,16"));
    batch.check({"; contraction", "locals + "});
  }

  TEST_CASE("sums into keys and values that overlap don't race") {
    const Tensor<float> both = learnt("1,301|1,4");
    Batch batch;
    batch.add_with_gradients("shifted", nn::attend(learnt("1,300|1,4"), slice(both, 1, {0, 300}),
                                                   slice(both, 1, {1}), nn::sees_all));
    batch.check();
  }

  TEST_CASE("a region takes run-time lengths") {
    const Array<float> all = cast<float>(fresh_values("2,200|1,4"));
    const Tensor<float> x = input("x", "b<=2,t<=200|1,4"),
                        mixed = nn::attend(x, x, x, nn::sees_the_past);
    const Routine routine = compile(forward(mixed), tested_device());
    CHECK(routine.kernel_count() == 1);
    x.set(all);
    routine.set_length("b", 1);
    for (const int length : {170, 3}) {
      routine.set_length("t", length);
      routine();
      const Array<float> seen = slice(slice(all, 0, {0, 1}), 1, {0, length});
      CHECK(distance(mixed.value(), nn::attend(seen, seen, seen, nn::sees_the_past)) <
            Batch::of_floats);
    }
  }
}

}  // namespace on_gpu
