// Finds and reads the files of a pretrained model. Every error names its file.
#pragma once
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "../command_line.hpp"
#include "download.hpp"

namespace samples {

/// The user's folder, or else a repository on Hugging Face.
struct ModelFiles {
  std::string repository, folder{};

  Argument argument() {
    return {"-m,--model", &folder, "A folder of the model's files, in place of a download"};
  }

  std::string operator[](const std::string& name) const {
    return folder.empty() ? download(repository, name) : std::filesystem::path(folder) / name;
  }
};

/// Gives `read` the open file, and puts the path before whatever it throws.
template <class Read>
auto read_file(const std::string& path, const Read& read) try {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw weft::Error(std::strerror(errno));
  return read(file);
} catch (const std::exception& error) {
  throw weft::Error(fmt::format("{}: {}", path, error.what()));
}

template <class Read>
auto read_json(const std::string& path, const Read& read) {
  // Copying or printing a value recurses.
  const auto limit_depth = [](int depth, auto /*event*/, const nlohmann::json& /*value*/) {
    if (depth > 64) throw weft::Error("nests more than 64 levels deep");
    return true;
  };
  return read_file(
      path, [&](std::istream& file) { return read(nlohmann::json::parse(file, limit_depth)); });
}

/// Refuses a setting that asks for something that the sample doesn't compute.
inline void require_setting(const nlohmann::json& settings, const char* key,
                            const nlohmann::json& supported) {
  if (settings.value(key, supported) != supported) {
    throw weft::Error(fmt::format("{} is {}, but this sample only does {}", key,
                                  settings.at(key).dump(), supported.dump()));
  }
}

/// A whole number from 1 to `most`.
inline std::int64_t read_count(const nlohmann::json& value, const char* name, std::int64_t most) {
  if (!value.is_number_integer() || value < 1 || value > most) {
    throw weft::Error(fmt::format("{} is {}, not a number from 1 to {}", name, value.dump(), most));
  }
  return value;
}

using Tensors = std::vector<weft::Tensor<float>>;

/// A label without the model's own name, and with PyTorch's word for a norm's gain.
inline std::string name_in_model(const std::string& label) {
  const std::string name = label.substr(label.find('.') + 1);
  return name.ends_with(".gain") ? name.substr(0, name.rfind('.')) + ".weight" : name;
}

inline void load_weights(const std::string& path, const Tensors& tensors,
                         const weft::Rename& rename, const weft::LoadOptions& options = {}) {
  const weft::Safetensors file(path);
  read_file(path,
            [&](std::istream& /*opened*/) { load_parameters(file, tensors, rename, options, {}); });
}

}  // namespace samples
