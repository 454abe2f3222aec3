// One operation in Weft, ready to be timed on the inputs that run.py has saved.
#pragma once
#include <weft/io/safetensors.hpp>
#include <weft/weft.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace sweep {

struct Request {
  weft::Safetensors inputs;
  /// A text program that defines `y`, or the name of one of `written_cases`.
  std::string program;
  /// If there are any, the call takes their gradients of `sum(y * weights)`.
  std::vector<std::string> trained;
};

struct Trial {
  std::function<void()> call;
  /// After a call: `y`, or the gradients under their inputs' names.
  std::function<std::vector<weft::NamedArray>()> results;
  std::function<std::string()> explanation = [] { return "an Array statement"; };
};

/// The request's inputs, by name.
class Leaves {
 public:
  explicit Leaves(const Request& request);

  template <class T = float>
  weft::Tensor<T> get(const std::string& name) const {
    return weft::Tensor<T>(weft::detail::Wrap{nodes.at(name)});
  }
  /// Compiles `y`, or the gradients.
  Trial trial_of(const weft::detail::NodeRef& y) const;
  Trial trial_of(const weft::Tensor<float>& y) const { return trial_of(node_of(y)); }

  std::map<std::string, weft::detail::NodeRef> nodes;

 private:
  std::vector<std::string> trained_;
};

/// What a text program can't say: layers, run-time lengths, quantised weights and arrays.
const std::map<std::string, Trial (*)(const Request&)>& written_cases();

}  // namespace sweep
