// The name of a file, given as text or as a std::filesystem::path, whose header is costly.
#pragma once
#include <concepts>
#include <string>
#include <string_view>

namespace weft::detail {

struct FilePath {
  template <std::convertible_to<std::string_view> Text>
  FilePath(const Text& path) : text(std::string_view(path)) {}
  template <class Path>
    requires requires(const Path& path) { std::string(path.native()); }
  FilePath(const Path& path) : text(path.native()) {}

  std::string text;
};

}  // namespace weft::detail
