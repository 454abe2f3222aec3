// What comes before each page's examples.
#include <weft/io.hpp>
#include <weft/nn.hpp>
#include <weft/view/plot.hpp>
#include <weft/view/progress.hpp>

#include <fmt/format.h>

#include <functional>
#include <iostream>
#include <string>
#include <thread>

/// Prints a value as a table shows it: on one line, without the spaces that align it.
inline void print_cell(int line, const std::function<std::string()>& value) try {
  std::string text;
  for (const char c : value()) {
    if (c != '\n' && (c != ' ' || !(text.ends_with(' ') || text.ends_with('[')))) text += c;
  }
  fmt::print("line {}: {}\n", line, text);
} catch (const weft::Error&) {
  fmt::print("line {}: An error\n", line);
}
