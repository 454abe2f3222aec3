// Statements as text, in the symbols of the op table.
#pragma once
#include "dsl/ir/notes.hpp"

#include <functional>
#include <string>
#include <vector>

namespace weft::detail {

/// Gives a buffer's name.
using NameOf = std::function<std::string(int buffer)>;

/// `a0` for an argument and `v1` for a temporary. The buffers must outlive it.
NameOf names_by_number(const std::vector<Buffer>& buffers);

/// A line for each statement. For `notes`, see FormulaWriter.
std::string statements_text(const Program& program, const NameOf& name_of,
                            const Notes* notes = nullptr);

/// Writes what is computed over one space, whose axes it calls i, j, k and so on.
class FormulaWriter {
 public:
  /// With notes, an element has an index for each axis of its tensor, and otherwise one place.
  FormulaWriter(const Space& space, NameOf name_of, const Notes* notes);

  /// `i<2, k<3`, of the axes that `target` moves with, or of the others. Null is all.
  std::string ranges(const Access* target = nullptr, bool moving = true) const;
  std::string element(const Access& access, const std::string& data_index = {}) const;
  /// `y[i] =:+ w[i,j] * x[j]`, with its bounds.
  std::string write(const Write& write, bool shows_clearing,
                    std::vector<std::string>* definitions = nullptr);
  std::string check(const Statement& check);
  std::string beginning(const Statement& begin) const;
  /// The text of every step. With `definitions`, a step gets a name and a line there if it is
  /// shared, long or `pinned`.
  std::vector<std::string> steps(const Formula& formula,
                                 std::vector<std::string>* definitions = nullptr,
                                 std::vector<int> pinned = {}) const;

 private:
  std::string call(const Write& write) const;
  std::string affine(const Access& access, const std::string& data_index) const;
  bool stays_inside(const Access& index, std::int64_t extent) const;

  const Space& space_;
  NameOf names_;
  const Notes* notes_;
  std::vector<std::string> variables_;
  bool is_bounded_ = false;
};

}  // namespace weft::detail
