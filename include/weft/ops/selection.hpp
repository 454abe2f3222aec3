// Rows of the op table: comparisons, logic, and ops that choose between values.
#pragma once
#include <weft/ops/row.hpp>

#include <cmath>
#include <limits>
#include <type_traits>

namespace weft::detail::ops {

/// 1 or 0 as a `T`, which is a scalar or a vector.
template <class T, class Condition>
constexpr T truth(Condition condition) {
  if constexpr (std::is_class_v<T>) {
    return T(condition ? 1 : 0);
  } else {
    return condition ? T{} + 1 : T{};
  }
}

template <unsigned Domain>
struct Comparison : Row<2, Domain> {
  static constexpr bool gives_truth = true, compares = true;
};

struct Less : Comparison<on::ordered> {
  static constexpr std::string_view name = "lt", symbol = "<", hip = "a < b";
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a < b); };
  static constexpr auto simd = scalar;
};

struct LessEqual : Comparison<on::ordered> {
  static constexpr std::string_view name = "le", symbol = "<=", hip = "a <= b";
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a <= b); };
  static constexpr auto simd = scalar;
};

struct Greater : Comparison<on::ordered> {
  static constexpr std::string_view name = "gt", symbol = ">", hip = "a > b";
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a > b); };
  static constexpr auto simd = scalar;
};

struct GreaterEqual : Comparison<on::ordered> {
  static constexpr std::string_view name = "ge", symbol = ">=", hip = "a >= b";
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a >= b); };
  static constexpr auto simd = scalar;
};

struct Equal : Comparison<on::all> {
  static constexpr std::string_view name = "eq", symbol = "=", hip = "a == b";
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a == b); };
  static constexpr auto simd = scalar;
};

struct NotEqual : Comparison<on::all> {
  static constexpr std::string_view name = "ne", symbol = "<>", hip = "a != b";
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a != b); };
  static constexpr auto simd = scalar;
};

struct Not : Row<1, on::ordered> {
  static constexpr std::string_view name = "not", hip = "a == 0";
  static constexpr bool gives_truth = true;
  static constexpr auto scalar = []<class T>(T a) { return truth<T>(a == T{}); };
  static constexpr auto simd = scalar;
};

struct IsNan : Row<1, on::ordered> {
  static constexpr std::string_view name = "is_nan", hip = "a != a";
  static constexpr bool gives_truth = true;
  static constexpr auto scalar = [](auto a) { return NotEqual::scalar(a, a); };
  static constexpr auto simd = scalar;
};

struct IsFinite : Row<1, on::ordered> {
  static constexpr std::string_view name = "is_finite", hip = "a * 0 == 0";
  static constexpr bool gives_truth = true;
  static constexpr auto scalar = []<class T>(T a) { return truth<T>(a * T{} == T{}); };
  static constexpr auto simd = scalar;
};

struct Or : Row<2, on::ordered> {
  static constexpr std::string_view name = "or_", symbol = "||", assigns = "||", hip = "a || b";
  static constexpr bool reassociates = true, gives_truth = true;
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a != T{} || b != T{}); };
  static constexpr auto simd = scalar;
};

struct And : Row<2, on::ordered> {
  static constexpr std::string_view name = "and_", symbol = "&&", assigns = "&&", hip = "a && b";
  static constexpr double neutral = 1;
  static constexpr bool reassociates = true, gives_truth = true;
  static constexpr auto scalar = []<class T>(T a, T b) { return truth<T>(a != T{} && b != T{}); };
  static constexpr auto simd = scalar;
};

struct Max : Row<2, on::ordered> {
  static constexpr std::string_view name = "max", symbol = "@^", assigns = "@^",
                                    hip = "a > b || a != a ? a : b";
  static constexpr double neutral = -std::numeric_limits<double>::infinity();
  static constexpr bool reassociates = true;
  // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN, on vectors too.
  static constexpr auto scalar = [](auto a, auto b) { return a != a ? a : (a > b ? a : b); };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto /*y*/, auto a, auto b) {
    const auto share = where(a == b, g * 0.5, g);
    return {where(a < b, 0, share), where(b < a, 0, share)};
  }
};

struct Min : Row<2, on::ordered> {
  static constexpr std::string_view name = "min", symbol = "@-", assigns = "@-",
                                    hip = "a < b || a != a ? a : b";
  static constexpr double neutral = std::numeric_limits<double>::infinity();
  static constexpr bool reassociates = true;
  // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN, on vectors too.
  static constexpr auto scalar = [](auto a, auto b) { return a != a ? a : (a < b ? a : b); };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto y, auto a, auto b) { return Max::derivative(g, y, b, a); }
};

