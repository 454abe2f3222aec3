// A sample's command line: a few optional arguments in order, and one message for any failure.
#pragma once
#include <weft/core/error.hpp>
#include <weft/plan/device.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace samples {

struct Arguments {
  std::string text(std::size_t place, const char* otherwise) const {
    return place < words.size() ? words[place] : otherwise;
  }

  int count(std::size_t place, int otherwise) const {
    if (place >= words.size()) return otherwise;
    const std::string& word = words[place];
    int value = 0;
    const char* end = std::from_chars(word.data(), word.data() + word.size(), value).ptr;
    if (*end == '\0' && value >= 1) return value;
    throw weft::Error(fmt::format("\"{}\" isn't a count from 1 up\nusage: {}", word, usage));
  }

  std::string_view usage;
  std::vector<std::string> words;
};

/// Takes `--device NAME` or `--device=NAME` out of the words, wherever it is.
inline weft::Device take_device(std::vector<std::string>& words) {
  constexpr std::string_view joined = "--device=";
  const auto option = std::ranges::find_if(
      words, [&](const std::string& word) { return (word + '=').starts_with(joined); });
  if (option == words.end()) return weft::default_device();
  const bool is_joined = option->starts_with(joined);
  if (!is_joined && option + 1 == words.end())
    throw weft::Error("--device needs a name, such as gpu");
  const weft::Device device =
      weft::parse_device(is_joined ? option->substr(joined.size()) : option[1]);
  words.erase(option, option + (is_joined ? 1 : 2));
  return device;
}

/// Calls `sample`, and gives the exit status. `usage` has a `[` for each argument.
inline int run_sample(int argc, char** argv, std::string_view usage,
                      void (*sample)(const Arguments&)) try {
  Arguments arguments{usage, {argv + 1, argv + argc}};
  const weft::DeviceScope scope(take_device(arguments.words));
  const bool help = arguments.text(0, "") == "--help";
  const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
  if (std::ssize(arguments.words) > std::ranges::count(usage, '[') ||
      std::ranges::any_of(arguments.words, is_option)) {
    fmt::print(help ? stdout : stderr, "usage: {} [--device cpu|gpu|gpu:INDEX]\n", usage);
    return help ? 0 : 2;
  }
  sample(arguments);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

}  // namespace samples
