// What every back end needs to run a reduction of tuples.
#pragma once
#include "dsl/ir/statement.hpp"

#include <array>
#include <string_view>
#include <vector>

namespace weft::detail {

std::string_view name_of(TupleFold fold);

/// The plain fold that gives a tuple's extreme or its sum.
const Op* leading_fold(TupleFold fold);

using TupleTerms = std::array<Term, most_tuple_parts>;

/// Σ (x - centre)², from the parts of `TupleFold::moments`.
Term squares_about(const TupleTerms& moments, Term centre);

/// How two tuples join.
struct TupleRule {
  /// The formula loads the parts of one tuple from buffers 0, 1…, and those of the other from the
  /// buffers after them, all with these strides.
  TupleRule(const Write& write, const Strides& strides);

  struct Part {
    Type type;
    Cell neutral;
    /// Its step in the formula.
    int joined = no_step;
  };
  std::vector<Part> parts;
  Formula formula;
};

}  // namespace weft::detail
