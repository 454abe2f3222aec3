// Prints bytes as they arrive, in whole UTF-8 characters.
#pragma once
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <cstddef>
#include <cstdio>
#include <string>

namespace samples {

class TextStream {
 public:
  void write(const std::string& bytes) {
    pending_ += bytes;
    const std::size_t whole = pending_.size() - unfinished_bytes();
    fmt::print("{}", repaired(pending_.substr(0, whole)));
    std::fflush(stdout);
    pending_.erase(0, whole);
  }

 private:
  /// How many bytes at the end begin a character that later ones may finish.
  std::size_t unfinished_bytes() const {
    for (std::size_t count = 1; count <= 3 && count <= pending_.size(); ++count) {
      // A first byte starts with a one for each byte of its character, and the others with one.
      const std::size_t ones =
          std::countl_one(static_cast<unsigned char>(pending_[pending_.size() - count]));
      if (ones != 1) return ones > count ? count : 0;
    }
    return 0;
  }

  /// A model may write bytes that aren't UTF-8. The JSON writer turns those into U+FFFD.
  static std::string repaired(const std::string& bytes) {
    using Json = nlohmann::json;
    return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  std::string pending_;
};

}  // namespace samples
