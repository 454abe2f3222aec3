// Stockham's Fourier transform, which goes back and forth between two buffers and needs no
// reordering. A vector holds the same term of several lines, or neighbouring terms of one.
#include "kernels/cpu/isa/shuffles.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// `U` is a real or a vector of them.
template <class U>
struct Wave {
  U re, im;

  friend Wave operator+(Wave a, Wave b) { return {a.re + b.re, a.im + b.im}; }
  friend Wave operator-(Wave a, Wave b) { return {a.re - b.re, a.im - b.im}; }
  Wave conjugate() const { return {re, -im}; }
  Wave times_i() const { return {-im, re}; }
  template <class T>
  Wave times(T factor) const {
    return {re * factor, im * factor};
  }
  template <class T>
  Wave times(Wave<T> factor) const {
    return {re * factor.re - im * factor.im, re * factor.im + im * factor.re};
  }
};

template <class T>
Wave<T> entry(const T* table, std::int64_t at) {
  return {table[2 * at], table[2 * at + 1]};
}

/// Terms whose parts lie apart, each `pitch` reals after the last.
template <class T, class U>
struct Terms {
  static constexpr bool has_lanes = sizeof(U) > sizeof(T);
  T *re, *im;
  std::int64_t pitch;

  Wave<U> operator[](std::int64_t at) const {
    if constexpr (has_lanes) {
      return {load(re + at * pitch), load(im + at * pitch)};
    } else {
      return {re[at], im[at]};
    }
  }
  void set(std::int64_t at, Wave<U> value) const {
    if constexpr (has_lanes) {
      store(value.re, re + at * pitch);
      store(value.im, im + at * pitch);
    } else {
      re[at] = value.re;
      im[at] = value.im;
    }
  }
  /// A forward transform of these is a backward one of the terms.
  Terms swapped() const { return {im, re, pitch}; }
};

/// In place. The roots are those of `Radix`.
template <std::int64_t Radix, class T, class U>
[[gnu::always_inline]] inline void butterfly(Wave<U> (&a)[Radix], const Wave<T> (&roots)[Radix]) {
  if constexpr (Radix == 2) {
    const Wave<U> sum = a[0] + a[1];
    a[1] = a[0] - a[1];
    a[0] = sum;
  } else if constexpr (Radix == 4) {
    const Wave<U> evens = a[0] + a[2], even_gap = a[0] - a[2], odds = a[1] + a[3],
                  odd_gap = a[1] - a[3];
    a[0] = evens + odds;
    a[1] = {even_gap.re + odd_gap.im, even_gap.im - odd_gap.re};
    a[2] = evens - odds;
    a[3] = {even_gap.re - odd_gap.im, even_gap.im + odd_gap.re};
  } else {
    // Terms k and -k meet the same cosines, and opposite sines.
    constexpr std::int64_t pairs = Radix / 2;
    const Wave<U> first = a[0];
    Wave<U> sums[pairs], gaps[pairs];
    WEFT_UNROLLED_FOR(k, pairs) {
      sums[k] = a[k + 1] + a[Radix - 1 - k];
      gaps[k] = a[k + 1] - a[Radix - 1 - k];
      a[0] = a[0] + sums[k];
    }
    WEFT_UNROLLED_FOR(j, pairs) {
      Wave<U> even = first, odd{};
      WEFT_UNROLLED_FOR(k, pairs) {
        const Wave<T> root = roots[(j + 1) * (k + 1) % Radix];
        even = even + sums[k].times(root.re);
        odd = odd + gaps[k].times(root.im);
      }
      a[j + 1] = even + odd.times_i();
      a[Radix - 1 - j] = even - odd.times_i();
    }
  }
}

