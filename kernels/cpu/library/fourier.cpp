// Plans a Fourier transform of any length, and makes its tables.
#include "kernels/cpu/library/fourier_kernels.hpp"
#include "kernels/cpu/library/worker.hpp"
#include "kernels/cpu/tiles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <type_traits>
#include <vector>

namespace weft::detail::cpu {
namespace {

template <class T>
using Table = std::vector<std::complex<T>>;

template <class T>
const TypedFourierKernels<T>& fourier_kernels_for() {
  if constexpr (std::is_same_v<T, float>) {
    return instruction_set().fourier->f32;
  } else {
    return instruction_set().fourier->f64;
  }
}

bool has_only_radices(std::int64_t length) {
  for (const std::int64_t radix : fourier_radices) {
    while (length % radix == 0) length /= radix;
  }
  return length == 1;
}

/// exp(-2πik / period), as a product from two short tables, since a sine for each would take longer
/// than the transform.
class Roots {
 public:
  explicit Roots(std::int64_t period) : block_(1 + std::llround(std::sqrt(period))) {
    const long double angle = -2 * std::numbers::pi_v<long double> / period;
    for (std::int64_t k = 0; k < block_; ++k) {
      fine_.push_back(std::polar(1.0L, angle * k));
      coarse_.push_back(std::polar(1.0L, angle * k * block_));
    }
  }

  template <class T>
  std::complex<T> at(std::int64_t k) const {
    const std::complex<long double>&a = coarse_[k / block_], &b = fine_[k % block_];
    return {static_cast<T>(a.real() * b.real() - a.imag() * b.imag()),
            static_cast<T>(a.real() * b.imag() + a.imag() * b.real())};
  }
  template <class T>
  Table<T> first(std::int64_t count) const {
    Table<T> table(count);
    for (std::int64_t k = 0; k < count; ++k) table[k] = at<T>(k);
    return table;
  }

 private:
  std::int64_t block_;
  Table<long double> fine_, coarse_;
};

template <class T>
const T* reals_of(const Table<T>& table) {
  return reinterpret_cast<const T*>(table.data());
}

template <class T>
Table<T> chirp_of(std::int64_t length) {
  const Roots roots(2 * length);
  Table<T> chirp;
  for (std::int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length))
    chirp.push_back(roots.at<T>(square));
  return chirp;
}

/// In doubles, so that it adds no error to a transform of floats.
template <class T>
Table<T> filter_of(std::int64_t length, std::int64_t padded) {
  const Table<double> chirp = chirp_of<double>(length), roots = Roots(padded).first<double>(padded);
  Table<double> terms(padded), room(2 * (padded + 1));
  for (std::int64_t k = 0; k < length; ++k)
    terms[k] = terms[(padded - k) % padded] = conj(chirp[k]);
  auto* const reals = reinterpret_cast<double*>(terms.data());
  fourier_kernels_for<double>().one_line(
      {Spectrum::forward, padded, padded, padded, reals_of(roots), nullptr, nullptr, nullptr, 2, 2,
       1 / static_cast<double>(padded)},
      &reals, &reals, reinterpret_cast<double*>(room.data()));
  return {terms.begin(), terms.end()};
}

Spectrum spectrum_for(Builtin function) {
  if (function == Builtin::rfft) return Spectrum::of_reals;
  if (function == Builtin::irfft) return Spectrum::to_reals;
  return function == Builtin::fft ? Spectrum::forward : Spectrum::backward;
}

template <class T>
class Transformer final : public Worker {
 public:
  Transformer(const LibraryCall& call, std::int64_t points) : function_(call.function) {
    const Block &to = call.blocks[0], &from = call.blocks[1];
    const bool of_reals = function_ == Builtin::rfft, to_reals = function_ == Builtin::irfft;
    const std::int64_t extent = to_reals ? to.columns : from.columns;
    const std::int64_t length = (of_reals || to_reals) && extent % 2 == 0 ? extent / 2 : extent;
    std::int64_t padded = has_only_radices(length) ? length : 2 * length - 1;
    while (!has_only_radices(padded)) ++padded;
    roots_ = Roots(padded).first<T>(padded);
    if (length != extent) twists_ = Roots(extent).first<T>(length + 1);
    if (length != padded) {
      chirp_ = chirp_of<T>(length);
      filter_ = filter_of<T>(length, padded);
    }
    job_ = {spectrum_for(function_),
            extent,
            length,
            padded,
            reals_of(roots_),
            reals_of(twists_),
            reals_of(chirp_),
            reals_of(filter_),
            from.across * (of_reals ? 1 : 2),
            to.across * (to_reals ? 1 : 2),
            static_cast<T>(call.scale)};
    // Longer lines would leave the caches together.
    constexpr std::int64_t longest_together = 1 << 15;
    if (2 * points > kernels_.lanes && padded <= longest_together) group_ = kernels_.lanes;
  }

  std::int64_t room_bytes() const override {
    return 4 * (job_.padded + 1) * group_ * std::int64_t{sizeof(T)};
  }
  std::int64_t held_bytes() const override {
    return static_cast<std::int64_t>(
        (roots_.size() + twists_.size() + chirp_.size() + filter_.size()) * sizeof(roots_[0]));
  }
  std::int64_t group() const override { return group_; }
  std::string describe() const override {
    return fmt::format("{} of {}{}, {} at a time", name_of(function_), job_.extent,
                       chirp_.empty() ? "" : fmt::format(" as a convolution of {}", job_.padded),
                       group_);
  }

  bool apply(std::span<const Starts> points, std::byte* room, int /*threads*/) const override {
    const T* from[longest_group];
    T* to[longest_group];
    for (std::int64_t lane = 0; lane < group_; ++lane) {
      // Lanes that are left over repeat the last line.
      const Starts& starts = points[std::min(lane, std::ssize(points) - 1)];
      to[lane] = reinterpret_cast<T*>(starts[0]);
      from[lane] = reinterpret_cast<const T*>(starts[1]);
    }
    (group_ > 1 ? kernels_.many_lines : kernels_.one_line)(job_, from, to,
                                                           reinterpret_cast<T*>(room));
    return true;
  }

 private:
  const TypedFourierKernels<T>& kernels_ = fourier_kernels_for<T>();
  Builtin function_;
  Table<T> roots_, twists_, chirp_, filter_;
  FourierJob<T> job_{};
  std::int64_t group_ = 1;
};

}  // namespace

std::unique_ptr<Worker> make_transformer(const LibraryCall& call, Type type, std::int64_t points) {
  if (real_part(type) == Type::f32) return std::make_unique<Transformer<float>>(call, points);
  return std::make_unique<Transformer<double>>(call, points);
}

}  // namespace weft::detail::cpu
