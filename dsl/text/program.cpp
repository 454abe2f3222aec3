#include "dsl/text/program.hpp"
#include "dsl/text/source.hpp"

#include <utility>

namespace weft::detail::text {
namespace {

std::size_t operand_count(Operator::Place place) {
  if (place == Operator::Place::before) return 1;
  return place == Operator::Place::between_with_spec ? 3 : 2;
}

void require_room(std::size_t used, std::string_view place) {
  if (used < max_instructions) return;
  fail_in(place, "the program has more than the limit of {} values, names and operations",
          max_instructions);
}

}  // namespace

void ProgramBuilder::emit(Instruction instruction) {
  require_room(instructions.size(), instruction.place);
  instructions.push_back(std::move(instruction));
}

void ProgramBuilder::emit_waiting() {
  const auto [op, token] = frames_.back().waiting.back();
  frames_.back().waiting.pop_back();
  emit({Instruction::Kind::call, token, op->function, operand_count(op->place)});
}

void ProgramBuilder::settle(Binding loosest) {
  const std::vector<Waiting>& waiting = frames_.back().waiting;
  while (!waiting.empty() && waiting.back().op->binding >= loosest) emit_waiting();
}

void ProgramBuilder::begin_statement(std::string_view place) {
  frames_.assign(1, {place});
  target_ = {};
}

void ProgramBuilder::target(std::string_view name) { target_ = name; }

void ProgramBuilder::end_statement(std::string_view /*place*/) {
  settle();
  if (target_.empty()) return emit({Instruction::Kind::show, frames_.back().token});
  emit({Instruction::Kind::define, target_});
}

void ProgramBuilder::begin_literal(std::string_view place) { literal_start_ = place; }

void ProgramBuilder::end_literal(std::string_view /*place*/) {
  emit({.kind = Instruction::Kind::literal, .place = literal_start_, .literal = finish()});
}

void ProgramBuilder::string(std::string_view quoted) { emit({Instruction::Kind::string, quoted}); }
void ProgramBuilder::name(std::string_view token) { emit({Instruction::Kind::name, token}); }

void ProgramBuilder::prefix(std::string_view symbol) {
  require_room(frames_.back().waiting.size(), symbol);
  frames_.back().waiting.push_back({operator_at(symbol, true), symbol});
}

void ProgramBuilder::infix(std::string_view symbol) {
  const Operator* op = operator_at(symbol, false);
  // Nothing binds more tightly than a power, and powers group from the right.
  if (op->binding != Binding::power) settle(op->binding);
  frames_.back().waiting.push_back({op, symbol});
}

void ProgramBuilder::end_postfix(std::string_view /*place*/) { emit_waiting(); }

void ProgramBuilder::begin_group(std::string_view place) { frames_.push_back({place}); }
void ProgramBuilder::begin_call(std::string_view name) { frames_.push_back({name, true}); }

void ProgramBuilder::end_argument(std::string_view /*place*/) {
  settle();
  ++frames_.back().arguments;
}

void ProgramBuilder::end_parentheses(std::string_view /*place*/) {
  settle();
  const Frame& frame = frames_.back();
  if (frame.is_call) emit({Instruction::Kind::call, frame.token, frame.token, frame.arguments});
  frames_.pop_back();
}

}  // namespace weft::detail::text
