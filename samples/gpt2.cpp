// Continues a text with GPT-2.
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "gpt2/model.hpp"
#include "gpt2/tokenizer.hpp"
#include "hub/expected_values.hpp"
#include "text/sampling.hpp"
#include "text/text_stream.hpp"

using namespace weft;

namespace {

struct Options {
  samples::ModelFiles files{"openai-community/gpt2"};
  std::string prompt = "The history of weaving begins with";
  int tokens = 64;
  samples::Sampling sampling;
  std::uint64_t seed = std::random_device()();
  std::string expected;
};

void generate(const Options& options) {
  options.sampling.check();
  const auto config = samples::read_json(
      options.files["config.json"], [](const auto& json) { return samples::Gpt2Config(json); });
  const samples::Tokenizer tokenizer(options.files, config.vocabulary);
  std::vector<int> unread = tokenizer.encode(options.prompt);
  if (std::max<std::int64_t>(std::ssize(unread), 1) + options.tokens > config.context) {
    throw Error(
        fmt::format("the prompt's {} tokens and {} new ones exceed the model's context of {}",
                    unread.size(), options.tokens, config.context));
  }
  samples::Gpt2 model(config, Safetensors(options.files["model.safetensors"]));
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
    unread = {options.sampling.choose(logits)};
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
       {"-t,--temperature", &options.sampling.temperature, "0 takes the likeliest token"},
       {"--seed", &options.seed, "Makes the draws repeatable"},
       samples::expect_argument(options.expected)},
      [&] { generate(options); });
}
