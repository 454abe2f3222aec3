// Ranks lines against a query with all-MiniLM-L6-v2, and fine-tunes it on pairs with LoRA.
#include <weft/nn.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "embed/files.hpp"
#include "embed/model.hpp"
#include "embed/pairs.hpp"
#include "embed/word_pieces.hpp"
#include "hub/expected_values.hpp"
#include "training_loop.hpp"

using namespace weft;

namespace {

constexpr std::int64_t batch_size = 16, longest_text = 256;
constexpr const char* some_lines = R"(The loom holds the warp threads under tension.
A shuttle carries yarn from side to side.
Sourdough needs a long, slow rise.
The train to Lyon leaves at noon.
Indigo turns blue as it meets the air.
)";

struct Options {
  samples::ModelFiles files{"sentence-transformers/all-MiniLM-L6-v2"};
  std::string query = "How is cloth woven?", lines, pairs, adapters, save, expected;
  int shown = 10, steps = 100;
  double rate = 0.001;
};

using Text = std::vector<int>;

class Embedder {
 public:
  Embedder(const samples::ModelFiles& files, const samples::LoraSettings& lora)
      : settings_(samples::read_json(files["config.json"], samples::read_bert_settings)),
        pieces_(samples::read_json(files["tokenizer.json"],
                                   [](const auto& json) { return samples::WordPieces(json); })),
        encoder_(sentence_encoder(settings_, lora)),
        tokens_(input<int>("tokens", Shape(fmt::format("n,t<={}|", longest())))),
        vectors_(encoder_(tokens_)) {
    samples::Tensors weights;
    for (const Tensor<float>& each : encoder_.tensors())
      (samples::is_adapter(each.label()) ? adapters : weights).push_back(each);
    load_parameters(Safetensors(files["model.safetensors"]), weights, samples::name_in_model,
                    {.unused = {"pooler.*", "embeddings.position_ids"}});
    for (const Tensor<float>& each : weights) each.set_gradient(Gradient::prohibited);
  }

  /// Texts of about one length share a batch, so that little of it is padding.
  Array<float> embed(const std::vector<std::string>& lines) const {
    const std::vector<Text> texts = tokenised(lines);
    std::vector<std::int64_t> order(texts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t at) { return texts[at].size(); });
    const Array<std::int64_t> places({std::ssize(order)}, order);
    Array<float> all = zeros({places.size(), settings_.width});
    const Routine encode = compile(forward(vectors_));
    for (std::int64_t first = 0; first < places.size(); first += batch_size) {
      const Array<std::int64_t> chosen = slice(places, 0, {first, first + batch_size});
      tokens_.set(padded(texts, chosen.to_vector()));
      encode();
      assign<"=:">(take(all, 0, chosen), einsum<"n|d=>nd">(vectors_.value()));
    }
    return all;
  }

  void tune(const std::vector<std::string>& pairs, int steps, double rate) const {
    const std::vector<Text> texts = tokenised(pairs);
    const auto tokens = input<int>("pairs", Shape(fmt::format("n,2,t<={}|", longest())));
    const Tensor<float> loss = samples::ranking_loss(encoder_(tokens));
    const Routine step = compile({backprop(loss), nn::adamw(adapters, {.rate = rate})});
    nn::Batches batches(std::ssize(pairs) / 2, batch_size);
    samples::take_steps(steps, {.unit = "steps"}, [&](int i) {
      std::vector<std::int64_t> chosen;
      for (const std::int64_t pair : batches[i].to_vector())
        chosen.insert(chosen.end(), {2 * pair, 2 * pair + 1});
      tokens.set(rearrange<"(n two) t -> n two t">(padded(texts, chosen), dim<"two">(2)));
      step();
      return loss.value().item();
    });
  }

  samples::Tensors adapters;

 private:
  std::int64_t longest() const { return std::min(longest_text, settings_.positions); }

  std::vector<Text> tokenised(const std::vector<std::string>& lines) const {
    std::vector<Text> texts;
    int cut = 0;
    for (const std::string& line : lines) {
      Text& text = texts.emplace_back(pieces_.encode(line));
      if (std::ssize(text) <= longest()) continue;
      text.erase(text.begin() + longest() - 1, text.end() - 1);
      ++cut;
    }
    if (cut > 0)
      fmt::print(stderr, "only the first {} tokens count, in {} of the texts\n", longest(), cut);
    return texts;
  }

  Array<int> padded(const std::vector<Text>& texts, const std::vector<std::int64_t>& chosen) const {
    std::size_t length = 0;
    for (const std::int64_t at : chosen) length = std::max(length, texts[at].size());
    std::vector<int> all;
    for (const std::int64_t at : chosen) {
      all.insert(all.end(), texts[at].begin(), texts[at].end());
      all.insert(all.end(), length - texts[at].size(), settings_.padding);
    }
    return {{std::ssize(chosen), static_cast<std::int64_t>(length)}, all};
  }

  samples::BertSettings settings_;
  samples::WordPieces pieces_;
  decltype(samples::sentence_encoder({}, {})) encoder_;
  Tensor<int> tokens_;
  Tensor<float> vectors_;
};

