// Talks with a language model of the Llama or Qwen2 family.
#include <weft/weft.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "chat/dialogue.hpp"
#include "chat/reader.hpp"
#include "command_line.hpp"
#include "hub/expected_values.hpp"
#include "text/sampling.hpp"
#include "text/text_stream.hpp"

using namespace weft;

namespace {

struct Options {
  std::string model = "HuggingFaceTB/SmolLM2-135M-Instruct", prompt, system, prints = "answer",
              expected;
  int bits = 16, context = 2048, tokens = 512;
  samples::Sampling sampling{.top_k = 40, .top_p = 0.95};
  std::uint64_t seed = std::random_device()();
};

using Clock = std::chrono::steady_clock;

double rate(std::int64_t count, Clock::duration taken) {
  return count == 0 ? 0 : static_cast<double>(count) / std::chrono::duration<double>(taken).count();
}

class Chat {
 public:
  Chat(const Options& options, const samples::ModelFiles& files)
      : options_(options),
        files_(files),
        settings_(samples::read_json(
            files["config.json"], [](const auto& json) { return samples::LlamaSettings(json); })),
        template_(samples::read_chat_template(files)),
        tokenizer_(samples::read_json(files["tokenizer.json"],
                                      [&](const auto& json) {
                                        return samples::ChatTokenizer(json, settings_.vocabulary,
                                                                      template_);
                                      })),
        dialogue_(template_, tokenizer_, options.system) {
    settings_.context = std::min<std::int64_t>(settings_.context, options.context);
  }

  void ask(const std::string& question) {
    const std::vector<int> prompt = dialogue_.ask(question);
    if (options_.prints == "ids") return fmt::print("{}\n", fmt::join(prompt, " "));
    const std::int64_t room = reader_ ? reader_->room() : settings_.context;
    if (std::ssize(prompt) > room) {
      throw Error(fmt::format(
          "the prompt has {} tokens, but the context of {} has room for {}; --context sets it, up "
          "to the model's own",
          prompt.size(), settings_.context, room));
    }
    if (!reader_) {
      reader_.emplace(settings_, samples::FrozenWeights(
                                     files_, options_.bits == 16 ? std::nullopt
                                                                 : std::optional(options_.bits)));
    }
    answer(*reader_, prompt);
  }

 private:
  void answer(samples::Reader& reader, const std::vector<int>& prompt) {
    const Clock::time_point start = Clock::now();
    std::vector<Array<float>> logits{flatten(reader.read(prompt))};
    const Clock::time_point first = Clock::now();
    samples::TextStream text;
    std::int64_t count = 0;
    for (int token = 0;; ++count) {
      token = options_.sampling.choose(logits.back());
      if (tokenizer_.is_control(token)) break;
      text.write(tokenizer_.bytes(token));
      if (count + 1 == options_.tokens || reader.room() == 0) {
        dialogue_.leave_unread(token);
        break;
      }
      if (options_.expected.empty()) logits.clear();
      logits.push_back(flatten(reader.read({&token, 1})));
    }
    text.write("\n");
    if (reader.room() == 0) fmt::print(stderr, "the context of {} is full\n", settings_.context);
    fmt::print(stderr,
               "the prompt's {} tokens at {:.0f} a second, and {} more at {:.1f} tokens a second\n",
               prompt.size(), rate(std::ssize(prompt), first - start), count,
               rate(count, Clock::now() - first));
    if (!options_.expected.empty()) samples::expect_values(stack(logits), options_.expected);
  }

  const Options& options_;
  samples::ModelFiles files_;
  samples::LlamaSettings settings_;
  std::string template_;
  samples::ChatTokenizer tokenizer_;
  samples::Dialogue dialogue_;
  /// It is made for the first prompt that fits.
  std::optional<samples::Reader> reader_;
};

void sample(const Options& options) {
  options.sampling.check();
  if (options.bits != 16 && options.bits != 8 && options.bits != 4)
    throw Error(fmt::format("--bits must be 16, 8 or 4, not {}", options.bits));
  if (options.prints != "answer" && options.prints != "ids")
    throw Error("--print must be answer or ids");
  Chat chat(options, samples::ModelFiles::named(options.model));
  set_seed(options.seed);
  if (!options.prompt.empty()) return chat.ask(options.prompt);
  for (std::string line;;) {
    if (isatty(STDIN_FILENO) != 0) fmt::print(stderr, "> ");
    if (!std::getline(std::cin, line)) return;
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) chat.ask(line);
  }
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  return samples::run_sample(
      argc, argv, "Talks with a language model of the Llama or Qwen2 family.",
      {{"PROMPT", &options.prompt,
        "One question; without it, each line of standard input is a turn"},
       {"-m,--model", &options.model, "A name on the Hugging Face hub, or a folder"},
       {"--bits", &options.bits, "8 or 4 for each weight; 16 keeps the file's type"},
       {"--system", &options.system, "A message in place of the template's own"},
       {"--context", &options.context, "The most tokens in the whole dialogue"},
       {"-n,--tokens", &options.tokens, "The most tokens in an answer"},
       {"-t,--temperature", &options.sampling.temperature, "0 takes the likeliest token"},
       {"--top-k", &options.sampling.top_k, "Draws from so many of the likeliest tokens"},
       {"--top-p", &options.sampling.top_p, "And from the fewest of those that have this share"},
       {"--seed", &options.seed, "Makes the draws repeatable"},
       {"--print", &options.prints, "answer, or ids for the prompt's tokens alone"},
       samples::expect_argument(options.expected)},
      [&] { sample(options); });
}
