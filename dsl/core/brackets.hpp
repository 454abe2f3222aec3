// The brackets of a literal, which its reader and its printer share.
#pragma once
#include <weft/shape/sketch.hpp>

#include <string_view>

namespace weft::detail {

struct Brackets {
  std::string_view open, close;
};
/// For each row.
inline constexpr Brackets brackets[row_count] = {{"[|", "|]"}, {"[", "]"}, {"(", ")"}};

}  // namespace weft::detail
