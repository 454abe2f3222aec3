// Static arrays: what the compiler works out, and agreement with Array on random data.
#include <cmath>
#include <complex>
#include <random>
#include <sstream>

#include "support/checks.hpp"

// The operators are found without `using namespace weft`.
static_assert((weft::StaticArray<int, "2">{4, 6} / 2 + 1)(1) == 4);

namespace {

using namespace weft;

namespace at_compile_time {

constexpr StaticArray<int, "2,2"> a{1, 2, 3, 4};
constexpr StaticArray square = einsum<"ij,jk->ik">(a, a);
static_assert(square(1, 1) == 22 && square.at({0, 1}) == 10);
static_assert(std::is_same_v<decltype(square), decltype(a)>);
static_assert(std::is_trivially_copyable_v<StaticArray<f16, "3,3">>);
static_assert(sizeof(StaticArray<double, "3,3">) == 72 && sizeof(StaticArray<f16, "2|3">) == 12);
static_assert(sum(a * a - 1) == 26 && argmax(a).item() == 3 && mean(a).item() == 2.5F);
static_assert(where(a - 1, 12 / (a - 1), -1)(0, 0) == -1);
static_assert(pow(a, 0)(1, 1) == 1 && pow(2, a - 1)(0, 0) == 1 &&
              StaticArray<int, "()">(3).at({}) == 3);
static_assert(einsum<"ij,jk->ik">(cast<double>(a), cast<double>(a))(1, 0) == 15);
static_assert([] {
  StaticArray copy = a;
  copy += a;
  copy(0, 1) = 9;
  return copy(1, 1) == 8 && copy(0, 1) == 9 && a(0, 1) == 2;
}());

}  // namespace at_compile_time

template <Layout L, class T = double>
StaticArray<T, L> drawn(unsigned seed) {
  std::mt19937 random(seed);
  StaticArray<T, L> values;
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const int whole = static_cast<int>(random() % 201) - 100;
    values.data()[i] = static_cast<T>(std::is_integral_v<T> ? whole : whole / 47.0);
  }
  return values;
}

template <class X>
Array<typename X::value_type> as_array(const X& x) {
  return x;
}

template <class T>
bool is_close(const Array<T>& got, const Array<T>& expected) {
  return checks::distance(cast<double>(got), cast<double>(expected)) <=
         (sizeof(T) == 8 ? 1e-13 : 1e-5);
}

/// Whether a formula gives the same type, shape and values on static arrays as on arrays.
template <class Formula, class... Xs>
bool agrees(Formula formula, const Xs&... operands) {
  const std::int64_t before = checks::allocation_count();
  const auto got = formula(operands...);
  static_assert(detail::InPlace<decltype(got)>);
  return checks::allocation_count() == before &&
         is_close(as_array(got), as_array(formula(as_array(operands)...)));
}

}  // namespace

#define CHECK_AGREES(formula, ...) \
  CHECK(agrees([](const auto&... x) { return formula; }, __VA_ARGS__))

TEST_CASE("pointwise ops on static arrays broadcast and promote as on arrays") {
  const auto m = drawn<"2,7">(1), n = drawn<"2,7">(2);
  CHECK(agrees([](auto a, auto b) { return where(a < b, exp(a) * b, 2 - a / 3); }, m, n));
  CHECK_AGREES(maximum(x...), m, drawn<"7", float>(3));
  CHECK_AGREES((x - ...), drawn<"3|2,1">(4), m);
  CHECK_AGREES(sqrt(abs(x...)), drawn<"2,7", int>(5));
  CHECK_AGREES(cast<std::int8_t>(100 * x...), m);
  const StaticArray<std::complex<double>, "7"> z = drawn<"7">(6) * std::complex(3.0, 4.0);
  CHECK_AGREES(abs(x...), z);
}

TEST_CASE("a narrow static value is rounded only where it is bound") {
  CHECK(agrees([](auto a) { return a * a / 100; }, drawn<"7", std::int8_t>(1)));
  CHECK(agrees([](auto a) { return (a + 1000) - 1000; }, drawn<"7", f16>(2)));
  CHECK(sum(StaticArray<f16, "7">{0.1, 0, 0, 0, 0, 0, 0.1} == 0.1).item() == 2);
  const StaticArray<std::int8_t, "7"> bytes{100, 100, 0, 0, 0, 0, 0};
  CHECK_ERROR("doesn't fit i8", bytes + 300);
  CHECK_ERROR("doesn't fit i8", StaticArray<std::int8_t, "2">(300, 1));
  CHECK_ERROR("doesn't fit f16", StaticArray<f16, "2">(1, 1e6));
  CHECK_ERROR("doesn't fit i8", StaticArray<std::int8_t, "()">(sum(bytes)));
  CHECK(StaticArray<int, "()">(sum(bytes)).item() == 200);
}