/// `a`, kept from `b` to `c`. On a limit, the gradient is that of `a`.
struct Clip : Row<3, on::ordered> {
  static constexpr std::string_view
      name = "clip",
      hip = "a != a ? a : b != b ? b : a > b ? (a < c ? a : c) : b < c ? b : c";
  static constexpr auto scalar = [](auto a, auto b, auto c) {
    return Min::scalar(Max::scalar(a, b), c);
  };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto /*y*/, auto a, auto b, auto c) {
    const auto is_capped = maximum(a, b) > c;
    const auto rest = where(is_capped, 0, g);
    return {where(a < b, 0, rest), where(a < b, rest, 0), where(is_capped, g, 0)};
  }
};

struct Sign : Row<1, on::ordered> {
  static constexpr std::string_view name = "sign", hip = "a > 0 ? 1 : a == 0 ? 0 : a != a ? a : -1";
  static constexpr auto scalar = []<class T>(T a) {
    return a > T{} ? T{} + 1 : (T{} > a ? T{} - 1 : a + T{});
  };
  static constexpr auto simd = scalar;
};

// The derivatives of relu and sat01 read the result, so that the operand need not be stored.
struct Relu : Row<1, on::ordered> {
  static constexpr std::string_view name = "relu", hip = "a < 0 ? 0 : a";
  static constexpr auto scalar = []<class T>(T a) { return T{} > a ? T{} : a; };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto y, auto /*a*/) { return {relu_gate(y, g)}; }
};

struct Sat01 : Row<1, on::ordered> {
  static constexpr std::string_view name = "sat01", hip = "a < 0 ? 0 : a > 1 ? 1 : a";
  static constexpr auto scalar = []<class T>(T a) { return a > 1 ? T{} + 1 : Relu::scalar(a); };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto y, auto /*a*/) { return {sat01_gate(y, g)}; }
};

struct ReluGate : Row<2, on::ordered> {
  static constexpr std::string_view name = "relu_gate", symbol = "-?/", assigns = "?/",
                                    hip = "a > 0 ? b : 0";
  static constexpr double neutral = 1;
  static constexpr auto scalar = []<class T>(T a, T b) { return a > 0 ? b : T{}; };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto /*y*/, auto a, auto /*b*/) {
    return {0, relu_gate(a, g)};
  }
};

struct Sat01Gate : Row<2, on::ordered> {
  static constexpr std::string_view name = "sat01_gate", symbol = "-?^", assigns = "?^",
                                    hip = "a > 0 && a < 1 ? b : 0";
  static constexpr double neutral = 0.5;
  static constexpr auto scalar = []<class T>(T a, T b) {
    return a < 1 ? ReluGate::scalar(a, b) : T{};
  };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto /*y*/, auto a, auto /*b*/) {
    return {0, sat01_gate(a, g)};
  }
};

struct Where : Row<3, on::all> {
  static constexpr std::string_view name = "where", hip = "a != 0 ? b : c";
  static constexpr bool selects = true;
  static constexpr auto scalar = []<class T>(T a, T b, T c) { return a != T{} ? b : c; };
  static constexpr auto simd = scalar;
  static Partials derivative(auto g, auto /*y*/, auto a, auto /*b*/, auto /*c*/) {
    return {0, where(a, g, 0), where(a, 0, g)};
  }
};

/// The scalar rule that rounds by `rounding`. An integer stays as it is, since a `double` may not
/// hold it.
template <class Rounding>
constexpr auto to_whole(Rounding /*rounding*/) {
  return []<class T>(T a) -> T {
    if constexpr (std::is_integral_v<T>) {
      return a;
    } else {
      return Rounding{}(a);
    }
  };
}

struct Floor : Row<1, on::ordered> {
  static constexpr std::string_view name = "floor", hip = "floor(a)";
  static constexpr auto scalar = to_whole([](auto a) { return std::floor(a); });
  static constexpr auto library = [](auto math, auto a) { return math.floor(a); };
};

struct Ceil : Row<1, on::ordered> {
  static constexpr std::string_view name = "ceil", hip = "ceil(a)";
  static constexpr auto scalar = to_whole([](auto a) { return std::ceil(a); });
  static constexpr auto library = [](auto math, auto a) { return -math.floor(-a); };
};

/// To the nearest whole number, and ties to the even one.
struct Round : Row<1, on::ordered> {
  static constexpr std::string_view name = "round", hip = "rint(a)";
  static constexpr auto scalar = to_whole([](auto a) { return std::nearbyint(a); });
  static constexpr auto library = [](auto math, auto a) { return math.round(a); };
};

}  // namespace weft::detail::ops
