// Times each workload in Weft and in its peers, one after another, and prints the ratios.
#include <weft/view/profile.hpp>

#include <fmt/format.h>
#include <omp.h>

#include <CLI/CLI.hpp>

#include <cstdio>
#include <fstream>
#include <limits>
#include <list>
#include <nlohmann/json.hpp>

#include "gpu_table.hpp"
#include "python_peer.hpp"
#include "workloads.hpp"

namespace {

using Json = nlohmann::ordered_json;

constexpr const char* all_peers[] = {"PyTorch", "Compiled", "JAX", "OpenBLAS", "Eigen", "xtensor"};

/// No names choose them all.
std::vector<bench::Workload> choose(std::vector<bench::Workload> all,
                                    const std::vector<std::string>& names) {
  std::vector<std::string> known;
  for (const bench::Workload& workload : all) known.push_back(workload.name);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0)
      throw weft::Error(fmt::format("{} isn't among {}", name, fmt::join(known, ", ")));
  }
  std::erase_if(all, [&](const bench::Workload& workload) {
    return !names.empty() && std::ranges::count(names, workload.name) == 0;
  });
  return all;
}

/// Each time is the best of `rounds` medians, taken in turns, since a shared machine drifts.
Json measure(const bench::Workload& workload, std::list<bench::PythonPeer>& pythons, int rounds,
             const Json& machine) {
  bench::Prepared prepared = workload.prepare();
  bench::Peers contenders = prepared.make_peers ? prepared.make_peers() : bench::Peers();
  contenders.insert(contenders.begin(), {"Weft", prepared.routine});
  Json seconds = Json::object();
  const auto record = [&](const std::string& name, double time) {
    seconds[name] = std::min(seconds.value(name, time), time);
  };
  for (int round = 0; round < rounds; ++round) {
    for (const bench::Contender& contender : contenders) {
      record(contender.name, bench::median_seconds(contender.call));
      bench::rest();
    }
    for (bench::PythonPeer& peer : pythons) {
      record(peer.name(), peer.seconds_of(workload.name));
      bench::rest();
    }
  }
  const double own = seconds["Weft"];
  const double floor = std::max(prepared.flops / machine["flops"].get<double>(),
                                prepared.bytes / machine["bandwidth"].get<double>());
  Json ratios = Json::object();
  for (const char* peer : all_peers) {
    if (seconds.contains(peer)) ratios[peer] = seconds[peer].get<double>() / own;
  }
  return {{"workload", workload.name},
          {"kernels", prepared.routine.kernel_count()},
          {"seconds", seconds},
          {"ratios", ratios},
          {"share_of_floor", floor / own}};
}

void print_row(const Json& row) {
  fmt::print("| {:<15} | {:>9.4f} ", row["workload"].get<std::string>(),
             1e3 * row["seconds"]["Weft"].get<double>());
  for (const char* peer : all_peers) {
    fmt::print("| {:>8} ", row["ratios"].contains(peer)
                               ? fmt::format("{:.2f}×", row["ratios"][peer].get<double>())
                               : "");
  }
  const double share = row["share_of_floor"];
  fmt::print("| {:>5} |\n", share > 0 ? fmt::format("{:.0f}%", 100 * share) : "");
  std::fflush(stdout);
}

std::list<bench::PythonPeer> start_peers(const std::string& python,
                                         const std::set<std::string_view>& left_out) {
  std::list<bench::PythonPeer> peers;
  for (const auto& [name, argument] : bench::python_libraries) {
    if (!python.empty() && !left_out.contains(argument))
      peers.emplace_back(name, fmt::format("{} {}", python, argument));
  }
  return peers;
}

bench::Bar against_fastest_python_peer(const Json& row) {
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [name, argument] : bench::python_libraries)
    least = std::min(least, row["ratios"].value(name, least));
  return {row["workload"], least};
}

