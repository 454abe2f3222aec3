// Measures the time and memory of files, programs, printers and plots at a usual size and at ten
// times that. usage: growth [PART_OF_A_NAME]
#include <weft/internal/text/interpreter.hpp>
#include <weft/internal/view/terminal.hpp>
#include <weft/io.hpp>
#include <weft/view/plot.hpp>
#include <weft/weft.hpp>

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <sstream>

using namespace weft;
using detail::copies;

namespace {

using Work = std::function<void()>;

struct Job {
  const char* name;
  int usual_size;
  /// Only the work that it gives is timed.
  Work (*prepare)(int size);
};

Work run_program(std::string text) {
  return [text = std::move(text)] {
    std::ostringstream output;
    detail::script::Interpreter({}, output).run("growth", text);
  };
}

template <bool IsNpz>
Work save_and_load(int count) {
  std::vector<NamedArray> arrays;
  for (int i = 0; i < count; ++i) arrays.emplace_back(fmt::format("layer{}.weight", i), ones({4}));
  return [=] {
    const auto path = std::filesystem::temp_directory_path() / fmt::format("weft-{}", getpid());
    IsNpz ? save_npz(path, arrays) : save_safetensors(path, arrays);
    const Archive file = IsNpz ? Archive(Npz(path)) : Archive(Safetensors(path));
    std::filesystem::remove(path);
    for (const std::string& name : file.names()) file.get(name);
  };
}

/// Small layers, three nodes each: in sequence, or side by side.
Tensor<float> network(int nodes, bool is_deep = true) {
  const Tensor<float> x = param("x", ones({4}));
  std::vector<Tensor<float>> layers{x};
  for (int i = 0; i < nodes / 3; ++i)
    layers.emplace_back(tanh(param("w", ones("4->4")) * (is_deep ? layers.back() : x)));
  return is_deep ? layers.back() : Tensor<float>(stack(layers));
}

Work plot_points(int count) {
  std::vector<double> ys(count);
  for (int i = 0; i < count; ++i) ys[i] = std::sin(i);
  return [=] {
    const Plot plot = Plot().line("line", ys).scatter("points", ys, ys);
    to_string(plot);
    to_svg(plot);
  };
}

Work draw_tree(int nodes) {
  return [y = network(nodes, false)] {
    std::ostringstream text;
    print_tree(y, {}, text);
  };
}

Work trace_call(int nodes) {
  return [routine = compile(backprop(network(nodes)))] {
    std::ostringstream text;
    const Trace trace(text);
    routine();
  };
}

constexpr Job jobs[] = {
    {"safetensors: tensors saved and loaded", 10'000, save_and_load<false>},
    {"npz: arrays saved and loaded", 10'000, save_and_load<true>},
    {"program: statements, each printed", 1600,
     [](int n) { return run_program("x = 1;" + copies("x = x + 1; x\n", n)); }},
    {"program: steps of gradient descent", 700,
     [](int n) { return run_program("x = 1;" + copies("x = x - grad(x * x, x) / 99\n", n)); }},
    {"literal: elements read and written", 100'000,
     [](int n) -> Work {
       return [text = '[' + copies("0.125, ", n) + ']'] { to_literal(parse_array(text)); };
     }},
    {"print_tree: nodes", 3000, draw_tree},
    {"to_dot: nodes", 3000, [](int n) -> Work { return [y = network(n)] { to_dot(y); }; }},
    {"Code as text: nodes", 3000,
     [](int n) -> Work { return [code = backprop(network(n))] { to_string(code); }; }},
    {"explain: nodes", 3000,
     [](int n) -> Work { return [routine = compile(backprop(network(n)))] { explain(routine); }; }},
    {"Trace: nodes", 3000, trace_call},
    {"plot: points, as text and SVG", 100'000, plot_points}};

/// In a process of its own, so that the peak of memory is this job's.
bool measure(const Job& job, int size) {
  std::fflush(stdout);
  if (fork() == 0) {
    const Work work = job.prepare(size);
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print(" {} | {:.3f} s | {} MB |", size, taken.count(), usage.ru_maxrss / 1024);
    std::fflush(stdout);
    _exit(0);
  }
  int status = 0;
  return wait(&status) > 0 && status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  for (const Job& job : jobs) {
    if (argc > 1 && std::string_view(job.name).find(argv[1]) == std::string_view::npos) continue;
    fmt::print("| {} |", job.name);
    if (!measure(job, job.usual_size) || !measure(job, 10 * job.usual_size)) return 1;
    fmt::print("\n");
  }
}
