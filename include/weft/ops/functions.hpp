// Rows of the op table: elementary functions.
// A `library` rule is a SIMD rule that needs the CPU back end's vector maths.
#pragma once
#include <weft/ops/row.hpp>

#include <cmath>
#include <complex>

namespace weft::detail::ops {

inline constexpr double ln_2 = 0.6931471805599453, ln_10 = 2.302585092994046,
                        two_over_root_pi = 1.1283791670955126;

struct Exp : Row<1, on::inexact> {
  static constexpr std::string_view name = "exp", hip = "exp(a)";
  static constexpr auto scalar = [](auto a) { return std::exp(a); };
  static constexpr auto library = [](auto math, auto a) { return math.exp(a); };
  static Partials derivative(auto g, auto y, auto /*a*/) { return {g * y}; }
};

struct Exp2 : Row<1> {
  static constexpr std::string_view name = "exp2", hip = "exp2(a)";
  static constexpr auto scalar = [](auto a) { return std::exp2(a); };
  static constexpr auto library = [](auto math, auto a) { return math.exp2(a); };
  static Partials derivative(auto g, auto y, auto /*a*/) { return {g * y * ln_2}; }
};

struct Expm1 : Row<1> {
  static constexpr std::string_view name = "expm1", hip = "expm1(a)";
  static constexpr auto scalar = [](auto a) { return std::expm1(a); };
  static constexpr auto library = [](auto math, auto a) { return math.expm1(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g * exp(a)}; }
};

struct Log : Row<1, on::inexact> {
  static constexpr std::string_view name = "log", hip = "log(a)";
  static constexpr auto scalar = [](auto a) { return std::log(a); };
  static constexpr auto library = [](auto math, auto a) { return math.log(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g / a}; }
};

struct Log2 : Row<1> {
  static constexpr std::string_view name = "log2", hip = "log2(a)";
  static constexpr auto scalar = [](auto a) { return std::log2(a); };
  static constexpr auto library = [](auto math, auto a) { return math.log2(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g / (a * ln_2)}; }
};

struct Log10 : Row<1> {
  static constexpr std::string_view name = "log10", hip = "log10(a)";
  static constexpr auto scalar = [](auto a) { return std::log10(a); };
  static constexpr auto library = [](auto math, auto a) { return math.log10(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g / (a * ln_10)}; }
};

struct Log1p : Row<1> {
  static constexpr std::string_view name = "log1p", hip = "log1p(a)";
  static constexpr auto scalar = [](auto a) { return std::log1p(a); };
  static constexpr auto library = [](auto math, auto a) { return math.log1p(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g / (a + 1)}; }
};

struct Sin : Row<1, on::inexact> {
  static constexpr std::string_view name = "sin", hip = "sin(a)";
  static constexpr auto scalar = [](auto a) { return std::sin(a); };
  static constexpr auto library = [](auto math, auto a) { return math.sin(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g * cos(a)}; }
};

struct Cos : Row<1, on::inexact> {
  static constexpr std::string_view name = "cos", hip = "cos(a)";
  static constexpr auto scalar = [](auto a) { return std::cos(a); };
  static constexpr auto library = [](auto math, auto a) { return math.cos(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {-g * sin(a)}; }
};

struct Tan : Row<1> {
  static constexpr std::string_view name = "tan", hip = "tan(a)";
  static constexpr auto scalar = [](auto a) { return std::tan(a); };
  static constexpr auto library = [](auto math, auto a) { return math.sin(a) / math.cos(a); };
  static Partials derivative(auto g, auto y, auto /*a*/) { return {g * (1 + y * y)}; }
};

struct Asin : Row<1> {
  static constexpr std::string_view name = "asin", hip = "asin(a)";
  static constexpr auto scalar = [](auto a) { return std::asin(a); };
  static constexpr auto library = [](auto math, auto a) {
    return math.atan2(a, math.sqrt((1 - a) * (1 + a)));
  };
  static Partials derivative(auto g, auto /*y*/, auto a) {
    return {g * recip_sqrt((1 - a) * (1 + a))};
  }
};

struct Acos : Row<1> {
  static constexpr std::string_view name = "acos", hip = "acos(a)";
  static constexpr auto scalar = [](auto a) { return std::acos(a); };
  static constexpr auto library = [](auto math, auto a) {
    return math.atan2(math.sqrt((1 - a) * (1 + a)), a);
  };
  static Partials derivative(auto g, auto /*y*/, auto a) {
    return {-g * recip_sqrt((1 - a) * (1 + a))};
  }
};

struct Atan : Row<1> {
  static constexpr std::string_view name = "atan", hip = "atan(a)";
  static constexpr auto scalar = [](auto a) { return std::atan(a); };
  static constexpr auto library = [](auto math, auto a) {
    return math.atan2(a, decltype(a){} + 1);
  };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g / (1 + a * a)}; }
};

