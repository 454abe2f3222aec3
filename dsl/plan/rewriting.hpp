// The frame of the passes that turn a few statements into several.
#pragma once
#include "dsl/ir/statement.hpp"

#include <iterator>
#include <utility>
#include <vector>

namespace weft::detail {

/// Where `examine(statement)` finds something, `rewrite(statement, found)` appends what takes its
/// place to the program. Until then nothing is moved, since a program may be very long.
template <class Examine, class Rewrite>
void rewrite_statements(Program& program, Examine examine, Rewrite rewrite) {
  std::vector<Statement>& done = program.statements;
  decltype(examine(done[0])) found{};
  auto first = done.begin();
  for (; first != done.end(); ++first) {
    found = examine(*first);
    if (found) break;
  }
  std::vector<Statement> rest(std::make_move_iterator(first), std::make_move_iterator(done.end()));
  done.erase(first, done.end());
  for (Statement& statement : rest) {
    if (&statement != rest.data()) found = examine(statement);
    if (found) {
      rewrite(std::move(statement), found);
    } else {
      done.push_back(std::move(statement));
    }
  }
}

}  // namespace weft::detail