/// The geometric mean of each kind, from the rows that sweep/run.py has saved.
bench::Panel panel_of_sweep(const std::string& file) {
  const Json rows = Json::parse(std::ifstream(file));
  nlohmann::ordered_map<std::string, std::vector<bench::Bar>> kinds;
  for (const Json& row : rows) kinds[row.at("kind")].push_back({row.at("name"), row.at("ratio")});
  bench::Panel panel{
      fmt::format("{} everyday operations, over the faster of PyTorch and NumPy", rows.size()), {}};
  for (const auto& [kind, cases] : kinds)
    panel.bars.push_back({kind, bench::geometric_mean(cases)});
  return panel;
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Times Weft beside its peers. A ratio is the peer's time over Weft's.");
  std::vector<std::string> names;
  std::string python, device = "cpu", chart, sweep;
  bool json = false, explains = false, cliffs = false, overheads = false, growth = false;
  bool static_arrays = false, scaling = false, smoke = false, transformations = false;
  bool encoder = false;
  int rounds = 2;
  app.add_option("workloads", names, "The default is all of them");
  app.add_option("--python", python, "The shell command that runs peers.py");
  app.add_option("--rounds", rounds, "Keep the best of this many turns")
      ->check(CLI::PositiveNumber);
  app.add_flag("--json", json, "Print JSON instead of a table");
  app.add_flag("--explain", explains, "List and profile each workload's kernels instead");
  app.add_flag("--transformations", transformations,
               "Time derivatives, loops, sorting and linear algebra instead");
  app.add_flag("--encoder", encoder, "Time MiniLM and its LoRA step beside transformers instead");
  app.add_flag("--cliffs", cliffs, "Sweep awkward shapes, strides and types instead");
  app.add_flag("--overheads", overheads, "Time small Array statements instead");
  app.add_flag("--growth", growth, "Measure jobs at ten times their usual size instead");
  app.add_flag("--static", static_arrays, "Time static arrays beside Eigen instead");
  app.add_flag("--scaling", scaling, "Time Weft alone on 1, 2, 4… threads instead");
  app.add_option("--chart", chart, "Draw the ratios to the fastest Python peer in this SVG file");
  app.add_option("--sweep", sweep, "Draw the sweep's rows from this file too")
      ->check(CLI::ExistingFile);
  app.add_option("--device", device, "gpu or gpu:INDEX has workloads and targets of its own");
  app.add_flag("--smoke", smoke, "Try a GPU's workloads at tiny sizes, on any device");
  CLI11_PARSE(app, argc, argv);
  const weft::DeviceScope scope(weft::parse_device(device));
  if (growth) bench::measure_growth();
  if (cliffs) bench::sweep_for_cliffs(rounds);
  if (overheads) bench::measure_overheads();
  if (static_arrays) bench::measure_static_arrays();
  if (cliffs || overheads || growth || static_arrays) return 0;
  const bool for_gpu = smoke || bench::on_gpu();
  if (for_gpu && (scaling || transformations || encoder || !chart.empty()))
    throw weft::Error("--scaling, --transformations, --encoder and --chart are only for the CPU");
  const std::vector<bench::Workload> chosen =
      choose(for_gpu           ? bench::gpu_workloads(smoke)
             : transformations ? bench::transformation_workloads()
             : encoder         ? bench::encoder_workloads()
                               : bench::cpu_workloads(),
             names);
  if (scaling) {
    bench::measure_scaling(chosen);
    return 0;
  }
  if (explains) {
    for (const bench::Workload& workload : chosen) {
      const weft::Routine routine = workload.prepare().routine;
      fmt::print("{}: {}\n{}\n", workload.name, explain(routine), profile(routine, 21));
    }
    return 0;
  }
  if (for_gpu) return bench::print_gpu_table(chosen, {python, rounds, json, smoke}) ? 0 : 1;

  const Json machine{{"instruction_set", weft::cpu_instruction_set()},
                     {"threads", omp_get_max_threads()},
                     {"flops", bench::measure_peak_flops()},
                     {"bandwidth", bench::measure_bandwidth()}};
  if (!json) {
    fmt::print("{} on {} threads: {:.0f} GFLOP/s of FMA, {:.0f} GB/s of memory\n\n",
               weft::cpu_instruction_set(), omp_get_max_threads(),
               machine["flops"].get<double>() / 1e9, machine["bandwidth"].get<double>() / 1e9);
    fmt::print("| {:<15} | {:>9} | {:>8} | {:>5} |\n", "Workload", "Weft, ms",
               fmt::join(all_peers, " | "), "Floor");
    fmt::print("|-----------------|----------:|{:->10}|------:|\n",
               fmt::join(std::vector<std::string>(std::size(all_peers), ":"), "|"));
  }
  std::set<std::string_view> left_out;
  // `torch.compile` would unroll the loops, and takes no second derivatives.
  if (transformations) left_out = {"inductor"};
  if (encoder) left_out = {"inductor", "jax"};
  std::list<bench::PythonPeer> pythons = start_peers(python, left_out);
  Json rows = Json::array();
  std::vector<bench::Bar> bars;
  for (const bench::Workload& workload : chosen) {
    rows.push_back(measure(workload, pythons, rounds, machine));
    if (!json) print_row(rows.back());
    if (!python.empty()) bars.push_back(against_fastest_python_peer(rows.back()));
  }
  std::vector<bench::Panel> panels{
      {"Weft's speed over the fastest of PyTorch, torch.compile and JAX", bars}};
  if (!sweep.empty()) panels.push_back(panel_of_sweep(sweep));
  if (!chart.empty() && !(std::ofstream(chart) << bench::bar_chart(panels) << std::flush))
    throw weft::Error("can't write " + chart);
  if (json) fmt::print("{}\n", Json{{"machine", machine}, {"workloads", rows}}.dump(2));
  if (!json && !python.empty()) {
    fmt::print("\nGeometric mean against the fastest Python peer: {:.2f}×\n",
               bench::geometric_mean(bars));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
