// What kernels cost, as the emulation counts it: bytes, products, and passes over shared memory.
#include <weft/nn.hpp>

#include "driver.hpp"
#include "emulation/meter.hpp"

namespace on_gpu {
namespace {

using emulation::Meter;

/// Of one call, once its operands are on the device.
Meter metered(const Code& code, Precision precision = Precision::exact) {
  Meter& meter = *stand_in_function<decltype(stand_in_meter)>("stand_in_meter")();
  const Routine routine = compile(code, tested_device(), {.precision = precision});
  synchronise(tested_device());
  meter = {};
  routine();
  synchronise(tested_device());
  return meter;
}

/// The backward pass alone has an incoming gradient to read, and here that is data.
Code with_gradients(const Tensor<float>& y) {
  return {forward(y), backprop(sum(mul(y, given(y.shape()))))};
}

void check_traffic(const std::string& name, const Code& code, std::int64_t least_bytes) {
  const Meter meter = metered(code);
  const double ratio =
      static_cast<double>(meter.read + meter.written) / static_cast<double>(least_bytes);
  fmt::print("cost: {} moves {:.2f} times its inputs and outputs\n", name, ratio);
  CHECK_MESSAGE(ratio >= 1, name);
  CHECK_MESSAGE(ratio <= 1.3, name);
}

template <class T>
Tensor<T> causal(const Tensor<T>& x) {
  return nn::attend(x, learnt<T>(x.shape()), learnt<T>(x.shape()), nn::sees_the_past);
}

}  // namespace

TEST_SUITE("costs") {
  TEST_CASE(
      "chains, softmax, the norms and cross-entropy move little but their inputs and outputs") {
    const Shape shape("2048|96");
    const std::int64_t matrix = shape.size() * std::int64_t{sizeof(float)};
    const auto check_both_ways = [&](const std::string& name, const Tensor<float>& y, int inputs) {
      check_traffic(name, forward(y), (inputs + 1) * matrix);
      check_traffic(name + " with gradients", with_gradients(y), 2 * (inputs + 1) * matrix);
    };
    const Tensor<float> a = learnt(shape), b = learnt(shape), c = learnt(shape);
    check_both_ways("a chain", mul(tanh(mul(a, b) + c), a) + relu(b - c), 3);
    check_both_ways("softmax", nn::softmax(a), 1);
    check_both_ways("layer norm", nn::LayerNorm("norm")(a), 1);
    check_both_ways("RMS norm", nn::RmsNorm("norm")(a), 1);
    const Tensor<float> loss = nn::cross_entropy(a, indices_below(96, "2048|"));
    check_traffic("cross-entropy", forward(loss), matrix);
    check_traffic("cross-entropy with gradients", backprop(loss), 2 * matrix);

    const Shape wide("64|20000");
    check_traffic("cross-entropy of rows too long for registers, with gradients",
                  backprop(nn::cross_entropy(learnt(wide), indices_below(20'000, "64|"))),
                  2 * wide.size() * std::int64_t{sizeof(float)});
  }

  TEST_CASE("a softmax loads each element once") {
    const Tensor<float> x = given({64, 2048});
    const Meter meter = metered(forward(nn::softmax(x)));
    const auto bytes = static_cast<double>(x.shape().size() * sizeof(float));
    CHECK(meter.stored == bytes);
    // Each thread also reads whether an index check has failed.
    CHECK(meter.loaded == doctest::Approx(bytes).epsilon(0.25));
  }

  TEST_CASE("causal attention computes at most 60% of the blocks, and writes only its results") {
    constexpr std::int64_t length = 1024, width = 16;
    const Tensor<bf16> y = causal(learnt<bf16>("1,1024|1,16"));
    const Meter meter = metered(forward(y), Precision::fast);
    const double share = static_cast<double>(meter.matrix_terms) / (2 * length * length * width);
    fmt::print("cost: causal attention of 1,024 computes {:.1f}% of its blocks\n", 100 * share);
    CHECK(share > 0.5);
    CHECK(share <= 0.6);
    CHECK(meter.scalar_terms == 0);
    CHECK(meter.stored == length * width * sizeof(bf16));
  }

  TEST_CASE("attention's gradients write no scores, and no product has a bank conflict") {
    constexpr std::int64_t rows = 2 * 256, width = 64;
    const Meter attention =
        metered(with_gradients(cast<float>(causal(learnt<bf16>("1,256|2,64")))), Precision::fast);
    // The result, its gradient and the three others' take 20 bytes in all their types, and a row
    // has three numbers. Scores would take 8 more.
    CHECK(attention.written <= rows * (20 * width + 4 * sizeof(float)));
    CHECK(attention.bank_passes > 0);
    CHECK(attention.bank_conflicts == 0);

    const auto check_layouts = [&]<class T>(T /*type*/, Precision precision) {
      Code code;
      for (const char* spec : {"ik,kj->ij", "ik,jk->ij", "ki,kj->ij", "ki,jk->ij"})
        code += forward(einsum(spec, given<T>({64, 64}), given<T>({64, 64})));
      const Meter meter = metered(code, precision);
      CHECK(meter.bank_passes > 0);
      CHECK(meter.bank_conflicts == 0);
    };
    check_layouts(bf16(), Precision::exact);
    check_layouts(float(), Precision::exact);
    check_layouts(float(), Precision::fast);
  }

  TEST_CASE("99% of a bf16 GPT's products are on matrix instructions") {
    constexpr std::int64_t length = 256, width = 32, words = 64;
    const nn::Embedding<bf16> tokens("tokens", words, width);
    const nn::TransformerBlock<bf16> block("block", width, {.heads = 2});
    const Tensor<bf16> logits =
        tokens.logits(nn::LayerNorm<bf16>("norm")(block(tokens(indices_below(words, "1,256|")))));
    const Tensor<bf16> loss = nn::cross_entropy(logits, indices_below(words, "1,256|"));
    const Code step{backprop(loss), nn::adamw(parameters<bf16>(loss))};
    const Meter meter = metered(step, Precision::fast);
    fmt::print(
        "cost: a GPT's step has {} products on matrix instructions, and {} on the scalar units\n",
        meter.matrix_terms, meter.scalar_terms);
    CHECK(meter.matrix_terms >= 3 * length * width * (12 * width + words + length));
    CHECK(100 * meter.scalar_terms <= meter.matrix_terms);
  }

  TEST_CASE("an embedding's gradient takes work in proportion to the table and the indices") {
    constexpr std::int64_t width = 16;
    for (const int words : {64, 16'384}) {
      const Tensor<int> tokens = indices_below(words, "8192|");
      const Tensor<float> rows = take(learnt({words, width}), 0, tokens);
      const Meter meter = metered(backprop(sum(mul(rows, given(rows.shape())))));
      const auto least = static_cast<double>((words + 8192) * width * sizeof(float));
      const double ratio = static_cast<double>(meter.loaded + meter.stored) / least;
      fmt::print("cost: the gradient of an embedding of {} words asks for {:.1f} times its bytes\n",
                 words, ratio);
      CHECK(ratio <= std::log2(8192));
    }
  }
}

}  // namespace on_gpu
