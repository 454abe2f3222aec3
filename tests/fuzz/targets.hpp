// The fuzz targets: one for each parser that Weft has of its own.
#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::fuzz {

struct Target {
  std::string_view name;
  /// Throws weft::Error for input that it refuses. Any other exception is a fault.
  void (*read)(std::string_view input);
  /// Inputs that it accepts.
  std::vector<std::string> seeds;
};

std::span<const Target> targets();

}  // namespace weft::fuzz
