#include "gpu_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>

#include "python_peer.hpp"
#include "vendor_blas.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* gpu_peers[] = {"PyTorch", "Compiled", "JAX", "BLAS"};

/// While it lives, routines are compiled with Weft's own kernels alone.
class WithoutBlas {
 public:
  WithoutBlas() {
    if (const char* value = std::getenv(variable)) outer_ = value;
    setenv(variable, "0", 1);
  }
  WithoutBlas(const WithoutBlas&) = delete;
  WithoutBlas& operator=(const WithoutBlas&) = delete;
  ~WithoutBlas() { outer_ ? setenv(variable, outer_->c_str(), 1) : unsetenv(variable); }

 private:
  static constexpr const char* variable = "WEFT_BLAS";
  std::optional<std::string> outer_;
};

/// The seconds of each contender, which are null if it failed. They don't take turns, since a GPU's
/// memory may not hold them all at once.
Json time_contenders(const Workload& workload, const GpuTableOptions& options) {
  Json seconds;
  // `prepare` gives a function that takes one median.
  const auto record = [&](const std::string& name, const auto& prepare) {
    try {
      const auto median = prepare();
      double best = median();
      for (int round = 1; round < options.rounds; ++round) best = std::min(best, median());
      seconds[name] = best;
    } catch (const weft::Error& error) {
      fmt::print(stderr, "{}, {}: {}\n", workload.name, name, error.what());
      seconds[name] = nullptr;
    }
  };
  const auto timer = [](const Call& call) { return [call] { return median_seconds(call); }; };

  std::function<Call()> make_vendor_blas;
  record("Weft", [&] {
    const Prepared prepared = workload.prepare();
    make_vendor_blas = prepared.make_vendor_blas;
    return timer(prepared.routine);
  });
  if (make_vendor_blas && on_gpu()) {
    record("BLAS", [&] { return timer(make_vendor_blas()); });
    const WithoutBlas own_kernel;
    record("own kernel", [&] { return timer(workload.prepare().routine); });
  }
  if (options.python.empty()) return seconds;
  const std::string device = on_gpu() ? fmt::format(" --gpu {}", gpu_ordinal()) : "";
  for (const PythonLibrary& library : python_libraries) {
    const std::string command = fmt::format("{} {}{}{}", options.python, library.argument, device,
                                            options.smoke ? " --smoke" : "");
    record(library.name, [&] {
      return [&workload, peer = std::make_shared<PythonPeer>(library.name, command)] {
        return peer->seconds_of(workload.name);
      };
    });
  }
  return seconds;
}

/// Each peer's seconds over `own`, and the least of those.
Json ratios_to(const Json& own, const Json& seconds) {
  Json ratios = Json::object();
  if (own.is_null()) return ratios;
  std::vector<double> known;
  for (const char* peer : gpu_peers) {
    if (!seconds.contains(peer)) continue;
    ratios[peer] = nullptr;
    if (!seconds[peer].is_null())
      ratios[peer] = known.emplace_back(seconds[peer].get<double>() / own.get<double>());
  }
  if (!known.empty()) ratios["least"] = std::ranges::min(known);
  return ratios;
}

/// A miss is certain as soon as one peer shows it, but meeting a target takes every Python peer.
std::string verdict_on(const Json& ratios, double target) {
  if (!ratios.contains("least")) return "unknown";
  if (ratios["least"] < target) return "missed";
  const bool all_ran = std::ranges::all_of(python_libraries, [&](const PythonLibrary& library) {
    return ratios.value(library.name, Json()).is_number();
  });
  return all_ran ? "met" : "unknown";
}

void print_cells(const std::string& title, const std::vector<std::string>& cells) {
  fmt::print("| {:<28} | {:>9} |\n", title, fmt::join(cells, " | "));
  std::fflush(stdout);
}

void print_heading(const std::string& device, bool smoke) {
  fmt::print(
      "{}{}\n\n", device,
      smoke ? "\nSMOKE RUN: the sizes are tiny, so these times and ratios mean nothing." : "");
  std::vector<std::string> cells{"Weft, ms"};
  cells.insert(cells.end(), std::begin(gpu_peers), std::end(gpu_peers));
  cells.insert(cells.end(), {"Least", "Target", "Verdict"});
  print_cells("Workload", cells);
  print_cells(std::string(28, '-'), std::vector<std::string>(cells.size(), "--------:"));
}

void print_line(const std::string& title, const Json& own, const Json& ratios,
                const std::string& target, const std::string& verdict) {
  const auto ratio = [&](const char* name) -> std::string {
    if (!ratios.contains(name)) return "";
    return ratios[name].is_null() ? "failed" : fmt::format("{:.2f}×", ratios[name].get<double>());
  };
  std::vector<std::string> cells{own.is_null() ? "failed"
                                               : fmt::format("{:.4f}", 1e3 * own.get<double>())};
  for (const char* peer : gpu_peers) cells.push_back(ratio(peer));
  cells.insert(cells.end(), {ratio("least"), target, verdict});
  print_cells(title, cells);
}

}  // namespace

bool print_gpu_table(const std::vector<Workload>& chosen, const GpuTableOptions& options) {
  const std::string device = on_gpu() ? gpu_name() : to_string(weft::default_device());
  if (!options.json) print_heading(device, options.smoke);
  Json rows = Json::array();
  bool ran_all = true;
  for (const Workload& workload : chosen) {
    const Json seconds = time_contenders(workload, options);
    const Json ratios = ratios_to(seconds["Weft"], seconds);
    const std::string verdict = options.smoke ? "smoke" : verdict_on(ratios, workload.target);
    const bool has_own_kernel = seconds.contains("own kernel");
    if (seconds["Weft"].is_null() || (has_own_kernel && seconds["own kernel"].is_null()))
      ran_all = false;
    rows.push_back({{"workload", workload.name},
                    {"seconds", seconds},
                    {"ratios", ratios},
                    {"target", workload.target},
                    {"verdict", verdict}});
    if (options.json) continue;
    print_line(workload.name, seconds["Weft"], ratios, fmt::format("{:.2f}×", workload.target),
               verdict);
    if (has_own_kernel) {
      const Json& own = seconds["own kernel"];
      print_line(workload.name + ", own kernel", own, ratios_to(own, seconds), "", "");
    }
  }
  if (options.json) {
    fmt::print("{}\n",
               Json{{"device", device}, {"smoke", options.smoke}, {"workloads", rows}}.dump(2));
  }
  return ran_all;
}

}  // namespace bench
