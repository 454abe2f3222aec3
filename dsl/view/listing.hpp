// Programs as text, in the symbols of the op table.
#pragma once
#include "dsl/view/buffer_names.hpp"

#include <span>
#include <string>
#include <vector>

namespace weft::detail {

// The steps are as for a `Rehearsal`, and each line ends with a line break.
/// A line for each statement.
std::string assignments_text(std::span<const NodeRef> steps);
/// The nested loops of each fused kernel.
std::string loops_text(std::span<const NodeRef> steps);

/// Writes what is computed over one space, whose axes it calls i, j, k and so on.
class FormulaWriter {
 public:
  /// With notes, an element has an index for each axis of its tensor, and otherwise one place.
  FormulaWriter(const Space& space, BufferNames& names, const Notes* notes);

  /// `i<2, k<3`, of the axes that `target` moves with, or of the others. Null is all.
  std::string ranges(const Access* target = nullptr, bool moving = true) const;
  std::string element(const Access& access, const std::string& data_index = {}) const;
  /// `y[i] =:+ w[i,j] * x[j]`, with its bounds.
  std::string write(const Write& write, bool shows_clearing,
                    std::vector<std::string>* definitions = nullptr);
  std::string check(const Statement& check);
  /// The text of every step. With `definitions`, a step gets a name and a line there if it is
  /// shared, long or `pinned`.
  std::vector<std::string> steps(const Formula& formula,
                                 std::vector<std::string>* definitions = nullptr,
                                 std::vector<int> pinned = {}) const;

 private:
  std::string affine(const Access& access, const std::string& data_index) const;
  bool stays_inside(const Access& index, std::int64_t extent) const;

  const Space& space_;
  BufferNames& names_;
  const Notes* notes_;
  std::vector<std::string> variables_;
  bool is_bounded_ = false;
};

}  // namespace weft::detail
