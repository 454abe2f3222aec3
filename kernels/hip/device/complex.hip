// Complex numbers. Their functions are found by argument, so they hide none of the real ones.
namespace weft_kernels {
namespace complex_numbers {

template <class R>
struct Complex {
  R re, im;

  Complex() = default;
  WEFT_DEVICE Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}
  Complex(const Complex&) = default;
  // A copy of its bytes would keep it in memory under hipRTC 5.
  WEFT_DEVICE Complex& operator=(Complex other) { return re = other.re, im = other.im, *this; }

  friend WEFT_DEVICE bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend WEFT_DEVICE bool operator!=(Complex a, Complex b) { return !(a == b); }
  friend WEFT_DEVICE Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend WEFT_DEVICE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend WEFT_DEVICE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend WEFT_DEVICE Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  // Smith's method, which squares nothing and so doesn't overflow early.
  friend WEFT_DEVICE Complex operator/(Complex a, Complex b) {
    if (b.im == 0) return {a.re / b.re, a.im / b.re};
    if (fabs(b.re) < fabs(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const R ratio = b.im / b.re, scale = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
  }
};

template <class R> WEFT_DEVICE R real(Complex<R> a) { return a.re; }
template <class R> WEFT_DEVICE R imag(Complex<R> a) { return a.im; }
template <class R> WEFT_DEVICE Complex<R> conj(Complex<R> a) { return {a.re, -a.im}; }

template <class R>
WEFT_DEVICE Complex<R> exp(Complex<R> a) {
  const R size = ::exp(a.re);
  return {size * ::cos(a.im), a.im == 0 ? a.im : size * ::sin(a.im)};
}
template <class R>
WEFT_DEVICE Complex<R> log(Complex<R> a) {
  return {::log(hypot(a.re, a.im)), atan2(a.im, a.re)};
}
template <class R>
WEFT_DEVICE Complex<R> sin(Complex<R> a) {
  return {::sin(a.re) * cosh(a.im), ::cos(a.re) * sinh(a.im)};
}
template <class R>
WEFT_DEVICE Complex<R> cos(Complex<R> a) {
  return {::cos(a.re) * cosh(a.im), -::sin(a.re) * sinh(a.im)};
}
template <class R>
WEFT_DEVICE Complex<R> sqrt(Complex<R> a) {
  if (a == R(0)) return {0, a.im};
  const R large = ::sqrt(hypot(a.re, a.im) / 2 + fabs(a.re) / 2), small = fabs(a.im) / (2 * large);
  return {a.re < 0 ? small : large, copysign(a.re < 0 ? large : small, a.im)};
}
template <class R>
WEFT_DEVICE Complex<R> tanh(Complex<R> a) {
  // Past this, the real part is ±1 in any precision, and the squares below could overflow.
  if (fabs(a.re) > 20) return {copysign(R(1), a.re), 2 * ::sin(2 * a.im) * ::exp(-2 * fabs(a.re))};
  const R s = sinh(a.re), c = ::cos(a.im), scale = s * s + c * c;
  return {s * cosh(a.re) / scale, ::sin(a.im) * c / scale};
}

}  // namespace complex_numbers

using c32 = complex_numbers::Complex<f32>;
using c64 = complex_numbers::Complex<f64>;
template <class T> constexpr bool is_complex = is_same<T, c32> || is_same<T, c64>;

}  // namespace weft_kernels
