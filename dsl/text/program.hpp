// A parsed program: instructions for a stack, so that no length of expression makes it recurse.
#pragma once
#include "dsl/text/literal.hpp"
#include "dsl/text/operators.hpp"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace weft::detail::text {

inline constexpr std::size_t max_instructions = 100'000;

struct Instruction {
  enum class Kind : std::uint8_t { literal, string, name, call, define, show };

  Kind kind;
  /// Its token, which errors point at.
  std::string_view place;
  /// What a call calls, and with how many operands.
  std::string_view function{};
  std::size_t count = 0;
  Literal literal{};
};

/// Takes a program's tokens in order, and puts each operator after its operands.
class ProgramBuilder : public LiteralBuilder {
 public:
  /// Whether a comma here would part the arguments of a call.
  bool in_arguments() const { return frames_.back().is_call; }

  void begin_statement(std::string_view place);
  void target(std::string_view name);
  void end_statement(std::string_view place);

  void begin_literal(std::string_view place);
  void end_literal(std::string_view place);
  void string(std::string_view quoted);
  void name(std::string_view token);
  void prefix(std::string_view symbol);
  void infix(std::string_view symbol);
  /// After the spec of an operator that has no second operand.
  void end_postfix(std::string_view place);

  void begin_group(std::string_view place);
  void begin_call(std::string_view name);
  void end_argument(std::string_view place);
  /// Of a group or a call.
  void end_parentheses(std::string_view place);

  std::vector<Instruction> instructions;

 private:
  struct Waiting {
    const Operator* op;
    std::string_view token;
  };
  /// A statement, a group or a call that is being read.
  struct Frame {
    std::string_view token;
    bool is_call = false;
    std::size_t arguments = 0;
    std::vector<Waiting> waiting{};
  };

  void emit(Instruction instruction);
  /// Emits the operators that bind at least as tightly as this.
  void settle(Binding loosest = {});
  void emit_waiting();

  std::vector<Frame> frames_;
  std::string_view target_, literal_start_;
};

/// All of a Source's plain text.
std::vector<Instruction> parse_program(std::string_view plain);

}  // namespace weft::detail::text
