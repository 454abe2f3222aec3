// Trains GPT-2 from nothing, in bf16, on a text.
#include <weft/io.hpp>
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "corpus.hpp"
#include "gpt2/tokenizer.hpp"
#include "pretrain/model.hpp"
#include "pretrain/passages.hpp"

using namespace weft;

namespace {

/// A number that is 0 hasn't been given.
struct Options {
  std::string text = samples::debian_fortunes, size, checkpoint;
  samples::ModelFiles tokenizer{"openai-community/gpt2"};
  int batch = 8, steps = 300, until = 0, print_every = 10, save_every = 100;
  double rate = 0;
};

struct Recipe {
  samples::Gpt2Size size;
  double rate;
};

Recipe recipe_for(const Options& options) {
  if (!std::isfinite(options.rate) || options.rate < 0) throw Error("the rate must be above 0");
  const auto rate_or = [&](double usual) { return options.rate > 0 ? options.rate : usual; };
  const char* const usual_size = default_device().kind() == Device::Kind::gpu ? "124m" : "small";
  const std::string size = options.size.empty() ? usual_size : options.size;
  if (size == "124m")
    return {{.layers = 12, .width = 768, .heads = 12, .context = 1024}, rate_or(6e-4)};
  if (size == "small")
    return {{.layers = 2, .width = 64, .heads = 2, .context = 64}, rate_or(5e-3)};
  throw Error(fmt::format("\"{}\" isn't a size: they are 124m and small", size));
}

/// AdamW keeps a `float` copy of each weight, in which steps that are too small for bf16 add up.
Code training_step(const Tensor<float>& loss, const nn::StepCounter& counter, double peak,
                   int steps) {
  const auto rate = nn::cosine_decay(
      counter, {.peak = peak, .steps = steps, .warmup = steps / 20, .last = peak / 10});
  std::vector<Tensor<bf16>> matrices, others;
  for (const Tensor<bf16>& weights : parameters<bf16>(loss)) {
    const std::string label = weights.label();
    (label.ends_with(".w") || label.ends_with(".table") ? matrices : others).push_back(weights);
  }
  return {backprop(loss), nn::clip_gradient_norm({matrices, others}, 1),
          nn::adamw(matrices, {.rate = rate, .beta2 = 0.95, .weight_decay = 0.1}),
          nn::adamw(others, {.rate = rate, .beta2 = 0.95, .weight_decay = 0}), counter.advance()};
}

void resume_or_start(const std::string& path, const Code& training, const Tensor<bf16>& table) {
  // A path that can't be written is better found now than after an hour.
  if (!std::filesystem::exists(path)) return save_checkpoint(path, training);
  if (const Shape saved = Safetensors(path).shape(table.label()); saved != table.shape()) {
    throw Error(fmt::format(
        "{}: is of another size, with {} words and features for this run's {}; give the --size and "
        "--tokenizer that it was made with, or name another file",
        path, saved, table.shape()));
  }
  load_checkpoint(path, training);
}

/// Only a step that prints reads its loss, so a GPU is never left waiting for the others.
void train(const Options& options, const Code& training, const Tensor<float>& loss,
           const Routine& evaluate, samples::Passages& passages, std::int64_t done) {
  using Clock = std::chrono::steady_clock;
  const Routine step = compile(training, default_device(), {.precision = Precision::fast});
  const int last = options.until > 0 ? std::min(options.until, options.steps) : options.steps;
  std::vector<double> printed_steps, losses;
  std::int64_t timed_from = done;
  for (Clock::time_point start = Clock::now(); done < last;) {
    passages.set_for_step(done++);
    step();
    const bool saves =
        !options.checkpoint.empty() && (done % options.save_every == 0 || done == last);
    if (!saves && !losses.empty() && done % options.print_every != 0 && done != last) continue;

    losses.push_back(loss.value().item());
    printed_steps.push_back(static_cast<double>(done));
    const std::chrono::duration<double> each = (Clock::now() - start) / (done - timed_from);
    fmt::print("step {} of {}: loss {:.4f}, {:.0f} tokens per second\n", done, options.steps,
               losses.back(), static_cast<double>(passages.tokens.shape().size()) / each.count());
    std::fflush(stdout);
    // A step's loss is that of the weights before it, and a checkpoint would hold those after it.
    if (saves) evaluate();
    if (!std::isfinite(loss.value().item()))
      throw Error("training has diverged: try a lower --rate");
    if (saves) save_checkpoint(options.checkpoint, training);
    timed_from = done;
    start = Clock::now();
  }
  if (losses.size() > 1)
    print(Plot("training loss", {.x_label = "step"}).line("loss", printed_steps, losses));
}

double test_loss(const Tensor<float>& loss, const Routine& evaluate,
                 const samples::Passages& passages) {
  double total = 0;
  for (std::int64_t i = 0; i < passages.test_batches(); ++i) {
    passages.set_for_test(i);
    evaluate();
    total += loss.value().item();
  }
  return total / static_cast<double>(passages.test_batches());
}

void pretrain(const Options& options) {
  const Recipe recipe = recipe_for(options);
  const std::string text = samples::read_corpus(options.text);
  if (text.empty()) throw Error(options.text + ": has no text");
  const std::int64_t vocabulary = samples::read_json(
      options.tokenizer["vocab.json"], [](const auto& json) { return std::ssize(json); });
  samples::Passages passages(options.text,
                             samples::Tokenizer(options.tokenizer, vocabulary).encode(text),
                             options.batch, recipe.size.context);

  const samples::UntrainedGpt2 model(recipe.size, vocabulary);
  const Tensor<float> loss = model.loss(passages.tokens, passages.next);
  const nn::StepCounter counter;
  const Code training = training_step(loss, counter, recipe.rate, options.steps);
  if (!options.checkpoint.empty()) resume_or_start(options.checkpoint, training, model.words.table);

  const std::int64_t done = counter.count.value().item();
  std::int64_t weights = 0;
  for (const Tensor<bf16>& each : parameters<bf16>(loss)) weights += each.shape().size();
  fmt::print("{} parameters on {}, after {} steps\n", weights, default_device(), done);
  const Routine evaluate = compile(forward(loss), default_device(), {.precision = Precision::fast});
  train(options, training, loss, evaluate, passages, done);
  fmt::print("test loss: {:.4f}\n", test_loss(loss, evaluate, passages));
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  return samples::run_sample(
      argc, argv, "Trains GPT-2 from nothing, in bf16, on a text.",
      {{"TEXT_FILE_OR_FOLDER", &options.text, "In UTF-8"},
       {"--size", &options.size, "124m, the default on a GPU, or small, the default on a CPU"},
       {"--steps", &options.steps, "Of the whole run, over which the rate rises and decays"},
       {"--batch", &options.batch, "Passages in a step"},
       {"--rate", &options.rate, "The highest learning rate; 0 takes the size's own"},
       {"--checkpoint", &options.checkpoint, "A file to save in, and to resume from if it exists"},
       {"--save-every", &options.save_every, "Steps between checkpoints"},
       {"--until", &options.until, "A step to stop after, short of the whole run"},
       {"--print-every", &options.print_every, "Steps between lines of progress"},
       {"--tokenizer", &options.tokenizer.folder,
        "A folder with vocab.json and merges.txt, in place of a download"}},
      [&] { pretrain(options); });
}
