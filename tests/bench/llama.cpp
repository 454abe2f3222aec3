// Times the chat sample's model, or gives its perplexity, as llama-bench and llama-perplexity do.
#include <weft/view/profile.hpp>
#include "samples/chat/reader.hpp"
#include "samples/chat/tokenizer.hpp"
#include "samples/text_file.hpp"

#include <chrono>
#include <numeric>

namespace {

using namespace weft;

/// Tokens a second, at the best of several runs from an empty context.
double best_rate(samples::Reader& reader, int calls, int tokens_in_each) {
  std::vector<int> tokens(tokens_in_each);
  std::iota(tokens.begin(), tokens.end(), 100);
  double best = 0;
  for (int run = 0; run < 5; ++run) {
    reader.forget();
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) reader.read(tokens);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, calls * tokens_in_each / taken.count());
  }
  return best;
}

/// Over the second half of each of the first passages of 512 tokens.
double perplexity(samples::Reader& reader, std::span<const int> text, std::int64_t passages) {
  constexpr std::int64_t length = 512, scored = length / 2 - 1;
  if (std::ssize(text) < passages * length) throw Error("the text is too short");
  double loss = 0;
  for (std::int64_t at = 0; at < passages; ++at, text = text.subspan(length)) {
    reader.forget();
    const Array<int> next({scored},
                          std::vector(text.begin() + length - scored, text.begin() + length));
    loss += nn::cross_entropy(reader.read(text.first(length - 1), scored), next).item();
  }
  return std::exp(loss / static_cast<double>(passages));
}

}  // namespace

int main(int argc, char** argv) {
  std::string model, text;
  int bits = 16, passages = 8, explained = 0;
  return samples::run_sample(
      argc, argv, "Prints the tokens a second of a prompt of 256, and of 64 one at a time.",
      {{"MODEL", &model, "A name on the hub, or a folder", true},
       {"--bits", &bits, "16, 8 or 4"},
       {"--perplexity", &text, "Print that of this text file instead"},
       {"--passages", &passages, "How many of its passages count"},
       {"--explain", &explained, "List and profile the kernels for so many tokens instead"}},
      [&] {
        const auto files = samples::ModelFiles::named(model);
        auto settings = samples::read_json(
            files["config.json"], [](const auto& json) { return samples::LlamaSettings(json); });
        settings.context = std::min<std::int64_t>(settings.context, 2048);
        samples::Reader reader(settings, {files, bits == 16 ? std::nullopt : std::optional(bits)});
        if (explained > 0) {
          reader.read(std::vector(32, 100));
          reader.read(std::vector(explained, 100));
          fmt::print("{}\n{}\n", explain(reader.routine()), profile(reader.routine()));
        } else if (text.empty()) {
          fmt::print("{:.1f} {:.1f}\n", best_rate(reader, 1, 256), best_rate(reader, 64, 1));
        } else {
          std::vector<int> tokens;
          samples::read_json(files["tokenizer.json"], [&](const auto& json) {
            return samples::ChatTokenizer(json, settings.vocabulary, "");
          }).encode(samples::read_text(text), tokens);
          fmt::print("{:.4f}\n", perplexity(reader, tokens, passages));
        }
      });
}
