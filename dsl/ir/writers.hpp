// Which statements write each buffer, among some statements of a program that may grow.
#pragma once
#include "dsl/ir/statement.hpp"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace weft::detail {

class Writers {
 public:
  /// Of those from `first` on.
  explicit Writers(const Program& program, std::size_t first = 0)
      : program_(program), places_(program.buffers.size()) {
    for (std::size_t at = first; at < program.statements.size(); ++at) {
      for_each_target(program.statements[at], [&](int target) {
        places_[program.buffers[target].group].push_back(static_cast<int>(at));
      });
    }
  }

  /// The places, in order, of those that write to any memory that the buffer may share.
  std::span<const int> of(int buffer) const {
    if (buffer >= std::ssize(places_)) return {};
    const auto& places = places_[program_.buffers[buffer].group];
    return {places.data(), places.size()};
  }

  /// Null if none or several write there. The pointer lasts until a statement is added.
  const Statement* sole_writer(int buffer) const {
    if (of(buffer).size() != 1) return nullptr;
    const Statement& writer = program_.statements[of(buffer)[0]];
    return writer.target.buffer == buffer ? &writer : nullptr;
  }

  bool writes_within(int buffer, int begin, int end) const {
    const std::span<const int> places = of(buffer);
    const auto next = std::ranges::lower_bound(places, begin);
    return next != places.end() && *next < end;
  }

  /// Whether any statement from `begin` up to `end` writes what the formula loads.
  bool change(const Formula& formula, int begin, int end) const {
    return std::ranges::any_of(formula.steps, [&](const Step& step) {
      return step.kind == Step::load && writes_within(step.access.buffer, begin, end);
    });
  }

 private:
  const Program& program_;
  std::vector<SmallVector<int, 2>> places_;
};

}  // namespace weft::detail
