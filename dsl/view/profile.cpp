#include <weft/view/profile.hpp>
#include <weft/view/values.hpp>
#include "dsl/core/atomic_file.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/context.hpp"
#include "dsl/view/sweeps.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <utility>

namespace weft {
namespace detail {
namespace {

class KernelTimer final : public SweepObserver {
 public:
  explicit KernelTimer(Profile& profile) : profile_(profile) {}

  /// A call may change plans, as when a parameter has no gradient. Only the last one's runs count.
  void follow(const Executable& executable) {
    if (std::exchange(followed_, &executable) != &executable) {
      profile_.kernels.clear();
      lengths_.clear();
    }
    profile_.kernels.resize(executable.sweeps().size());
    lengths_.resize(profile_.kernels.size());
  }

  /// The run-time lengths that it had in the first call.
  const Lengths& lengths_in(std::size_t sweep) const { return lengths_[sweep]; }

  void starting(std::size_t /*sweep*/) override { start_ = now(); }
  void finished(const Executable& executable, std::size_t sweep) override {
    const double end = now();
    follow(executable);
    KernelProfile& kernel = profile_.kernels[sweep];
    kernel.runs.push_back({start_, end - start_});
    if (kernel.runs.size() == 1) note_lengths(executable, sweep);
  }

 private:
  using Clock = std::chrono::steady_clock;
  double now() const { return std::chrono::duration<double>(Clock::now() - origin_).count(); }

  void note_lengths(const Executable& executable, std::size_t sweep) {
    const Sweep& done = executable.sweeps()[sweep];
    for (std::size_t at = done.first; at < done.end; ++at) {
      for (const SpaceAxis& axis : executable.plan().kernels[at].space) {
        if (axis.length == no_buffer) continue;
        lengths_[sweep][axis.length] =
            *static_cast<const std::int64_t*>(executable.host_memory(axis.length).base);
      }
    }
  }

  Profile& profile_;
  const Executable* followed_ = nullptr;
  std::vector<Lengths> lengths_;
  Clock::time_point origin_ = Clock::now();
  double start_ = 0;
};

double billions_per_second(double count, double seconds) {
  return seconds > 0 ? count / seconds / 1e9 : 0;
}

/// The contexts from the outermost in. A layer's label has those of the layers around it already.
std::string path_to(const ContextFrame* frame) {
  std::string path;
  for (; frame != nullptr; frame = frame->outer.get()) {
    if (!path.starts_with(frame->name + '.') && path != frame->name)
      path = path.empty() ? frame->name : fmt::format("{} > {}", frame->name, path);
  }
  return path;
}

/// Kernels whose costs are added up.
struct KernelGroup {
  std::string title;
  std::vector<std::size_t> members{};
  double seconds = 0, flops = 0, bytes = 0;

  void add(const Profile& profile, std::size_t at) {
    members.push_back(at);
    seconds += profile.kernels[at].seconds();
    flops += profile.kernels[at].flops;
    bytes += profile.kernels[at].bytes;
  }

  std::string row(double total) const {
    const auto fixed = [](double value) { return format_real(value, Notation::fixed, 1); };
    return fmt::format("{:>11} {:>6}% {:>9} {:>8}  {}", fixed(seconds * 1e6),
                       fixed(total > 0 ? 100 * seconds / total : 0),
                       fixed(billions_per_second(flops, seconds)),
                       fixed(billions_per_second(bytes, seconds)), printable(title));
  }
};

/// The costliest first, as are each one's members. Kernels outside all layers go by their lines.
std::vector<KernelGroup> by_layer(const Profile& profile) {
  std::vector<std::size_t> order(profile.kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> seconds;
  for (const KernelProfile& kernel : profile.kernels) seconds.push_back(kernel.seconds());
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return seconds[at]; });
  std::vector<KernelGroup> groups;
  std::map<std::pair<std::string, bool>, std::size_t> places;
  for (const std::size_t at : order) {
    const KernelProfile& kernel = profile.kernels[at];
    const std::string& name = kernel.layer.empty() ? kernel.line : kernel.layer;
    const auto [place, is_new] = places.emplace(std::pair(name, kernel.is_backward), groups.size());
    if (is_new) {
      groups.push_back({fmt::format("{}{}{}{}", name, name.empty() ? "" : ", ",
                                    kernel.is_backward ? "backward" : "forward",
                                    kernel.layer.empty() ? "" : ", " + kernel.line)});
    }
    groups[place->second].add(profile, at);
  }
  std::ranges::stable_sort(groups, std::greater(), &KernelGroup::seconds);
  return groups;
}

std::string kernel_title(const Profile& profile, std::size_t at) {
  constexpr int widest_ops = 56;
  const std::string ops = printable(profile.kernels[at].ops);
  return fmt::format("{}. {}", at + 1,
                     display_width(ops) > widest_ops ? clipped(ops, widest_ops - 3) + "..." : ops);
}

/// A lone kernel is named in its group's row. Of several, the larger ones get rows of their own.
std::string rows_of(KernelGroup group, const Profile& profile, double total) {
  constexpr double least_share_shown = 0.01;
  if (group.members.size() == 1) {
    group.title += ": " + kernel_title(profile, group.members[0]);
    return group.row(total) + '\n';
  }
  std::string text = group.row(total) + '\n';
  for (const std::size_t at : group.members) {
    KernelGroup alone{"  " + kernel_title(profile, at)};
    alone.add(profile, at);
    if (alone.seconds >= least_share_shown * total) text += alone.row(total) + '\n';
  }
  return text;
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
  Profile result;
  detail::KernelTimer timer(result);
  for (int call = 0; call < calls; ++call) detail::run_observed(routine, timer);
  const detail::Executable& executable = detail::planned_call(routine).executable;
  timer.follow(executable);
  for (std::size_t at = 0; at < result.kernels.size(); ++at) {
    const detail::Sweep& sweep = executable.sweeps()[at];
    detail::SweepSummary done = detail::summarise(executable.plan(), sweep, timer.lengths_in(at));
    KernelProfile& kernel = result.kernels[at];
    kernel.ops = std::move(done.ops);
    kernel.flops = done.flops;
    kernel.bytes = done.bytes;
    const detail::Origin origin = detail::main_origin(executable.plan(), sweep);
    kernel.is_backward = origin.backward;
    if (origin.node != nullptr) {
      kernel.layer = detail::path_to(origin.node->context.get());
      kernel.line = detail::line_text(origin.node->where);
    }
  }
  return result;
}

std::string to_string(const Profile& profile) {
  detail::KernelGroup total{"total"};
  for (std::size_t at = 0; at < profile.kernels.size(); ++at) total.add(profile, at);
  std::string text = "  time (µs)   share   GFLOP/s     GB/s  layer, and its larger kernels\n";
  for (const detail::KernelGroup& group : detail::by_layer(profile))
    text += detail::rows_of(group, profile, total.seconds);
  return text + total.row(total.seconds);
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
