// What a row of the op table is: for Weft's own ops and for those that users add.
#pragma once
#include <weft/core/element.hpp>
#include <weft/core/number.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace weft {
namespace detail {
class Formula;
}

/// A value inside a derivative rule. Every pointwise function takes terms, and `*` is pointwise.
class Term {
 public:
  Term() = default;
  template <Element T>
  Term(T number) : number_(number) {}

 private:
  friend class detail::Formula;
  detail::Formula* formula_ = nullptr;
  int index_ = 0;
  detail::Number number_;
};

namespace detail {
inline constexpr std::size_t max_arity = 3;
}

/// The gradient that each operand receives. One that is left out, or is 0, receives none.
using Partials = std::array<Term, detail::max_arity>;

/// The kinds of element that an op is defined on, to be joined with `|`.
namespace on {
inline constexpr unsigned reals = 1, integers = 2, complexes = 4, bits = 8;
inline constexpr unsigned ordered = reals | integers, inexact = reals | complexes;
inline constexpr unsigned numbers = ordered | complexes, all = numbers | bits;
}  // namespace on

/// The base of every row, holding the defaults of its optional columns.
template <int Arity, unsigned Domain = on::reals>
struct Row {
  static constexpr int arity = Arity;
  static constexpr unsigned domain = Domain;
  /// The spelling in `contract`.
  static constexpr std::string_view symbol{};
  /// The spelling after `=` or `=:` in `assign`.
  static constexpr std::string_view assigns{};
  static constexpr double neutral = 0;
  /// A fold with this op may be regrouped.
  static constexpr bool reassociates = false;
  /// Signed integers compute as unsigned ones, so that overflow wraps.
  static constexpr bool wraps = false;
  /// The derivative rule sees complex values conjugated, which gives PyTorch's convention.
  static constexpr bool holomorphic = true;
  /// Complex operands give a real result.
  static constexpr bool gives_real = false;
  /// The first operand is a condition: its type takes no part in promotion.
  static constexpr bool selects = false;
  /// The result is always 0 or 1.
  static constexpr bool gives_truth = false;
  /// It compares its operands, so a number is first rounded to the other's type.
  static constexpr bool compares = false;
};

/// A row has a `name`, a `scalar` rule and the `hip` text of that rule on `a`, `b` and `c`. It may
/// have a `simd` rule on vector-extension types, and a `derivative` that maps the incoming
/// gradient, the result and the operands to `Partials`. One with a `simd` rule is taken to be
/// `cheap`, unless it says otherwise.
template <class Op>
concept OpRow = std::derived_from<Op, Row<Op::arity, Op::domain>> && requires {
  { Op::name } -> std::convertible_to<std::string_view>;
  { Op::hip } -> std::convertible_to<std::string_view>;
  Op::scalar;
} && Op::arity >= 1 && Op::arity <= int{detail::max_arity};

namespace detail {

/// Computes `count` results from contiguous operands. The result may be one of the operands.
using TileFunction = void (*)(const void* const* operands, void* result, std::int64_t count);

template <class Row>
concept HasSimdRule = requires { Row::simd; };

template <class Row>
inline constexpr bool is_cheap = HasSimdRule<Row>;
template <class Row>
  requires requires { Row::cheap; }
inline constexpr bool is_cheap<Row> = Row::cheap;

/// The columns of a row that are plain data.
struct OpFacts {
  std::string_view name, symbol, assigns, hip;
  int arity;
  unsigned domain;
  double neutral;
  bool reassociates, holomorphic, selects;
  /// It takes a few instructions, so computing it again beats storing it.
  bool cheap;
  bool wraps, gives_real, gives_truth, compares;
};

template <class Op>
inline constexpr OpFacts facts_of{Op::name,        Op::symbol,      Op::assigns,  Op::hip,
                                  Op::arity,       Op::domain,      Op::neutral,  Op::reassociates,
                                  Op::holomorphic, Op::selects,     is_cheap<Op>, Op::wraps,
                                  Op::gives_real,  Op::gives_truth, Op::compares};

/// A row at run time.
struct Op : OpFacts {
  Partials (*derivative)(const Term* gradient_result_operands);
  /// The scalar rule as a loop, for a compute type; null outside the domain.
  TileFunction (*scalar)(Type);
  /// The SIMD rule of a user's row. Built-in rows have theirs in the CPU back end.
  TileFunction (*simd)(Type);
};

constexpr unsigned domain_of(Type type) {
  if (type == Type::u4x32) return on::bits;
  if (is_complex(type)) return on::complexes;
  return is_whole(type) ? on::integers : on::reals;
}

Term apply_to_terms(const Op& op, std::initializer_list<Term> operands);

}  // namespace detail
}  // namespace weft
