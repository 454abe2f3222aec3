// The sample's sentence encoder at the size of all-MiniLM-L6-v2, beside peer_encoder.py.
#include "closeness.hpp"
#include "samples/embed/model.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace weft;

constexpr std::int64_t texts = 32, longest = 64;

/// Text i has 33 + i tokens, and then padding.
Array<int> padded_tokens() {
  const Array<int> place = arange<int>(longest), text = unsqueeze(arange<int>(texts), 1);
  return where(place < 33 + text, 1000 + 64 * text + place, 0);
}

/// With `time` as the shape's last axis: a number, or a run-time length.
Routine encoding(std::string_view time, bool tunes, const samples::BertSettings& bert,
                 Device device, Tensor<float>& result) {
  set_seed(0);
  samples::LoraSettings lora;
  if (tunes) lora.targets = {"query", "value"};
  const auto encoder = sentence_encoder(bert, lora);
  const Shape shape(fmt::format("{},2,{}|", texts / 2, time));
  const Tensor<int> tokens = input<int>("tokens", shape);
  tokens.set(reshape(padded_tokens(), {texts / 2, 2, longest}));
  result = encoder(tokens);
  for (const Tensor<float>& each : encoder.tensors()) {
    if (!samples::is_adapter(each.label())) each.set_gradient(Gradient::prohibited);
  }
  if (!tunes) return compile(forward(result), device);
  result = samples::ranking_loss(result);
  return compile({backprop(result), nn::adamw(parameters(result))}, device);
}

/// A narrow model is held to the reference first.
Prepared prepare(std::string_view time, bool tunes) {
  const auto narrow_on = [&](Device device) {
    Tensor<float> result;
    const Routine routine = encoding(
        time, tunes, {.layers = 1, .width = 16, .inner_width = 32, .heads = 2}, device, result);
    // The second call shows what the first has learnt.
    routine();
    routine();
    return result.value();
  };
  require_close<float>(narrow_on(default_device()), narrow_on(Device::reference()));
  Tensor<float> result;
  return {encoding(time, tunes, {}, default_device(), result)};
}

}  // namespace

std::vector<Workload> encoder_workloads() {
  return {{"encode", [] { return prepare("64", false); }},
          {"encode_lengths", [] { return prepare("t<=256", false); }},
          {"lora", [] { return prepare("64", true); }},
          {"lora_lengths", [] { return prepare("t<=256", true); }}};
}

}  // namespace bench