TEST_CASE("a static integer by 0 throws unless a where discards it") {
  StaticArray<int, "7"> counts{2, 0, 4, 1, 1, 1, 1};
  CHECK(agrees([](auto a) { return where(a != 0, 100 / a + 1, -1); }, counts));
  CHECK_ERROR("divided by 0", (100 / counts + 1).to_vector());
  CHECK_ERROR("divided by 0", counts /= counts);
  CHECK_ERROR("divided by 0", pow(counts, -1).to_vector());
  CHECK(counts(0) == 2);
}

TEST_CASE("every spec function agrees on static arrays") {
  const auto m = drawn<"2,7">(1);
  const auto n = drawn<"7,3">(2);
  const auto v = drawn<"7">(3);
  CHECK_AGREES(einsum<"ij,jk->ik">(x...), m, n);
  CHECK_AGREES(tropical<"ij,jk->ik">(x...), m, n);
  CHECK_AGREES(outer_sum<"ij,jk->ik">(x...), m, n);
  CHECK_AGREES((contract<"ij,jk->ik", "||", "<">(x...)), m, n);
  CHECK_AGREES(einsum<"ijkl,kl->ij">(x...), drawn<"3,3,3,3", float>(4), drawn<"3,3", float>(5));
  CHECK_AGREES(einsum<"ij,j">(x...), drawn<"23,37">(6), drawn<"37">(7));
  CHECK_AGREES(einsum<"..v..|ij;j;k=>k|..v..ii">(x...), drawn<"3|2,7">(8), v, v);
  CHECK_AGREES(einsum<"2*o=+k;k=>o">(x...), v, drawn<"3">(9));
  CHECK_AGREES(einmax<"2*o<+k=>o">(x..., dim<"k", 3>()), v);
  CHECK_AGREES(concat<"i,a;i,b=>i,b^a">(x...), m, drawn<"2,3">(10));
  CHECK_AGREES(rearrange<"h w -> (w h)">(x...), m);
  CHECK_AGREES(repeat<"h w -> (h 2) w">(x...), m);
  CHECK_AGREES((reduce<"h w -> w", "mean">(x...)), m);
  CHECK_AGREES(compose(transpose(x)...), drawn<"2->3">(11), drawn<"2|3->4">(12));
}

TEST_CASE("the reductions of a static array agree") {
  auto m = drawn<"2,7">(1);
  CHECK(agrees([](auto a) { return sum(a) + prod(a) + mean(a) + logsumexp(a); }, m));
  CHECK(agrees([](auto a) { return variance(a) + norm(a); }, m));
  CHECK(agrees([](auto a) { return amax(a) / amin(a) + 100 * argmax(a) + argmin(a); }, m));
  CHECK_AGREES(sum(x...), drawn<"2,7", int>(2));
  m(1, 2) = NAN;
  CHECK(argmin(m).item() == 9);
  CHECK(std::isnan(amax(m).item()));
}

TEST_CASE("compound assignments to a static array agree") {
  const auto update = [](auto a, auto b) {
    a += b, a *= a, a -= 3, a /= b + 5;
    return a;
  };
  CHECK(agrees(update, drawn<"2,7">(1), drawn<"7", float>(2)));
}

TEST_CASE("a static array prints, is viewed and mixes as an array") {
  auto m = drawn<"2,7">(1);
  const Array<double> copied = m, shared = view_of(m);
  std::ostringstream stream;
  stream << m;
  CHECK(stream.str() == to_string(copied));
  CHECK(fmt::format("{:.2}", m) == fmt::format("{:.2}", copied));
  CHECK_ERROR("index 7 is outside axis 1", m(0, 7));

  shared += 1;
  CHECK(m(1, 2) == copied(1, 2) + 1);
  CHECK_ERROR("", view_of(std::as_const(m)) += 1);
  m -= copied;
  CHECK(is_close<double>(m * copied, copied));
  CHECK(is_close<double>(StaticArray<double, "2,7">(2 * copied), copied + copied));
  CHECK_ERROR("2,7", StaticArray<double, "7">(copied));

  const Tensor<double> w = param("w", copied);
  run(backprop(einsum<"ij;ij=>">(w, m + 1)));
  CHECK(is_close<double>(w.grad(), m + 1));
}
