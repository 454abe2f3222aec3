// What a Fourier transform asks of an instruction set.
#pragma once
#include <cstdint>

namespace weft::detail::cpu {

/// A transform of `length` complex terms is a pass for each of these that divides it, in this
/// order.
inline constexpr std::int64_t fourier_radices[] = {4, 2, 3, 5, 7};

enum class Spectrum : std::uint8_t { forward, backward, of_reals, to_reals };

/// In a table, each complex number is its real and then its imaginary part.
template <class T>
struct FourierJob {
  Spectrum spectrum;
  /// The terms of the transform, and of the complex one that does its work. That has half as many
  /// if they are real and even in number.
  std::int64_t extent, length;
  /// Its only factors are the radices. If it isn't `length`, the transform is a convolution of this
  /// size with a chirp, by Bluestein's method.
  std::int64_t padded;
  /// exp(-2πik / padded), exp(-2πik / extent), exp(-πik² / length), and the spectrum of the chirp's
  /// conjugate over `padded`.
  const T *roots, *twists, *chirp, *filter;
  /// From one element of a line to the next, in reals.
  std::int64_t from_step, to_step;
  T scale;
};

/// The room has `4 * (padded + 1)` reals for each line.
template <class T>
struct TypedFourierKernels {
  using Transform = void (*)(const FourierJob<T>& job, const T* const* from, T* const* to, T* room);

  std::int64_t lanes;
  /// They give the same bits. The second takes a line in each lane.
  Transform one_line, many_lines;
};

struct FourierKernels {
  TypedFourierKernels<float> f32;
  TypedFourierKernels<double> f64;
};

}  // namespace weft::detail::cpu
