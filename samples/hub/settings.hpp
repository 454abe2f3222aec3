// Where the hub, its token and the downloaded files are, by the variables of Hugging Face's client.
#pragma once
#include <weft/core/error.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace samples {

/// Empty if it isn't set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Empty if there is no such file.
inline std::string first_word_in(const std::filesystem::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

/// The path that a variable gives, or else what `fallback` does.
template <class Fallback>
std::filesystem::path path_from(const char* variable, Fallback fallback) {
  const std::string path = environment(variable);
  if (path.empty()) return fallback();
  return path.starts_with("~/") ? environment("HOME") + path.substr(1) : path;
}

inline std::filesystem::path user_caches() {
  return path_from("XDG_CACHE_HOME", [] {
    const std::filesystem::path home = environment("HOME");
    if (home.empty())
      throw weft::Error(
          "there is no cache folder: set HOME or HF_HOME, or give a folder of the files");
    return home / ".cache";
  });
}

inline std::filesystem::path cache_folder() { return path_from("HF_HOME", user_caches) / "weft"; }

inline std::filesystem::path client_home() {
  return path_from("HF_HOME", [] { return user_caches() / "huggingface"; });
}

/// Where Hugging Face's client keeps a file, if it has downloaded it.
inline std::filesystem::path path_in_client_cache(std::string repository, const std::string& name) {
  if (const std::size_t slash = repository.find('/'); slash != std::string::npos)
    repository.replace(slash, 1, "--");
  const std::filesystem::path model =
      path_from("HF_HUB_CACHE", [] { return client_home() / "hub"; }) / ("models--" + repository);
  return model / "snapshots" / first_word_in(model / "refs" / "main") / name;
}

/// Empty if there is none.
inline std::string hub_token() {
  std::string token;
  std::istringstream(environment("HF_TOKEN")) >> token;
  if (!token.empty()) return token;
  return first_word_in(path_from("HF_TOKEN_PATH", [] { return client_home() / "token"; }));
}

inline std::string hub_url(const std::string& repository, const std::string& name) {
  std::string endpoint = environment("HF_ENDPOINT");
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  if (endpoint.ends_with('/')) endpoint.pop_back();
  return fmt::format("{}/{}/resolve/main/{}", endpoint, repository, name);
}

}  // namespace samples
