// A call in a text program, which reads its operands as what the function needs; and the functions.
#pragma once
#include <weft/ops/row.hpp>
#include <weft/shape/axes.hpp>
#include "dsl/text/interpreter.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail::text {

/// Each reader points at the operand that isn't what it wants.
class Call {
 public:
  Call(std::span<const Operand> given, const Settings& in_force, Evaluator& in_use)
      : operands(given), settings(in_force), evaluator(in_use) {}

  std::size_t size() const { return operands.size(); }

  /// Bound, as a variable's is. A literal has the preferred type if it can.
  NodeRef tensor(std::size_t i, Type preferred = Type::none) const;
  /// A literal in the preferred type, or an expression as it is, not yet rounded.
  NodeRef unbound(std::size_t i, Type preferred) const;
  const std::string& string(std::size_t i) const;
  Number number(std::size_t i) const;
  std::int64_t integer(std::size_t i) const;
  /// An axis by its place.
  int position(std::size_t i) const { return checked_place(i, integer(i)); }
  /// The same, or by its label.
  AxisId axis(std::size_t i) const;
  /// All the operands from `first` on.
  Axes axes(std::size_t first) const;
  /// A string, or extents.
  Shape shape(std::size_t first, std::size_t end) const;

  struct Met {
    std::vector<NodeRef> nodes;
    Type type;
  };
  /// Operands that promote to one type, for an op with this domain. Literals follow the tensors.
  Met meet(std::span<const std::size_t> which, unsigned domain) const;

  /// The type that a literal is read in where `preferred` is wanted.
  Type literal_type(const Literal& literal, Type preferred) const;
  /// The type of a literal that meets no tensor: this one, or a wider real one if it would round a
  /// whole number.
  static Type exact_type(const Literal& literal, Type type);
  /// The program's type if it is real, and else f32.
  Type real_type() const;
  void require_size(double elements) const;

  std::span<const Operand> operands;
  const Settings& settings;
  Evaluator& evaluator;

 private:
  [[noreturn]] void fail_wanting(std::size_t i, std::string_view wanted) const;
  int checked_place(std::size_t i, std::int64_t place) const;
  Type type_for(unsigned domain) const;
  std::vector<std::int64_t> integers(std::size_t i) const;
};

/// Whether it is a comparison, or logic.
bool is_truth(const Node& node);
/// A program knows its shapes, so a count of `x` is an f64 only where an f32 might not hold it.
Type with_counts_narrowed(Type result, const Node& x);

struct Callable {
  static constexpr std::size_t any = SIZE_MAX;

  std::string_view parameters;
  std::size_t fewest, most;
  std::function<Operand(const Call&)> apply;
};

using Callables = std::map<std::string_view, Callable>;
const Callables& callables();

void add_table_ops(Callables& all);
void add_spec_functions(Callables& all);
void add_axis_functions(Callables& all);
void add_makers(Callables& all);
void add_derivatives(Callables& all);
void add_linear_algebra(Callables& all);
void add_file_functions(Callables& all);

}  // namespace weft::detail::text
