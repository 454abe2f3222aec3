// How a call says which axes it means.
#pragma once
#include <concepts>
#include <initializer_list>
#include <string>
#include <vector>

namespace weft {

/// An axis by its label, or by its place in memory order, where -1 is the last.
struct AxisId {
  AxisId(std::integral auto place) : position(static_cast<int>(place)) {}
  AxisId(const char* text) : label(text) {}

  int position = 0;
  std::string label;
};

struct Axes {
  Axes(std::integral auto place) : Axes({AxisId(place)}) {}
  Axes(const char* label);
  Axes(std::initializer_list<AxisId> list);
  Axes(const std::vector<int>& places);

  std::vector<AxisId> ids;
};

/// Whether a reduction leaves its axes in the result, with extent 1.
enum class Reduced : bool { drop, keep };

}  // namespace weft
