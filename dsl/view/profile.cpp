#include <weft/view/profile.hpp>
#include <weft/view/values.hpp>
#include "dsl/core/atomic_file.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/view/sweeps.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>

namespace weft {
namespace detail {
namespace {

class KernelTimer final : public SweepObserver {
 public:
  explicit KernelTimer(Profile& profile) : profile_(profile) {}

  void starting(std::size_t /*sweep*/) override { start_ = now(); }
  void finished(const Executable& /*executable*/, std::size_t sweep) override {
    profile_.kernels[sweep].runs.push_back({start_, now() - start_});
  }

 private:
  using Clock = std::chrono::steady_clock;
  double now() const { return std::chrono::duration<double>(Clock::now() - origin_).count(); }

  Profile& profile_;
  Clock::time_point origin_ = Clock::now();
  double start_ = 0;
};

double billions_per_second(double count, double seconds) {
  return seconds > 0 ? count / seconds / 1e9 : 0;
}

std::string profile_row(std::string_view number, const KernelProfile& kernel, double total) {
  constexpr int widest_ops = 56;
  const std::string ops = printable(kernel.ops);
  const auto fixed = [](double value) { return format_real(value, Notation::fixed, 1); };
  return fmt::format("{:>6} {:>11} {:>6}% {:>9} {:>8}{}{}", number, fixed(kernel.seconds() * 1e6),
                     fixed(total > 0 ? 100 * kernel.seconds() / total : 0), fixed(kernel.gflops()),
                     fixed(billions_per_second(kernel.bytes, kernel.seconds())),
                     ops.empty() ? "" : "  ",
                     display_width(ops) > widest_ops ? clipped(ops, widest_ops - 3) + "..." : ops);
}

}  // namespace
}  // namespace detail

double KernelProfile::seconds() const {
  if (runs.empty()) return 0;
  std::vector<double> times;
  for (const Run& run : runs) times.push_back(run.seconds);
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

double KernelProfile::gflops() const { return detail::billions_per_second(flops, seconds()); }

Profile profile(const Routine& routine, int calls) {
  if (calls < 1) detail::fail("a profile needs at least 1 call, not {}", calls);
  const detail::Executable& executable = detail::planned_call(routine).executable;
  Profile result;
  for (const detail::Sweep& sweep : executable.sweeps()) {
    const detail::SweepSummary summary = detail::summarise(executable.plan(), sweep);
    result.kernels.push_back({summary.ops, summary.flops, summary.bytes});
  }
  detail::KernelTimer timer(result);
  for (int call = 0; call < calls; ++call) detail::run_observed(routine, timer);
  return result;
}

std::string to_string(const Profile& profile) {
  KernelProfile total{.ops = "", .runs = {{0, 0}}};
  for (const KernelProfile& kernel : profile.kernels) {
    total.flops += kernel.flops;
    total.bytes += kernel.bytes;
    total.runs[0].seconds += kernel.seconds();
  }
  std::string text = "kernel   time (µs)   share   GFLOP/s     GB/s  ops\n";
  for (std::size_t i = 0; i < profile.kernels.size(); ++i)
    text += detail::profile_row(fmt::to_string(i + 1), profile.kernels[i], total.seconds()) + '\n';
  return text + detail::profile_row("total", total, total.seconds());
}

std::ostream& operator<<(std::ostream& stream, const Profile& profile) {
  return detail::write_text(stream, to_string(profile));
}

std::string to_chrome_trace(const Profile& profile) {
  std::vector<std::pair<double, std::string>> events;
  for (std::size_t i = 0; i < profile.kernels.size(); ++i) {
    const KernelProfile& kernel = profile.kernels[i];
    const std::string name = nlohmann::json(detail::printable(kernel.ops)).dump();
    for (const auto [start, seconds] : kernel.runs) {
      events.emplace_back(
          start,
          fmt::format(
              R"({{"name":{},"cat":"kernel","ph":"X","pid":1,"tid":1,"ts":{:.3f},"dur":{:.3f},)"
              R"("args":{{"kernel":{},"FLOPs":{:.0f},"bytes":{:.0f},"GFLOP/s":{:.3f}}}}})",
              name, start * 1e6, seconds * 1e6, i + 1, kernel.flops, kernel.bytes,
              detail::billions_per_second(kernel.flops, seconds)));
    }
  }
  std::ranges::sort(events);
  std::string text = R"({"traceEvents":[)";
  for (const auto& event : events) text += (&event == events.data() ? "\n" : ",\n") + event.second;
  return text + "\n]}\n";
}

void save_chrome_trace(const detail::FilePath& path, const Profile& profile) {
  const std::string text = to_chrome_trace(profile);
  detail::naming(path.text, path.where, [&] {
    detail::AtomicFile file(path.text);
    file.descriptor().write(std::as_bytes(std::span(text)));
    file.commit();
  });
}

}  // namespace weft
