// A BERT's folder as transformers saves it, and that of its adapters as PEFT does.
#pragma once
#include <weft/io.hpp>

#include <filesystem>
#include <fstream>
#include <string>

#include "../hub/model_files.hpp"
#include "settings.hpp"

namespace samples {

inline BertSettings read_bert_settings(const nlohmann::json& json) {
  require_setting(json, "model_type", "bert");
  require_setting(json, "hidden_act", "gelu");
  require_setting(json, "position_embedding_type", "absolute");
  require_setting(json, "is_decoder", false);
  return {count_at(json, "vocab_size"),
          count_at(json, "max_position_embeddings"),
          count_at(json, "type_vocab_size"),
          count_at(json, "num_hidden_layers", 1000),
          count_at(json, "hidden_size"),
          count_at(json, "intermediate_size"),
          count_at(json, "num_attention_heads"),
          json.at("layer_norm_eps"),
          json.at("pad_token_id")};
}

inline LoraSettings read_lora_settings(const nlohmann::json& json) {
  require_setting(json, "peft_type", "LORA");
  for (const char* variant : {"use_rslora", "use_dora"}) require_setting(json, variant, false);
  require_setting(json, "alpha_pattern", nlohmann::json::object());
  return {json.at("target_modules"), count_at(json, "r", 1 << 16), json.at("lora_alpha")};
}

inline std::string name_in_adapters(const std::string& label) {
  return "base_model.model." + name_in_model(label);
}

struct AdapterFolder {
  std::filesystem::path folder;

  std::string settings() const { return folder / "adapter_config.json"; }
  std::string weights() const { return folder / "adapter_model.safetensors"; }

  /// Ahead of training, so that no run ends with nowhere to save.
  void prepare() const {
    if (std::filesystem::exists(weights()))
      throw weft::Error(weights() + ": is there already; give --save another folder");
    std::filesystem::create_directories(folder);
  }

  void save(const Tensors& adapters, const LoraSettings& lora, const std::string& base) const {
    const nlohmann::json json{{"peft_type", "LORA"},
                              {"task_type", "FEATURE_EXTRACTION"},
                              {"base_model_name_or_path", base},
                              {"target_modules", lora.targets},
                              {"r", lora.rank},
                              {"lora_alpha", lora.alpha}};
    if (!(std::ofstream(settings()) << json.dump(2) << '\n' << std::flush))
      throw weft::Error(settings() + ": can't be written");
    save_parameters(weights(), adapters, name_in_adapters);
  }
};

}  // namespace samples
