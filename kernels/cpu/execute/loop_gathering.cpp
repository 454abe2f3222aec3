// Orders tile instructions so that ops of one type and one variation follow each other. Each goes
// as late as it can, which lets it join the loop of the op that reads it.
//
//   a * b;  cast(c);  +    ->    cast(c);  loop { a * b;  + }
#include "kernels/cpu/execute/tile_code.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace weft::detail::cpu {
namespace {

using Instruction = TileInstruction;

/// Ops of one family can share a loop. Other instructions have none.
using Family = int;
constexpr Family no_family = -1;

Family family_of(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::in_loop) return no_family;
  return static_cast<int>(instruction.type) * (Instruction::fully + 1) + instruction.varies;
}

void reorder(TileCode& code, const std::vector<int>& order) {
  std::vector<int> places(order.size());
  for (int at = 0; at < std::ssize(order); ++at) places[order[at]] = at;
  for (Instruction& instruction : code.instructions) {
    for (int& operand : instruction.operands) operand = places[operand];
  }
  for (int& result : code.results) result = places[result];
  // In place, since the code may be very long.
  for (int at = 0; at < std::ssize(places); ++at) {
    while (places[at] != at) {
      std::swap(code.instructions[at], code.instructions[places[at]]);
      std::swap(places[at], places[places[at]]);
    }
  }
}

void mark_what_stays(TileCode& code) {
  std::vector<Instruction>& all = code.instructions;
  std::vector<int> loop_ends(all.size());
  for (const InstructionRange loop : code.loops) {
    std::fill(loop_ends.begin() + loop.first, loop_ends.begin() + loop.end, loop.end);
    for (int at = loop.first; at < loop.end; ++at) all[at].stays_in_loop = true;
  }
  for (int at = 0; at < std::ssize(all); ++at) {
    for (const int operand : all[at].operands) {
      if (at >= loop_ends[operand]) all[operand].stays_in_loop = false;
    }
  }
  for (const int result : code.results) all[result].stays_in_loop = false;
}

}  // namespace

void gather_loops(TileCode& code, std::span<const int> starts) {
  const std::vector<Instruction>& all = code.instructions;
  const auto count = static_cast<int>(all.size());
  std::vector<Family> families(count);
  std::ranges::transform(all, families.begin(), family_of);
  // How many passes must follow each instruction in its part.
  std::vector<int> passes(count), parts(count);
  for (int at = count; at-- > 0;) {
    parts[at] = static_cast<int>(std::ranges::upper_bound(starts, at) - starts.begin());
    for (const int operand : all[at].operands) {
      if (operand < starts[parts[at] - 1]) continue;
      const bool joins = families[at] != no_family && families[at] == families[operand];
      passes[operand] = std::max(passes[operand], passes[at] + (joins ? 0 : 1));
    }
  }
  const auto rank = [&](int at) { return std::tuple(parts[at], -passes[at], families[at]); };
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, rank);
  for (int at = 0; at < count; ++at) {
    if (families[order[at]] == no_family) continue;
    if (at == 0 || rank(order[at]) != rank(order[at - 1])) code.loops.push_back({at, at});
    ++code.loops.back().end;
  }
  reorder(code, order);
  mark_what_stays(code);
}

}  // namespace weft::detail::cpu
