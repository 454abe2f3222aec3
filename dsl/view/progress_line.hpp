// The text of one progress report, apart from the clock and the stream.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail {

struct ProgressReport {
  std::string_view title{}, note{}, unit = "steps";
  std::int64_t done = 0, total = 0;
  double units_per_step = 1, seconds = 0;
  bool finished = false;
};

std::string log_line(const ProgressReport& report);
/// With a bar if there is room, and never wider than `columns`.
std::string bar_line(const ProgressReport& report, int columns);

}  // namespace weft::detail
