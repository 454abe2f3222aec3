// Weft's side of the sweep. Each line of input is a request in JSON, and gets one line in reply.
#include <weft/view/profile.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/run/results.hpp"
#include "dsl/text/interpreter.hpp"

#include <fmt/format.h>

#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>

#include "trial.hpp"

namespace sweep {
namespace {

using namespace weft;
using detail::NodeRef;
using detail::Wrap;
using Json = nlohmann::json;

struct AnyTensor : detail::TensorBase {
  explicit AnyTensor(const NodeRef& node) : TensorBase(Wrap{node}) {}
  using TensorBase::read_gradient;
};

/// The variable `name`, after the program has run on these others.
NodeRef interpret(const std::string& program, const std::map<std::string, NodeRef>& variables,
                  std::string_view name) {
  detail::text::Interpreter interpreter({}, std::cerr);
  for (const auto& [variable, node] : variables) interpreter.define(variable, node);
  interpreter.run("case", program);
  return interpreter.look_up(name).node;
}

Trial prepare(const Request& request) {
  const auto written = written_cases().find(request.program);
  if (written != written_cases().end()) return written->second(request);
  const Leaves leaves(request);
  return leaves.trial_of(interpret(request.program, leaves.nodes, "y"));
}

double processor_seconds(const Trial& trial, int calls) {
  const std::clock_t start = std::clock();
  for (int i = 0; i < calls; ++i) trial.call();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

Json answer(const Json& request, Trial& trial) {
  if (request.contains("calls")) return {{"seconds", processor_seconds(trial, request["calls"])}};
  if (request.contains("explain")) return {{"text", trial.explanation()}};
  trial = {};
  trial = prepare(
      {Safetensors(request["inputs"].get<std::string>()), request["program"], request["trained"]});
  trial.call();
  save_safetensors(request["results"].get<std::string>(), trial.results());
  return Json::object();
}

}  // namespace

Leaves::Leaves(const Request& request) : trained_(request.trained) {
  for (const std::string& name : request.inputs.names()) {
    const NodeRef array = detail::load_member(request.inputs, name, detail::Type::none);
    nodes[name] = std::ranges::count(trained_, name) > 0
                      ? detail::copied_leaf(name, array, Gradient::required, {})
                      : detail::constant_node(array, {});
  }
}

Trial Leaves::trial_of(const NodeRef& y) const {
  const auto loss = [&] {
    return interpret("loss = sum(y * reshape(weights, shape(y)))",
                     {{"y", y}, {"weights", nodes.at("weights")}}, "loss");
  };
  const Routine routine = compile(Code(Wrap{
      trained_.empty() ? detail::forward_step(y, {}) : detail::backprop_step(loss(), {}, {})}));
  const auto results = [y, leaves = *this] {
    std::vector<NamedArray> arrays;
    for (const std::string& name : leaves.trained_) {
      const NodeRef& leaf = leaves.nodes.at(name);
      arrays.emplace_back(name, Wrap{AnyTensor(leaf).read_gradient(leaf->type, {})});
    }
    if (arrays.empty()) arrays.emplace_back("y", Wrap{detail::result_view(*y, y->value)});
    return arrays;
  };
  return {routine, results,
          [routine] { return fmt::format("{}\n{}", explain(routine), profile(routine, 3)); }};
}

}  // namespace sweep

int main() {
  sweep::Trial trial;
  for (std::string line; std::getline(std::cin, line);) {
    nlohmann::json reply;
    try {
      reply = sweep::answer(nlohmann::json::parse(line), trial);
    } catch (const std::exception& error) {
      reply = {{"error", error.what()}};
    }
    std::cout << reply << '\n' << std::flush;
  }
}