/// The query, and then each line that isn't blank.
std::vector<std::string> texts_to_rank(const Options& options) {
  std::vector<std::string> texts{options.query};
  std::istringstream file(options.lines.empty() ? some_lines : samples::read_text(options.lines));
  for (std::string line; std::getline(file, line);) {
    if (line.find_first_not_of(" \t") != line.npos) texts.push_back(line);
  }
  if (texts.size() == 1) throw Error(options.lines + ": has no lines to rank");
  return texts;
}

void sample(const Options& options) {
  if (!(options.rate > 0 && options.rate <= 1))
    throw Error("the rate must be above 0 and at most 1");
  const std::vector<std::string> texts = texts_to_rank(options);
  if (options.pairs.empty() != options.save.empty())
    throw Error("to fine-tune, give both --pairs and --save");
  const samples::AdapterFolder given{options.adapters}, saved{options.save};
  std::vector<std::string> pairs;
  samples::LoraSettings lora;
  if (!options.pairs.empty()) {
    pairs = samples::read_pairs(options.pairs);
    lora.targets = {"query", "value"};
  }
  if (!options.adapters.empty())
    lora = samples::read_json(given.settings(), samples::read_lora_settings);

  const Embedder model(options.files, lora);
  if (!options.adapters.empty())
    load_parameters(Safetensors(given.weights()), model.adapters, samples::name_in_adapters);
  if (!pairs.empty()) {
    saved.prepare();
    model.tune(pairs, options.steps, options.rate);
    const samples::ModelFiles& base = options.files;
    saved.save(model.adapters, lora, base.folder.empty() ? base.repository : base.folder);
    fmt::print(stderr, "saved the adapters in {}\n", options.save);
  }

  const Array<float> vectors = model.embed(texts);
  const Array<float> cosines = einsum<"ld;d=>l">(slice(vectors, 0, {1}), select(vectors, 0, 0));
  const auto best = top_k(cosines, std::min<std::int64_t>(options.shown, cosines.size())).indices;
  for (const std::int64_t line : best.to_vector())
    fmt::print("{:6.3f}  {}\n", cosines(line), texts[1 + line]);
  if (!options.expected.empty())
    samples::expect_values(vectors, options.expected, "embeddings", 1e-5);
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  return samples::run_sample(
      argc, argv,
      "Ranks lines against a query with MiniLM, after fine-tuning if it is given pairs.",
      {{"QUERY", &options.query, "What to look for"},
       {"LINES", &options.lines, "A text file in UTF-8; by default, five sentences"},
       options.files.argument(),
       {"-k,--top", &options.shown, "How many lines to show"},
       {"--adapters", &options.adapters, "A folder of LoRA adapters to start from"},
       {"--pairs", &options.pairs, "A table with the columns query and answer, to fine-tune on"},
       {"--save", &options.save, "A folder for the fine-tuned adapters"},
       {"--steps", &options.steps, "Batches of 16 pairs"},
       {"--rate", &options.rate, "AdamW's learning rate"},
       {"--expect", &options.expected, "Fail unless the embeddings are within 1e-5 of this .npy"}},
      [&] { sample(options); });
}
