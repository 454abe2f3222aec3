// What is computed at each point of a space: a graph of loads, constants and rows of the op table.
#pragma once
#include <weft/ops/loops.hpp>
#include <weft/ops/row.hpp>
#include "dsl/core/convert.hpp"
#include "dsl/ir/access.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

namespace weft::detail {

inline constexpr int no_step = -1;

struct Step {
  enum Kind : std::uint8_t { constant, index, load, cast, apply };
  Kind kind = constant;
  /// Always a compute type.
  Type type = Type::f32;
  /// The type that a load reads, or that a cast rounds through.
  Type stored = Type::none;
  /// It is `where(g, partial, 0)`, whose partial is linear in the gradient g. Only the derivative
  /// is its own: it doesn't vanish where g does.
  bool is_guard = false;
  /// A load's one operand, if it has any, is an index that is data.
  std::array<int, 3> operands{no_step, no_step, no_step};
  const Op* op = nullptr;
  Cell value{};
  Access access{};

  template <class Row>
  bool is() const {
    return op == op_of<Row>();
  }
  bool is_plain_load() const { return kind == load && operands[0] == no_step; }
  bool has_access() const { return kind == load || kind == index; }
  friend bool operator==(const Step&, const Step&) = default;
};

/// Each function gives the number of a step. Equal steps are shared, and constants are folded.
class Formula {
 public:
  std::vector<Step> steps;

  const Step& operator[](int step) const { return steps[step]; }
  int size() const { return static_cast<int>(steps.size()); }

  int constant(const Cell& value, Type compute);
  int number(const Number& value, Type type) {
    return constant(cell_of(value, type), compute_type(type));
  }
  int index(const Access& access);
  int load(const Access& access, Type stored, int data_index = no_step);
  /// To any element type: the result has its compute type, and has been rounded through it.
  int cast(int step, Type to);
  /// To the compute type of `stored`, ready for a store, which does the rounding that is left.
  int cast_for_store(int step, Type stored);
  /// The operands have one type.
  int apply(const Op& op, std::span<const int> operands);
  template <class Row>
  int apply(std::initializer_list<int> operands) {
    return apply(*op_of<Row>(), operands);
  }
  /// Makes a partial 0 wherever its gradient is, even if it would be NaN.
  int guard(int gradient, int partial);
  /// Casts the operands to `type` first; a condition stays true or false.
  int apply_in(Type type, const Op& op, std::span<const int> operands);

  bool is_number(int step, const Number& value) const;
  /// Marks every step that a marked one needs.
  void mark_operands(std::vector<bool>& marks) const;
  /// Drops the steps that no root needs, and numbers the roots anew. One may be `no_step`.
  void prune(std::span<int* const> roots);
  /// The same, but it leaves the other steps exactly as they are.
  void compact(std::span<int* const> roots);

  Term term(int step);
  /// The term is no bare number.
  static int step_in(const Term& term) { return term.index_; }
  /// A bare number takes this compute type; any other term is cast to it.
  int step_of(const Term& term, Type type);
  /// The same, by `cast_for_store`.
  int step_to_store(const Term& term, Type stored);
  static Term apply_to(const Op& op, std::span<const Term> operands);
  /// Whether a term is the number 0, or was left out.
  static bool is_nothing(const Term& term);

 private:
  std::vector<bool> needed_by(std::span<int* const> roots) const;
  int add(Step step);
  int root_as_power(int base, bool inverts);
  int simplified(const Op& op, std::span<const int> operands);
};

/// Copies what some steps depend on into another formula, simplifying on the way.
class FormulaCopy {
 public:
  /// Gives the copy of a load or index step, whose operand is already a step of the copy.
  using CopyAccess = std::function<int(const Step&)>;

  FormulaCopy(const Formula& from, Formula& to, CopyAccess copy_access = {});
  /// Copies `no_step` too.
  int operator()(int step);
  /// Has this step of the copy stand for that one.
  void replace(int step, int copy) { copies_[step] = copy; }

 private:
  const Formula& from_;
  Formula& to_;
  CopyAccess copy_access_;
  std::vector<int> copies_;
};

/// Whether it is one of <, <=, > and >=.
bool is_ordering(const Step& step);
/// Whether it is `/`, `%` or `pow` on integers, which have no result for a division by 0.
bool divides_integers(const Op& op, Type type);
/// Whether a cast keeps every whole number of a magnitude below 2²⁴.
bool is_exact_cast(const Formula& formula, const Step& cast);

/// The load that reaches the most elements, or null. With a step, of those that it depends on.
const Access* largest_load(const Space& space, const Formula& formula, int step = no_step);

/// The step as it is, or with another access.
int copy_access(Formula& to, const Step& step, const Access& access);

}  // namespace weft::detail