/// Splits each of `stride` interleaved transforms of `Radix * rest` terms into `Radix` of `rest`.
/// `done` is the product of the radices so far.
template <std::int64_t Radix, class T, class U>
void split(Terms<T, U> from, Terms<T, U> to, std::int64_t rest, std::int64_t stride,
           std::int64_t done, const T* table) {
  Wave<T> roots[Radix];
  WEFT_UNROLLED_FOR(j, Radix) roots[j] = entry(table, j * rest * done);
  for (std::int64_t p = 0; p < rest; ++p) {
    Wave<T> twiddles[Radix];
    WEFT_UNROLLED_FOR(j, Radix) twiddles[j] = entry(table, j * p * done);
    for (std::int64_t q = 0; q < stride; ++q) {
      Wave<U> a[Radix];
      WEFT_UNROLLED_FOR(k, Radix) a[k] = from[q + stride * (p + rest * k)];
      butterfly<Radix>(a, roots);
      WEFT_UNROLLED_FOR(j, Radix)
      to.set(q + stride * (Radix * p + j), j == 0 || p == 0 ? a[j] : a[j].times(twiddles[j]));
    }
  }
}

template <class T, class U>
class Transform {
 public:
  static constexpr std::int64_t width = std::is_same_v<U, T> ? 1 : lanes<T>;

  Transform(const FourierJob<T>& job, T* room)
      : job_(job), now_(terms_at(room)), spare_(terms_at(room + 2 * (job.padded + 1) * width)) {}

  void run(const T* const* from, T* const* to) {
    const std::int64_t extent = job_.extent, halves = extent / 2 + 1;
    const bool is_halved = job_.length != extent;
    if (job_.spectrum == Spectrum::of_reals) {
      read(from, {extent, job_.from_step, true, is_halved});
      transform();
      if (is_halved) untangle();
      write(to, {2 * halves, job_.to_step, false, true});
      return;
    }
    const bool to_reals = job_.spectrum == Spectrum::to_reals;
    read(from, {2 * (to_reals ? halves : extent), job_.from_step, false, true});
    if (to_reals) is_halved ? tangle() : mirror();
    job_.spectrum == Spectrum::forward ? transform() : transform_backward();
    write(to, {to_reals ? extent : 2 * extent, job_.to_step, to_reals, !to_reals || is_halved});
  }

 private:
  /// How the reals of a line lie, and whether two of them make a term, or each has its own.
  struct Layout {
    std::int64_t count, step;
    bool is_real, is_paired;

    std::int64_t place(std::int64_t at) const {
      return is_real ? at * step : at / 2 * step + at % 2;
    }
    /// How many of them go by squares of vectors.
    std::int64_t in_squares() const {
      return width > 1 && is_paired && step == (is_real ? 1 : 2) ? count / width * width : 0;
    }
  };

  Terms<T, U> terms_at(T* start) const {
    return width > 1 ? Terms<T, U>{start, start + width, 2 * width}
                     : Terms<T, U>{start, start + job_.padded + 1, 1};
  }
  T* lanes_of(const Layout& layout, std::int64_t at) const {
    if (!layout.is_paired) return now_.re + at * now_.pitch;
    return (at % 2 == 0 ? now_.re : now_.im) + at / 2 * now_.pitch;
  }
  void turn() {
    const Terms<T, U> written = spare_;
    spare_ = now_;
    now_ = written;
  }

  void read(const T* const* lines, const Layout& layout) const {
    const std::int64_t squares = layout.in_squares();
    for (std::int64_t at = 0; at < squares; at += lanes<T>) {
      Vector<T> square[lanes<T>];
      WEFT_UNROLLED_FOR(i, width) square[i] = load(lines[i] + at);
      if constexpr (width > 1) transpose<T>(square);
      WEFT_UNROLLED_FOR(i, width) store(square[i], now_.re + (at + i) * width);
    }
    for (std::int64_t at = squares; at < layout.count; ++at) {
      if (!layout.is_paired) now_.set(at, Wave<U>());
      T* const own = lanes_of(layout, at);
      for (std::int64_t i = 0; i < width; ++i) own[i] = lines[i][layout.place(at)];
    }
  }

  void write(T* const* lines, const Layout& layout) const {
    const std::int64_t squares = layout.in_squares();
    const T scale = job_.scale;
    for (std::int64_t at = 0; at < squares; at += lanes<T>) {
      Vector<T> square[lanes<T>];
      WEFT_UNROLLED_FOR(i, width) square[i] = load(now_.re + (at + i) * width) * scale;
      if constexpr (width > 1) transpose<T>(square);
      WEFT_UNROLLED_FOR(i, width) store(square[i], lines[i] + at);
    }
    for (std::int64_t at = squares; at < layout.count; ++at) {
      const T* const own = lanes_of(layout, at);
      for (std::int64_t i = 0; i < width; ++i) lines[i][layout.place(at)] = own[i] * scale;
    }
  }

