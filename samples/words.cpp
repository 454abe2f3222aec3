// Invents words with two models of the next letter: counts of pairs, and an MLP over the last few
// letters (Bengio and others, 2003).
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <cstdio>
#include <functional>
#include <string>

#include "command_line.hpp"
#include "training_loop.hpp"
#include "word_list.hpp"

using namespace weft;

namespace {

constexpr int context = 5;

/// From letters of `batch|context` to the logits of the next one.
using Model = std::function<Tensor<float>(const Tensor<int>&)>;

Tensor<float> loss_of(const Model& model, const Tensor<int>& examples) {
  return nn::cross_entropy(model(slice(examples, 1, {0, context})), select(examples, 1, context));
}

Model count_bigrams(const samples::WordList& list) {
  const auto n = std::ssize(list.alphabet);
  const Array<int> pairs = select(list.train, 1, -2) * n + select(list.train, 1, -1);
  // Counts start above 0, so that a pair that only the test has isn't impossible.
  const Array<float> counts = scatter_add(full({n * n}, 0.01), 0, pairs, ones(pairs.shape()));
  const Array<float> logits = reshape(log(counts), {n, n});
  return [=](const Tensor<int>& letters) { return take(logits, 0, select(letters, 1, -1)); };
}

Model train_mlp(const samples::WordList& list, int steps) {
  Model model = nn::layer("mlp", [n = std::ssize(list.alphabet)](const Tensor<int>& letters) {
    const auto x = nn::Embedding("letters", n, 16, Init::normal(1))(letters);
    return nn::Dense("last", n)(nn::gelu(nn::Dense("hidden", 256)(x)));
  });

  nn::Batches batches(list.train.shape()[0], 256);
  const auto chosen = input<std::int64_t>("chosen", "batch|");
  const Tensor<float> loss = loss_of(model, take(constant(list.train), 0, chosen));
  const nn::StepCounter counter;
  const auto rate = nn::cosine_decay(counter, {.peak = 0.01, .steps = steps});
  const Routine step =
      compile({backprop(loss), nn::adamw(parameters(loss), {.rate = rate}), counter.advance()});

  samples::take_steps(steps, {}, [&](int i) {
    chosen.set(batches[i]);
    step();
    return loss.value().item();
  });
  return model;
}

/// Prints those of some drawn words that aren't in the list.
void invent_words(const Model& model, const samples::WordList& list) {
  constexpr int count = 12, longest = 30;
  const Array<int> letters(Shape(fmt::format("{}|{}", count, context + longest)));
  for (int i = 0; i < longest; ++i) {
    const Array<float> logits = eval(model(constant(slice(letters, 1, {i, i + context}))));
    // With Gumbel noise added, the largest logit is a draw from their softmax.
    const auto drawn = argmax(logits - log(-log(random_uniform_like(logits))), -1);
    assign<"=:">(select(letters, 1, i + context), cast<int>(drawn));
  }
  for (int row = 0; row < count; ++row) {
    std::wstring word;
    for (int i = context; i < context + longest && letters(row, i) != 0; ++i)
      word += list.alphabet[letters(row, i)];
    if (!word.empty() && !list.words.contains(word)) std::printf(" %ls", word.c_str());
  }
}

void report(const char* name, const Model& model, const samples::WordList& list) {
  const auto examples = input<int>("examples", Shape(fmt::format("batch|{}", context + 1)));
  examples.set(list.test);
  fmt::print("{} test loss: {:.3f}\n{} invents:", name, eval(loss_of(model, examples)).item(),
             name);
  invent_words(model, list);
  fmt::print("\n");
}

void sample(const std::string& path, int steps) {
  const auto list = samples::load_word_list(path, context);
  fmt::print("{} words of {} letters\n", list.words.size(), list.alphabet.size() - 1);
  const Model mlp = train_mlp(list, steps);
  report("bigram", count_bigrams(list), list);
  report("MLP", mlp, list);
}

}  // namespace

int main(int argc, char** argv) {
  std::string path = samples::debian_words;
  int steps = 10'000;
  return samples::run_sample(argc, argv, "Learns from a list of words, and invents more.",
                             {{"WORD_LIST", &path, "A UTF-8 file of at least 10 words"},
                              {"STEPS", &steps, "Batches of 256 letters"}},
                             [&] { sample(path, steps); });
}
