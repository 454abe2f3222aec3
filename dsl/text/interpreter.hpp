// Runs text programs: each call adds a node to the graph, and each value shown runs a routine.
#pragma once
#include "dsl/text/evaluator.hpp"
#include "dsl/text/literal.hpp"

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::detail::text {

class Call;
struct Instruction;

struct Settings {
  /// That of the literals that meet no tensor, and of new tensors.
  Type type = Type::f32;
  /// Values are shown as literals.
  bool literals = false;
  bool may_use_files = true;
  /// Of any one value.
  std::int64_t max_elements = std::int64_t{1} << 32U;
};

/// What is on the stack, or in a variable.
struct Operand {
  enum class Kind : std::uint8_t { tensor, literal, string, dim, nothing };

  Operand() = default;
  Operand(NodeRef tensor) : kind(Kind::tensor), node(std::move(tensor)) {}
  Operand(std::string string) : kind(Kind::string), text(std::move(string)) {}

  Kind kind = Kind::nothing;
  std::string_view place;
  NodeRef node;
  const Literal* literal = nullptr;
  /// A string, or the name of a dim's axis or of the variable that a tensor came from.
  std::string text;
  std::int64_t extent = 0;
};

class Interpreter {
 public:
  Interpreter(const Settings& settings, std::ostream& output)
      : settings_(settings), output_(output) {}

  /// Parses all of the text before it runs any. Variables last from one run to the next. Errors
  /// start with `name`.
  void run(std::string_view name, std::string_view text);

  /// Gives a variable its value from outside the program.
  void define(std::string_view name, Operand value);
  Operand look_up(std::string_view name) const;

 private:
  void execute(const Instruction& instruction, std::vector<Operand>& stack);
  void define_variable(std::string_view name, const Call& value);
  void show_value(const Call& value);

  Settings settings_;
  std::ostream& output_;
  std::map<std::string, Operand, std::less<>> variables_;
  Evaluator evaluator_;
};

}  // namespace weft::detail::text
