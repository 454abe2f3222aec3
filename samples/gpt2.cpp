// Continues a text with GPT-2.
#include <weft/weft.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "gpt2/model.hpp"
#include "gpt2/text_stream.hpp"
#include "gpt2/tokenizer.hpp"
#include "hub/expected_logits.hpp"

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
  samples::Gpt2 model(config, samples::Weights(options.files["model.safetensors"]));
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
  if (!options.expected.empty()) samples::expect_logits(stack(all_logits), options.expected);
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Continues a text with GPT-2.");
  app.add_option("prompt", options.prompt, "The text to continue")->capture_default_str();
  app.add_option("-m,--model", options.files.folder,
                 "A folder of the model's files, in place of a download")
      ->check(CLI::ExistingDirectory);
  app.add_option("-n,--tokens", options.tokens, "The most tokens to write")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  app.add_option("-t,--temperature", options.temperature,
                 "0, the default, takes the likeliest token");
  app.add_option("--seed", options.seed, "Makes the draws repeatable");
  app.add_option("--expect", options.expected,
                 "Fail unless each step's logits are within 0.001 of this .npy file");
  std::string device = to_string(default_device());
  app.add_option("--device", device, "cpu, gpu or gpu:INDEX")->capture_default_str();
  CLI11_PARSE(app, argc, argv);
  const DeviceScope scope(parse_device(device));
  generate(options);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