  template <std::int64_t Radix>
  void take_passes(std::int64_t& done) {
    for (; job_.padded / done % Radix == 0; done *= Radix, turn()) {
      const std::int64_t rest = job_.padded / done / Radix;
      if (width == 1 && done % lanes<T> == 0) {
        split<Radix, T, Vector<T>>({now_.re, now_.im, lanes<T>}, {spare_.re, spare_.im, lanes<T>},
                                   rest, done / lanes<T>, done, job_.roots);
      } else {
        split<Radix>(now_, spare_, rest, done, done, job_.roots);
      }
    }
  }

  /// Of `padded` terms.
  void transform_by_radices() {
    std::int64_t done = 1;
    unrolled<sizeof fourier_radices / sizeof(std::int64_t)>(
        [&](auto at) { take_passes<fourier_radices[decltype(at)::value]>(done); });
  }

  void swap_parts() {
    now_ = now_.swapped();
    spare_ = spare_.swapped();
  }

  void multiply_by(const T* table, std::int64_t count) const {
    for (std::int64_t k = 0; k < count; ++k) now_.set(k, now_[k].times(entry(table, k)));
  }

  /// Of `length` terms.
  void transform() {
    if (job_.padded == job_.length) return transform_by_radices();
    multiply_by(job_.chirp, job_.length);
    for (std::int64_t k = job_.length; k < job_.padded; ++k) now_.set(k, Wave<U>());
    transform_by_radices();
    multiply_by(job_.filter, job_.padded);
    swap_parts();
    transform_by_radices();
    swap_parts();
    multiply_by(job_.chirp, job_.length);
  }

  void transform_backward() {
    swap_parts();
    transform();
    swap_parts();
  }

  /// From the spectrum of the even reals plus i times the odd ones, to that of them all.
  void untangle() const {
    const Terms<T, U> terms = now_;
    const std::int64_t half = job_.length;
    const Wave<U> first = terms[0];
    for (std::int64_t k = 1; 2 * k <= half; ++k) {
      const Wave<U> own = terms[k], other = terms[half - k].conjugate();
      const Wave<U> evens = (own + other).times(T{0.5}),
                    odds = (other - own).times_i().times(entry(job_.twists, k).times(T{0.5}));
      terms.set(k, evens + odds);
      terms.set(half - k, (evens - odds).conjugate());
    }
    terms.set(0, {first.re + first.im, U{}});
    terms.set(half, {first.re - first.im, U{}});
  }

  /// The other way. The first and the last term are taken to be real.
  void tangle() const {
    const Terms<T, U> terms = now_;
    const std::int64_t half = job_.length;
    const U first = terms[0].re, last = terms[half].re;
    for (std::int64_t k = 1; 2 * k <= half; ++k) {
      const Wave<U> own = terms[k], other = terms[half - k].conjugate();
      const Wave<U> evens = own + other,
                    odds = (own - other).times_i().times(entry(job_.twists, k).conjugate());
      terms.set(k, evens + odds);
      terms.set(half - k, (evens - odds).conjugate());
    }
    terms.set(0, {first + last, first - last});
  }

  /// Adds the terms that the spectrum of an odd number of reals implies.
  void mirror() const {
    now_.set(0, {now_[0].re, U{}});
    for (std::int64_t k = 1; 2 * k < job_.extent; ++k)
      now_.set(job_.extent - k, now_[k].conjugate());
  }

  const FourierJob<T>& job_;
  Terms<T, U> now_, spare_;
};

template <class T, class U>
void transform_lines(const FourierJob<T>& job, const T* const* from, T* const* to, T* room) {
  Transform<T, U>(job, room).run(from, to);
}

template <class T>
constexpr TypedFourierKernels<T> typed_fourier_kernels{lanes<T>, transform_lines<T, T>,
                                                       transform_lines<T, Vector<T>>};

}  // namespace

constinit const FourierKernels fourier_kernels{typed_fourier_kernels<float>,
                                               typed_fourier_kernels<double>};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
