// How far long work has come: a bar on a terminal, and a few plain lines in a log.
#pragma once
#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

struct ProgressOptions {
  /// What the rate counts.
  std::string unit = "steps";
  double units_per_step = 1;
  /// Null is `std::cerr`. It must outlive the bar.
  std::ostream* stream = nullptr;
  /// Whether to redraw one line in place. Unset: when the stream is a terminal.
  std::optional<bool> live{};
  /// The least time between reports. Unset: 0.1 s when live, and otherwise 5 s.
  std::optional<double> interval_seconds{};
};

/// For one thread at a time.
class Progress {
 public:
  Progress(std::string_view title, std::int64_t total_steps, ProgressOptions options = {});
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Counts one step. A note stays until the next one replaces it.
  void step(std::string_view note = {});
  /// Writes the last line, with the time taken. Later calls and steps do nothing.
  void finish(std::string_view note = {});

 private:
  using Clock = std::chrono::steady_clock;
  void report(Clock::time_point now);

  std::string title_, note_;
  std::int64_t total_, done_ = 0;
  ProgressOptions options_;
  Clock::time_point start_ = Clock::now(), reported_at_ = start_;
  int reported_tenths_ = 0;
  bool finished_ = false;
};

}  // namespace weft
