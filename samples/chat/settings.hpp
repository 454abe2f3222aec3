// A Llama's or a Qwen2's `config.json`, in the spellings of transformers 4 and 5.
#pragma once
#include <weft/nn.hpp>

#include <cstdint>
#include <numbers>
#include <string>

#include "../hub/model_files.hpp"

namespace samples {

struct LlamaSettings {
  explicit LlamaSettings(const nlohmann::json& given) {
    nlohmann::json json = nlohmann::json::object();
    // This leaves out the settings that are null.
    json.merge_patch(given);
    if (json.at("model_type") != "llama" && json.at("model_type") != "qwen2") {
      throw weft::Error(fmt::format("model_type is {}, but this sample only does llama and qwen2",
                                    json.at("model_type").dump()));
    }
    require_setting(json, "hidden_act", "silu");
    require_setting(json, "use_sliding_window", false);
    for (const nlohmann::json& kind : json.value("layer_types", nlohmann::json()))
      require_setting({{"layer_types", kind}}, "layer_types", "full_attention");
    require_setting(json, "rope_interleaved", false);
    require_setting(json, "quantization_config", nullptr);
    vocabulary = count_at(json, "vocab_size");
    context = count_at(json, "max_position_embeddings");
    layers = count_at(json, "num_hidden_layers", 1000);
    width = count_at(json, "hidden_size");
    inner_width = count_at(json, "intermediate_size");
    heads = count_at(json, "num_attention_heads");
    json.emplace("num_key_value_heads", heads);
    json.emplace("head_dim", width / heads);
    key_heads = count_at(json, "num_key_value_heads");
    head_width = count_at(json, "head_dim", 1 << 16);
    if (heads % key_heads != 0 || head_width % 2 != 0)
      throw weft::Error(
          "num_key_value_heads must divide num_attention_heads, and head_dim be even");
    epsilon = json.value("rms_norm_eps", 1e-6);
    is_tied = json.value("tie_word_embeddings", false);
    speeds = speeds_of_rotation(json);
  }

  std::int64_t vocabulary, context, layers, width, inner_width, heads, key_heads, head_width;
  double epsilon;
  /// The table of tokens is also the last layer's weights.
  bool is_tied;
  /// In radians for each position, of each pair of a head's features.
  weft::Array<double> speeds;

 private:
  weft::Array<double> speeds_of_rotation(const nlohmann::json& json) const {
    nlohmann::json rope{{"rope_theta", json.value("rope_theta", 10'000.0)},
                        {"partial_rotary_factor", json.value("partial_rotary_factor", 1.0)}};
    for (const char* key : {"rope_parameters", "rope_scaling"}) {
      if (json.contains(key)) rope.update(json.at(key));
    }
    require_setting(rope, "partial_rotary_factor", 1);
    const auto positive = [&](const char* key) {
      const double value = rope.at(key);
      if (!(value > 0)) throw weft::Error(fmt::format("{} must be above 0", key));
      return value;
    };
    const std::string kind = rope.value("rope_type", rope.value("type", "default"));
    weft::Array<double> plain = weft::nn::rotation_speeds(head_width, positive("rope_theta"));
    if (kind == "default") return plain;
    if (kind == "linear") return plain / positive("factor");
    if (kind != "llama3") {
      throw weft::Error(fmt::format(
          "rope_type is \"{}\", but this sample only does default, linear and llama3", kind));
    }
    // Pairs that turn only a few times in the first context are slowed.
    const double low = positive("low_freq_factor"), high = positive("high_freq_factor");
    const auto turns =
        plain * positive("original_max_position_embeddings") / (2 * std::numbers::pi);
    const auto kept = clip((turns - low) / (high - low), 0, 1);
    return mul(plain, kept + (1 - kept) / positive("factor"));
  }
};

}  // namespace samples
