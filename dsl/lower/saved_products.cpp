#include "dsl/lower/saved_products.hpp"
#include "dsl/ir/writers.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace weft::detail {
namespace {

/// A shallower product costs no more to compute than to store and load.
constexpr double least_depth = 32;

/// Its gradient needs none of its operands.
bool only_adds(const Statement& statement) {
  return statement.is_pointwise() &&
         std::ranges::all_of(statement.formula.steps, [](const Step& step) {
           return step.kind != Step::apply || step.is<ops::Add>() || step.is<ops::Sub>();
         });
}

}  // namespace

void SavedProducts::save(const Turns& turns, std::size_t first, std::size_t end,
                         std::int64_t room) {
  const Program& program = turns.builder.program;
  const Writers writers(program, first);
  boost::unordered_flat_map<int, std::vector<std::size_t>> readers;
  for (std::size_t at = first; at < end; ++at)
    for_each_load(program.statements[at].formula,
                  [&](int buffer) { readers[buffer].push_back(at); });
  const auto target_of = [&](std::size_t at) { return program.statements[at].target.buffer; };
  const auto size_at = [&](std::size_t at) { return program.buffers[target_of(at)].size; };
  const auto is_whole = [&](std::size_t at) { return writers.of(target_of(at)).size() == 1; };

  std::set<std::size_t> chosen;
  for (std::size_t at = first; at < end; ++at) {
    const Statement& product = program.statements[at];
    if (product.is<kind::Begin>()) at = other_end_of_loop(program.statements, at);
    // The gradient of a maximum looks for the very term that won, and a term may round differently.
    if (!product.is<kind::Product>() || product.fold() != op_of<ops::Add>() || !is_whole(at) ||
        point_count(product.space) < least_depth * static_cast<double>(size_at(at)))
      continue;
    // A sum of products and a bias stands for them all.
    std::size_t last = at;
    for (; readers[target_of(last)].size() == 1; last = readers[target_of(last)][0]) {
      const std::size_t next = readers[target_of(last)][0];
      if (!only_adds(program.statements[next]) || !is_whole(next) || size_at(next) != size_at(at))
        break;
    }
    if (size_at(last) <= room && chosen.insert(last).second) room -= size_at(last);
  }
  for (const std::size_t at : chosen)
    saved_.push_back({at - first, program.statements[at].origins[0].node,
                      turns.stack(turns.builder.all_of(target_of(at)))});
}

void SavedProducts::read_instead(const Turns& turns, std::size_t first) const {
  std::vector<Statement>& statements = turns.builder.program.statements;
  for (const auto& [place, node, stacked] : saved_) {
    if (statements[first + place].origins[0].node != node)
      throw std::logic_error("a loop's step was lowered in two ways");
    read_indexed(turns.builder, turns.indexed(stacked));
    statements.back().target.buffer = statements[first + place].target.buffer;
    statements[first + place] = std::move(statements.back());
    statements.pop_back();
  }
}

}  // namespace weft::detail