struct Atan2 : Row<2> {
  static constexpr std::string_view name = "atan2", hip = "atan2(a, b)";
  static constexpr auto scalar = [](auto a, auto b) { return std::atan2(a, b); };
  static constexpr auto library = [](auto math, auto a, auto b) { return math.atan2(a, b); };
  /// The scale cancels, and keeps the squares in range. At the origin both are 0.
  static Partials derivative(auto g, auto /*y*/, auto a, auto b) {
    const auto scale = stop_gradient(maximum(abs(a), abs(b)));
    const auto rise = a / scale, run = b / scale;
    const auto turn = g / (scale * (rise * rise + run * run));
    return {where(scale, turn * run, 0), where(scale, -turn * rise, 0)};
  }
};

struct Sinh : Row<1> {
  static constexpr std::string_view name = "sinh", hip = "sinh(a)";
  static constexpr auto scalar = [](auto a) { return std::sinh(a); };
  static constexpr auto library = [](auto math, auto a) { return math.sinh(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g * cosh(a)}; }
};

struct Cosh : Row<1> {
  static constexpr std::string_view name = "cosh", hip = "cosh(a)";
  static constexpr auto scalar = [](auto a) { return std::cosh(a); };
  static constexpr auto library = [](auto math, auto a) { return math.cosh(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) { return {g * sinh(a)}; }
};

struct Sqrt : Row<1, on::inexact> {
  static constexpr std::string_view name = "sqrt", hip = "sqrt(a)";
  static constexpr auto scalar = [](auto a) { return std::sqrt(a); };
  static constexpr auto library = [](auto math, auto a) { return math.sqrt(a); };
  static Partials derivative(auto g, auto y, auto /*a*/) { return {g * 0.5 / y}; }
};

struct RecipSqrt : Row<1, on::inexact> {
  static constexpr std::string_view name = "recip_sqrt", hip = "rsqrt(a)";
  static constexpr auto scalar = []<class T>(T a) { return T{1} / std::sqrt(a); };
  static constexpr auto library = [](auto math, auto a) { return 1 / math.sqrt(a); };
  static Partials derivative(auto g, auto y, auto /*a*/) { return {g * -0.5 * y * y * y}; }
};

struct Tanh : Row<1, on::inexact> {
  static constexpr std::string_view name = "tanh", hip = "tanh(a)";
  static constexpr auto scalar = [](auto a) { return std::tanh(a); };
  static constexpr auto library = [](auto math, auto a) { return math.tanh(a); };
  static Partials derivative(auto g, auto y, auto /*a*/) { return {g * (1 - y * y)}; }
};

struct Sigmoid : Row<1> {
  static constexpr std::string_view name = "sigmoid",
                                    hip = "(a < 0 ? exp(-abs(a)) : 1) / (1 + exp(-abs(a)))";
  static constexpr auto scalar = [](auto a) {
    const auto small = std::exp(-std::abs(a));
    return (a < 0 ? small : 1) / (1 + small);
  };
  static constexpr auto library = [](auto math, auto a) { return math.sigmoid(a); };
  static Partials derivative(auto g, auto y, auto /*a*/) { return {g * y * (1 - y)}; }
};

struct Erf : Row<1> {
  static constexpr std::string_view name = "erf", hip = "erf(a)";
  static constexpr auto scalar = [](auto a) { return std::erf(a); };
  static constexpr auto library = [](auto math, auto a) { return math.erf(a); };
  static Partials derivative(auto g, auto /*y*/, auto a) {
    return {g * two_over_root_pi * exp(-a * a)};
  }
};

}  // namespace weft::detail::ops
