// Finds and reads the files of a pretrained model. Every error names its file.
#pragma once
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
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

  /// A folder if there is one of that name.
  static ModelFiles named(const std::string& name) {
    if (std::filesystem::is_directory(name)) return {"", name};
    const std::size_t slash = name.find('/');
    if (!is_plain_name(name.substr(0, slash)) || !is_plain_name(name.substr(slash + 1)))
      throw weft::Error(name + ": is neither a folder nor a name on the hub, such as owner/model");
    return {name};
  }

  /// Without a download.
  bool has(const std::string& name) const {
    return folder.empty() ? cached(repository, name).has_value()
                          : std::filesystem::exists((*this)[name]);
  }

  /// The one file, or the index of its shards, which are then all at hand.
  std::string weights() const;

 private:
  static bool is_plain_name(const std::string& name) {
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    };
    return !name.empty() && name[0] != '.' && std::ranges::all_of(name, is_plain);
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

inline std::string ModelFiles::weights() const {
  const std::string whole = "model.safetensors", index = whole + ".index.json";
  if (!folder.empty()) return (*this)[has(index) && !has(whole) ? index : whole];
  std::string failure;
  try {
    if (has(whole) || !has(index)) return (*this)[whole];
  } catch (const weft::Error& error) {
    failure = error.what() + std::string("\n");
  }
  try {
    const std::filesystem::path listing = (*this)[index];
    const auto shards = read_json(listing, [](const nlohmann::json& json) {
      return std::set<std::string>(json.at("weight_map").begin(), json.at("weight_map").end());
    });
    for (const std::string& shard : shards) {
      if (!is_plain_name(shard))
        throw weft::Error(fmt::format("{}: \"{}\" is no shard's name", index, shard));
    }
    // The hub's own client may have only some of them, and all must lie in one folder.
    const auto is_beside = [&](const std::string& shard) {
      return exists(listing.parent_path() / shard);
    };
    if (std::ranges::all_of(shards, is_beside)) return listing;
    for (const std::string& shard : shards) download_own(repository, shard);
    return download_own(repository, index);
  } catch (const weft::Error& error) {
    throw weft::Error(failure + error.what());
  }
}

/// Refuses a setting that asks for something that the sample doesn't compute. Null asks for
/// nothing.
inline void require_setting(const nlohmann::json& settings, const char* key,
                            const nlohmann::json& supported) {
  if (settings.contains(key) && !settings.at(key).is_null() && settings.at(key) != supported) {
    throw weft::Error(fmt::format("{} is {}, but this sample only does {}", key,
                                  settings.at(key).dump(), supported.dump()));
  }
}

inline std::int64_t read_count(const nlohmann::json& value, const char* name, std::int64_t most,
                               std::int64_t least = 1) {
  if (!value.is_number_integer() || value < least || value > most) {
    throw weft::Error(
        fmt::format("{} is {}, not a number from {} to {}", name, value.dump(), least, most));
  }
  return value;
}

inline std::int64_t count_at(const nlohmann::json& settings, const char* key,
                             std::int64_t most = 1 << 24) {
  return read_count(settings.at(key), key, most);
}

using Tensors = std::vector<weft::Tensor<float>>;

/// A label without the model's own name, and with PyTorch's words for a norm's tensors.
inline std::string name_in_model(const std::string& label) {
  static const std::map<std::string, std::string> words{
      {".gain", ".weight"}, {".mean", ".running_mean"}, {".variance", ".running_var"}};
  std::string name = label.substr(label.find('.') + 1);
  for (const auto& [ours, theirs] : words) {
    if (name.ends_with(ours)) return name.substr(0, name.rfind('.')) + theirs;
  }
  return name;
}

}  // namespace samples
