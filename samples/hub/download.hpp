// Fetches a model's files from Hugging Face into the user's cache folder.
#pragma once
#include <weft/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>

#include "partial_file.hpp"
#include "settings.hpp"
#include "transfer.hpp"

namespace samples {

/// As Hugging Face's client does, it tries five more times, after 1, 2, 4, 8 and 8 seconds or as
/// long as the server asks. An attempt that gets further starts the count again.
inline void fetch(const std::string& url, PartialFile& file) {
  constexpr int most_retries = 5, longest_backoff = 8, longest_wait = 600;
  const std::string token = hub_token();
  std::int64_t furthest = file.size();
  for (int retries = 0;; ++retries) {
    const std::optional<Setback> setback = Transfer(url, token, file).run();
    if (!setback) return file.finish();
    if (file.size() > furthest) retries = 0;
    furthest = std::max(furthest, file.size());
    const std::int64_t seconds = setback->seconds.value_or(std::min(1 << retries, longest_backoff));
    if (retries == most_retries || seconds > longest_wait) {
      throw weft::Error(fmt::format("{}; try again later{}", setback->cause,
                                    token.empty() ? ", or with HF_TOKEN set" : ""));
    }
    fmt::print(stderr, "{}; trying again in {} s\n", setback->cause, seconds);
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
  }
}

/// In Weft's cache, or in that of Hugging Face's client.
inline std::optional<std::filesystem::path> cached(const std::string& repository,
                                                   const std::string& name) {
  std::filesystem::path path = cache_folder() / repository / name;
  if (std::filesystem::exists(path)) return path;
  path = path_in_client_cache(repository, name);
  if (std::error_code unreadable; std::filesystem::exists(path, unreadable)) return path;
  return std::nullopt;
}

/// The path of a repository's file in Weft's cache. A file gets there whole or not at all.
inline std::filesystem::path download_own(const std::string& repository, const std::string& name) {
  std::filesystem::path path = cache_folder() / repository / name;
  if (std::filesystem::exists(path)) return path;
  const std::string url = hub_url(repository, name);
  try {
    std::filesystem::create_directories(path.parent_path());
    PartialFile file(path);
    // Another run may have finished it while this one waited.
    if (std::filesystem::exists(path)) return path;
    fmt::print(stderr, "downloading {} to {}\n", url, path.string());
    fetch(url, file);
  } catch (const std::runtime_error& error) {
    throw weft::Error(fmt::format("can't download {}: {}", url, error.what()));
  }
  return path;
}

inline std::filesystem::path download(const std::string& repository, const std::string& name) {
  const std::optional<std::filesystem::path> found = cached(repository, name);
  return found ? *found : download_own(repository, name);
}

}  // namespace samples
