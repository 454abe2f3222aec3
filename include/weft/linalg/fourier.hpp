// Discrete Fourier transforms of any extent, along any axes. Only the inverses are scaled.
#pragma once
#include <weft/expr/expression.hpp>
#include <weft/shape/axes.hpp>

#include <cstdint>

namespace weft {
namespace detail {

enum class Fourier : std::uint8_t { fft, ifft, rfft, irfft };

/// Only `irfft` uses `last_extent`.
NodeRef fourier_node(Fourier kind, const NodeRef& x, const Axes& axes,
                     std::int64_t last_extent = 0);

constexpr Type fourier_type(Fourier kind, Type operand) {
  const bool is_wide = operand == Type::f64 || operand == Type::c64;
  if (kind == Fourier::irfft) return is_wide ? Type::f64 : Type::f32;
  return is_wide ? Type::c64 : Type::c32;
}

template <Fourier Kind, class X>
auto transformed(const X& x, const Axes& axes, std::int64_t last_extent = 0) {
  constexpr unsigned domain = domain_of(X::Tree::type);
  static_assert((domain & on::inexact) != 0,
                "a Fourier transform takes real or complex values; convert with cast<float>(...)");
  static_assert(Kind != Fourier::rfft || domain != on::complexes,
                "rfft takes real values; use fft for complex ones");
  return opaque<fourier_type(Kind, X::Tree::type), X::Tree::family>(
      fourier_node(Kind, consumed(x), axes, last_extent));
}

}  // namespace detail

template <Shaped X>
auto fft(const X& x, const Axes& axes = -1) {
  return detail::transformed<detail::Fourier::fft>(x, axes);
}

template <Shaped X>
auto ifft(const X& x, const Axes& axes = -1) {
  return detail::transformed<detail::Fourier::ifft>(x, axes);
}

/// Along the last of these axes, it keeps the first n / 2 + 1 terms, which imply the rest.
template <Shaped X>
auto rfft(const X& x, const Axes& axes = -1) {
  return detail::transformed<detail::Fourier::rfft>(x, axes);
}

/// `last_extent` reals along the last of these axes. Terms are dropped, or taken as 0, to suit
/// that.
template <Shaped X>
auto irfft(const X& x, std::int64_t last_extent, const Axes& axes = -1) {
  return detail::transformed<detail::Fourier::irfft>(x, axes, last_extent);
}

}  // namespace weft
