// Each way in which a file, a text program or a printout can be large.
#include <weft/io.hpp>
#include <weft/view/plot.hpp>
#include <weft/weft.hpp>
#include "dsl/core/terminal.hpp"
#include "dsl/text/interpreter.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <sstream>

#include "workloads.hpp"

namespace bench {
namespace {

using namespace weft;
using detail::copies;

Call run_program(std::string text) {
  return [text = std::move(text)] {
    std::ostringstream output;
    detail::text::Interpreter({}, output).run("growth", text);
  };
}

template <bool IsNpz>
Call save_and_load(int count) {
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

Call plot_points(int count) {
  std::vector<double> ys(count);
  for (int i = 0; i < count; ++i) ys[i] = std::sin(i);
  return [=] {
    const Plot plot = Plot().line("line", ys).scatter("points", ys, ys);
    to_string(plot);
    to_svg(plot);
  };
}

Call draw_tree(int nodes) {
  return [y = network(nodes, false)] {
    std::ostringstream text;
    print_tree(y, {}, text);
  };
}

Call trace_call(int nodes) {
  return [routine = compile(backprop(network(nodes)))] {
    std::ostringstream text;
    const Trace trace(text);
    routine();
  };
}

}  // namespace

std::vector<Job> text_jobs() {
  return {
      {"Tensors in a safetensors file", 10'000, save_and_load<false>},
      {"Arrays in an `.npz`", 10'000, save_and_load<true>},
      {"Statements of a text program", 1600,
       [](int n) { return run_program("x = 1;" + copies("x = x + 1; x\n", n)); }},
      {"Gradients in a text program", 700,
       [](int n) { return run_program("x = 1;" + copies("x = x - grad(x * x, x) / 99\n", n)); }},
      {"Elements of a literal", 100'000,
       [](int n) -> Call {
         return [text = '[' + copies("0.125, ", n) + ']'] { to_literal(parse_array(text)); };
       }},
      {"Nodes for `print_tree`", 3000, draw_tree},
      {"Nodes for `to_dot`", 3000, [](int n) -> Call { return [y = network(n)] { to_dot(y); }; }},
      {"Nodes of `Code` as text", 3000,
       [](int n) -> Call { return [code = backprop(network(n))] { to_string(code); }; }},
      {"Nodes for `explain`", 3000,
       [](int n) -> Call {
         return [routine = compile(backprop(network(n)))] { explain(routine); };
       }},
      {"Nodes in a `Trace`", 3000, trace_call},
      {"Points of a plot", 100'000, plot_points}};
}

}  // namespace bench
