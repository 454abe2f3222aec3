// Minimax polynomials for the vector maths, the constant term first. Each was fitted at 80 digits
// by Lawson's reweighted least squares, for the relative error of the function that uses it.
#pragma once

namespace weft::detail::cpu {

template <class T>
struct Coefficients;

template <>
struct Coefficients<float> {
  /// (exp(r) - 1 - r) / r² for |r| ≤ ln(2) / 2.
  static constexpr float expm1[] = {0.49999997F, 0.16666543F, 0.041667204F, 0.008366588F,
                                    0.0013882377F};
  /// (2 atanh(s) / s - 2) / s², in s², for |s| ≤ 3 - 2√2.
  static constexpr float log[] = {0.66666776F, 0.39977515F, 0.29872495F};
  /// (sin(r) / r - 1) / r², in r², for |r| ≤ π / 2.
  static constexpr float sin[] = {-0.1666666F, 0.008333065F, -0.00019809465F, 2.6054627e-06F};
  /// erf(x) / x - 1, in x², for |x| ≤ 1.
  static constexpr float erf_near[] = {0.12837917F,  -0.37612626F,   0.112835854F,  -0.02685381F,
                                       0.005188321F, -0.0008010138F, 7.8536774e-05F};
  /// log(erfc(x)), in x - 1, from 1 to `erf_saturation`.
  static constexpr float erf_far[] = {-1.8496056F,   -2.6389585F,  -0.84322685F,
                                      -0.041026365F, 0.009026587F, -0.0011506608F};
  static constexpr float erf_saturation = 4;
};

template <>
struct Coefficients<double> {
  static constexpr double expm1[] = {
      0.5000000000000006,    0.166666666666666,      0.04166666666657479,    0.008333333333383057,
      0.0013888888932114959, 0.00019841269733743391, 2.4801504668739004e-05, 2.75573938206135e-06,
      2.762626569399947e-07, 2.5058287510956668e-08};
  static constexpr double log[] = {0.6666666666666735,  0.3999999999941271,  0.285714287428433,
                                   0.22222198524233205, 0.18183566989499844, 0.15313979319874835,
                                   0.14796693256123358};
  static constexpr double sin[] = {-0.16666666666666666,   0.008333333333333193,
                                   -0.0001984126984120844, 2.7557319211001292e-06,
                                   -2.505210686011119e-08, 1.6058939055851287e-10,
                                   -7.642974262196499e-13, 2.7209903769726863e-15};
  static constexpr double erf_near[] = {
      0.12837916709551256,     -0.3761263890318352,     0.11283791670944181,
      -0.026866170643110896,   0.00522397760611398,     -0.0008548325929107281,
      0.00012055293570935503,  -1.4924712191591584e-05, 1.6447130256965768e-06,
      -1.6206304036057123e-07, 1.3710939725610855e-08,  -7.779394969362252e-10};
  static constexpr double erf_far[] = {
      -1.8496055099332485,    -2.6389675142347255,    -0.8431072563621698,
      -0.04156109796701652,   0.010033824553655639,   -0.0019778972383568774,
      0.00023730018764698903, 2.6341315637285678e-05, -2.7286462104925122e-05,
      9.793626862968146e-06,  -2.256309952228821e-06, 2.973732656123372e-07,
      7.809099052661753e-09,  -1.382798966393722e-08, 3.19790153216187e-09,
      -3.625371436067972e-10, 1.739918922670246e-11};
  static constexpr double erf_saturation = 6;
};

}  // namespace weft::detail::cpu
