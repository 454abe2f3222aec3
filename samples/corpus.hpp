// The bytes of a text file, or of a folder of them.
#pragma once
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "text_file.hpp"

namespace samples {

inline constexpr const char* debian_fortunes = "/usr/share/games/fortunes";

/// Of a folder, it reads the files that end in `.txt` or have no extension, in order of name.
inline std::string read_corpus(const std::string& path) {
  std::set<std::filesystem::path> files;
  if (std::filesystem::is_directory(path)) {
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(path)) {
      const bool is_text =
          file.extension() == ".txt" || file.filename().string().find('.') == std::string::npos;
      if (is_text && is_regular_file(file)) files.insert(file);
    }
  } else {
    files.insert(path);
  }
  std::string text;
  for (const std::filesystem::path& file : files) text += read_text(file);
  return text;
}

inline weft::Array<std::uint8_t> load_corpus(const std::string& path, std::int64_t least_bytes) {
  const std::string text = read_corpus(path);
  if (std::ssize(text) < least_bytes) {
    throw weft::Error(fmt::format("{}: has {} bytes of text, and training needs {}", path,
                                  text.size(), least_bytes));
  }
  return {{text.size()}, std::vector<std::uint8_t>(text.begin(), text.end())};
}

}  // namespace samples
