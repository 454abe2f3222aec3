// Trains a small GPT on the bytes of a text, and lets it write some more.
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <string>

#include "command_line.hpp"
#include "corpus.hpp"
#include "training_loop.hpp"

using namespace weft;

namespace {

constexpr int layers = 3, width = 96, heads = 4, context = 64, batch_size = 16;
using Bytes = Array<std::uint8_t>;

/// From bytes of `batch,time|` to the logits of the byte after each.
Tensor<float> gpt(const Tensor<std::uint8_t>& bytes) {
  const nn::Embedding embed("bytes", 256, width, Init::normal(0.1));
  Tensor<float> x = embed(bytes);
  for (int i = 0; i < layers; ++i)
    x = nn::TransformerBlock(fmt::format("block{}", i), width, {.heads = heads, .rotary = true})(x);
  return embed.logits(nn::LayerNorm("norm")(x));
}
using Gpt = nn::Layer<decltype(&gpt)>;

/// Each passage is one byte longer than the context.
Tensor<float> loss_of(const Gpt& model, const Tensor<std::uint8_t>& passages) {
  return nn::cross_entropy(model(slice(passages, 1, {0, context})), slice(passages, 1, {1}));
}

Tensor<std::uint8_t> passage_input() {
  return input<std::uint8_t>("passages", Shape(fmt::format("batch,{}|", context + 1)));
}

void train(const Gpt& model, const Bytes& text, int steps) {
  const Bytes passages = unfold(text, 0, {.size = context + 1});
  nn::Batches batches(passages.shape()[0], batch_size);
  const auto batch = passage_input();
  const Tensor<float> loss = loss_of(model, batch);
  const auto weights = parameters(loss);
  const nn::StepCounter counter;
  const auto rate =
      nn::cosine_decay(counter, {.peak = 0.005, .steps = steps, .warmup = steps / 20});
  const Routine step =
      compile({backprop(loss), nn::clip_gradient_norm(weights, 1),
               nn::adamw(weights, {.rate = rate, .beta2 = 0.99}), counter.advance()});

  samples::take_steps(steps, {.unit = "bytes", .units_per_step = batch_size * context}, [&](int i) {
    batch.set(take(passages, 0, batches[i]));
    step();
    return loss.value().item();
  });
}

/// Over at most 128 passages, spread evenly through the text.
float test_loss(const Gpt& model, const Bytes& text) {
  const auto batch = passage_input();
  batch.set(unfold(text, 0, {.size = context + 1, .step = text.size() / 128 + 1}));
  return eval(loss_of(model, batch)).item();
}

void continue_text(const Gpt& model, const Bytes& text, int count) {
  constexpr double temperature = 0.7;
  const auto recent = state("recent", reshape(slice(text, 0, {-context}), "1,time|"));
  const Tensor<float> logits = select(model(recent), 1, -1) / temperature;
  // With Gumbel noise added, the largest logit is a draw from their softmax.
  const Tensor next = cast<std::uint8_t>(argmax(logits - log(-log(random_uniform_like(logits)))));
  const Routine write =
      compile({forward(next), assign<"=:">(slice(recent, 1, {0, -1}), slice(recent, 1, {1})),
               assign<"=:">(select(recent, 1, -1), next)});
  for (int i = 0; i < count; ++i) {
    write();
    // A model that has learnt little writes control codes, which would upset a terminal.
    const int byte = next.value().item();
    std::putchar(byte >= ' ' || byte == '\n' || byte == '\t' ? byte : '?');
    std::fflush(stdout);
  }
  std::putchar('\n');
}

void sample(const std::string& path, int steps, int count) {
  const Bytes text = samples::load_corpus(path, 10 * (context + 1));
  const std::int64_t last_tenth = text.size() - text.size() / 10;
  const Gpt model("gpt", gpt);
  train(model, slice(text, 0, {0, last_tenth}), steps);
  fmt::print("test loss: {:.3f}\n\n", test_loss(model, slice(text, 0, {last_tenth})));
  continue_text(model, text, count);
}

}  // namespace

int main(int argc, char** argv) {
  std::string path = samples::debian_fortunes;
  int steps = 1500, count = 500;
  return samples::run_sample(argc, argv, "Trains a small GPT on a text, and continues it.",
                             {{"TEXT_FILE_OR_FOLDER", &path, "In UTF-8"},
                              {"STEPS", &steps, "Batches of 16 passages"},
                              {"BYTES_TO_WRITE", &count, "After training"}},
                             [&] { sample(path, steps, count); });
}
