// Continues a text with GPT-2.
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "gpt2/model.hpp"
#include "gpt2/text_stream.hpp"
#include "gpt2/tokenizer.hpp"
#include "hub/expected_values.hpp"

using namespace weft;

namespace {

struct Options {
  samples::ModelFiles files{"openai-community/gpt2"};
  std::string prompt = "The history of weaving begins with";
  int tokens = 64;
  double temperature = 0;
  std::uint64_t seed = std::random_device()();
  std::string expected;
};

int choose(const Array<float>& logits, double temperature) {
  if (temperature == 0) return static_cast<int>(argmax(logits).item());
  // With Gumbel noise added, the largest logit is a draw from their softmax.
  const auto noise = -log(-log(random_uniform<double>(logits.shape())));
  return static_cast<int>(argmax(logits + temperature * noise).item());
}

void generate(const Options& options) {
  if (!std::isfinite(options.temperature) || options.temperature < 0) {
    throw Error("the temperature must be a number of at least 0");
  }
  const auto config = samples::read_json(
      options.files["config.json"], [](const auto& json) { return samples::Gpt2Config(json); });
  const samples::Tokenizer tokenizer(options.files, config.vocabulary);
  std::vector<int> unread = tokenizer.encode(options.prompt);
  if (std::max<std::int64_t>(std::ssize(unread), 1) + options.tokens > config.context) {
    throw Error(
        fmt::format("the prompt's {} tokens and {} new ones exceed the model's context of {}",
                    unread.size(), options.tokens, config.context));
  }
  samples::Gpt2 model(config, options.files["model.safetensors"]);
  set_seed(options.seed);

  samples::TextStream text;
  for (const int token : unread) text.write(tokenizer.bytes(token));
  if (unread.empty()) unread = {tokenizer.end_of_text()};

  using Clock = std::chrono::steady_clock;
  std::vector<Clock::time_point> times;
  std::vector<Array<float>> all_logits;
  while (std::ssize(times) < options.tokens) {
    const Array<float> logits = model.read(unread);
    if (!options.expected.empty()) all_logits.push_back(logits);
    unread = {choose(logits, options.temperature)};
    times.push_back(Clock::now());
    if (unread[0] == tokenizer.end_of_text()) break;
    text.write(tokenizer.bytes(unread[0]));
  }
  text.write("\n");

  // The first token waits for the whole prompt, so the rate is that of the others.
  if (times.size() > 1) {
    const std::chrono::duration<double> taken = times.back() - times.front();
    fmt::print(stderr, "{} tokens, {:.1f} tokens per second\n", times.size(),
               static_cast<double>(times.size() - 1) / taken.count());
  }
  if (!options.expected.empty()) samples::expect_values(stack(all_logits), options.expected);
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  return samples::run_sample(
      argc, argv, "Continues a text with GPT-2.",
      {{"PROMPT", &options.prompt, "The text to continue"},
       options.files.argument(),
       {"-n,--tokens", &options.tokens, "The most tokens to write"},
       {"-t,--temperature", &options.temperature, "0 takes the likeliest token"},
       {"--seed", &options.seed, "Makes the draws repeatable"},
       samples::expect_argument(options.expected)},
      [&] { generate(options); });
}
