// The progress bar: what a report says, and when one is due.
#include <weft/view/progress.hpp>
#include <weft/view/values.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/view/progress_line.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

namespace weft {
namespace detail {
namespace {

/// How many of `parts` equal parts of the work are done.
int parts_done(std::int64_t done, std::int64_t total, int parts) {
  if (done >= total) return parts;
  return static_cast<int>(static_cast<double>(done) * parts / static_cast<double>(total));
}

std::string duration_text(double seconds) {
  if (seconds < 59.95) return format_real(seconds, Notation::fixed, 1) + "s";
  const long long whole = std::llround(std::min(seconds, 1e15));
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string rate_text(double rate) {
  return rate >= 100 && rate < 1e15 ? format_count(std::llround(rate))
                                    : format_real(rate, Notation::general, 3);
}

/// What follows the title and the bar.
std::string figures(const ProgressReport& report) {
  std::string text = fmt::format("{:3}%", parts_done(report.done, report.total, 100));
  if (report.done > 0 && report.seconds > 0) {
    const double steps_per_second = static_cast<double>(report.done) / report.seconds;
    text += fmt::format("  {} {}/s", rate_text(steps_per_second * report.units_per_step),
                        printable(report.unit));
    if (!report.finished) {
      const auto steps_left = std::max<std::int64_t>(report.total - report.done, 0);
      text += fmt::format("  {} left", duration_text(steps_left / steps_per_second));
    }
  }
  if (report.finished) {
    text += report.done < report.total ? "  stopped after " : "  in ";
    text += duration_text(report.seconds);
  }
  if (!report.note.empty()) text += "  " + printable(report.note);
  return text;
}

}  // namespace

std::string log_line(const ProgressReport& report) {
  return fmt::format("{}: {}", printable(report.title), figures(report));
}

std::string bar_line(const ProgressReport& report, int columns) {
  constexpr std::array eighths{"▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const std::string title = printable(report.title), tail = figures(report);
  const int room = columns - display_width(title) - display_width(tail) - 4;
  // In fives, so that the bar doesn't twitch whenever a figure gains a digit.
  const int length = std::min(room / 5 * 5, 20);
  if (length <= 0) return clipped(log_line(report), columns);

  const int filled = parts_done(report.done, report.total, 8 * length);
  std::string bar = copies("█", filled / 8);
  if (filled % 8 != 0) bar += eighths[filled % 8 - 1];
  return fmt::format("{} │{}{}│ {}", title, bar, copies(" ", length - (filled + 7) / 8), tail);
}

}  // namespace detail

using namespace detail;

Progress::Progress(std::string_view title, std::int64_t total_steps, ProgressOptions options)
    : title_(title), total_(total_steps), options_(std::move(options)) {
  if (total_ < 0) fail("progress \"{}\": the total can't be negative, but is {}", title, total_);
  if (!(options_.units_per_step > 0) || std::isinf(options_.units_per_step)) {
    fail("progress \"{}\": units_per_step must be positive and finite, not {}", title,
         options_.units_per_step);
  }
  if (options_.stream == nullptr) options_.stream = &std::cerr;
  if (!options_.live) options_.live = terminal_columns(*options_.stream).has_value();
  if (!options_.interval_seconds) options_.interval_seconds = *options_.live ? 0.1 : 5;
  if (!(*options_.interval_seconds >= 0)) {
    fail("progress \"{}\": interval_seconds must be at least 0, not {}", title,
         *options_.interval_seconds);
  }
  if (*options_.live) report(start_);
}

Progress::~Progress() {
  try {
    finish();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A stream that throws must not end the program over a report.
  }
}

void Progress::step(std::string_view note) {
  if (finished_) return;
  ++done_;
  if (!note.empty()) note_ = note;
  // A log gets at most a line for each tenth of the work, and `finish` writes the last.
  const int tenths = parts_done(done_, total_, 10);
  if (!*options_.live && (tenths == reported_tenths_ || tenths == 10)) return;
  const Clock::time_point now = Clock::now();
  if (std::chrono::duration<double>(now - reported_at_).count() < *options_.interval_seconds)
    return;
  reported_tenths_ = tenths;
  report(now);
}

void Progress::finish(std::string_view note) {
  if (finished_) return;
  finished_ = true;
  if (!note.empty()) note_ = note;
  report(Clock::now());
}

void Progress::report(Clock::time_point now) {
  reported_at_ = now;
  const ProgressReport state{.title = title_,
                             .note = note_,
                             .unit = options_.unit,
                             .done = done_,
                             .total = total_,
                             .units_per_step = options_.units_per_step,
                             .seconds = std::chrono::duration<double>(now - start_).count(),
                             .finished = finished_};
  std::ostream& stream = *options_.stream;
  if (!*options_.live) {
    write_text(stream, log_line(state) + '\n').flush();
    return;
  }
  // A line that wraps can't be redrawn. The last one needn't be, so it keeps all of its note.
  const int columns = terminal_columns(stream).value_or(80) - 1;
  const bool overflows = finished_ && display_width(log_line(state)) > columns;
  const std::string line = overflows ? log_line(state) : bar_line(state, columns);
  write_text(stream, fmt::format("\r{}\x1b[K{}", line, finished_ ? "\n" : "")).flush();
}

}  // namespace weft
