#include <weft/core/error.hpp>
#include <weft/view/progress.hpp>
#include "dsl/core/terminal.hpp"
#include "dsl/view/progress_line.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <sstream>

using namespace weft;
using namespace weft::detail;

TEST_CASE("a report gives the rate in units, and the time left or taken") {
  ProgressReport report{"epoch 1", "loss 0.31", "samples", 100, 400, 128, 2};
  CHECK(log_line(report) == "epoch 1:  25%  6'400 samples/s  6.0s left  loss 0.31");
  CHECK(bar_line(report, 80) ==
        "epoch 1 │█████               │  25%  6'400 samples/s  6.0s left  loss 0.31");
  report.seconds = 1500;
  CHECK(log_line(report) == "epoch 1:  25%  8.53 samples/s  1h15m left  loss 0.31");
  report.finished = true;
  CHECK(log_line(report) == "epoch 1:  25%  8.53 samples/s  stopped after 25m00s  loss 0.31");
}

TEST_CASE("a bar fits any window, whatever its text") {
  const ProgressReport report{"訓練の進み", "two\nlines", "steps", 3, 7, 1, 2};
  for (int columns = 0; columns < 100; ++columns) {
    CHECK(display_width(bar_line(report, columns)) <= columns);
  }
  CHECK(bar_line(report, 5) == "訓練");
  CHECK(bar_line(report, 99).ends_with("two lines"));
}

TEST_CASE("a log gets a plain line for each tenth at most, and the last note") {
  for (const auto& [interval, lines] : {std::pair{0.0, 10}, std::pair{1e9, 1}}) {
    std::ostringstream log;
    {
      Progress bar("work", 1000, {.stream = &log, .interval_seconds = interval});
      for (int i = 0; i < 1000; ++i) bar.step(i == 500 ? "halfway" : "");
    }
    const std::string text = log.str();
    CHECK(std::ranges::count(text, '\n') == lines);
    CHECK(text.find_first_of("\r\x1b") == std::string::npos);
    CHECK(text.find("work: 100%") != std::string::npos);
    CHECK(text.ends_with("halfway\n"));
  }
}

TEST_CASE("a live bar redraws one line, and finishes once") {
  std::ostringstream screen;
  {
    Progress bar("work", 2, {.stream = &screen, .live = true, .interval_seconds = 0});
    for (int i = 0; i < 3; ++i) bar.step();
    bar.finish("done");
    bar.step();
  }
  CHECK(std::ranges::count(screen.str(), '\r') == 5);
  CHECK(std::ranges::count(screen.str(), '\n') == 1);
  CHECK(screen.str().ends_with("done\x1b[K\n"));
}

TEST_CASE("no work is complete at once, and bad progress options are refused") {
  std::ostringstream log;
  Progress("nothing", 0, {.stream = &log}).finish();
  CHECK(log.str().starts_with("nothing: 100%  in "));
  CHECK_THROWS_WITH_AS(Progress("p", -1), "progress \"p\": the total can't be negative, but is -1",
                       Error);
  CHECK_THROWS_AS(Progress("p", 1, {.units_per_step = 0}), Error);
  CHECK_THROWS_AS(Progress("p", 1, {.interval_seconds = -1}), Error);
}
