#include <weft/core/error.hpp>
#include "kernels/cpu/isa_parts.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace weft::detail::cpu {
namespace {

constexpr std::size_t row_named(std::string_view name) { return find_op(&OpFacts::name, name); }

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    return {0, 1, 2, 31, 32, 64, static_cast<T>(-1), Limits::min(), Limits::max()};
  } else {
    std::vector<T> values{0,
                          0.5,
                          1,
                          1.5,
                          2,
                          2.5,
                          3,
                          0x1p23 + 1,
                          0x1p31,
                          0x1p32,
                          0x1p52 + 1,
                          0x1p63,
                          0x1p64,
                          Limits::denorm_min(),
                          Limits::min(),
                          Limits::max(),
                          Limits::infinity(),
                          Limits::quiet_NaN()};
    for (std::size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
    return values;
  }
}

/// Special values, raw bit patterns, and values of moderate size at several scales.
template <class T>
std::vector<T> random_values(std::size_t count, std::mt19937_64& random) {
  const std::vector<T> specials = special_values<T>();
  std::vector<T> values(count);
  for (T& value : values) {
    const std::uint64_t pattern = random(), kind = random() % 8;
    std::memcpy(&value, &pattern, sizeof(T));
    constexpr double scales[] = {1, 4, 20, 160, 1100, 2e6};
    if (kind < 6)
      value = convert<T>(std::uniform_real_distribution(-1.0, 1.0)(random) * scales[kind]);
    if (kind == 6) value = specials[random() % specials.size()];
  }
  return values;
}

template <class T>
bool same(T x, T y) {
  return (x == y && std::signbit(x) == std::signbit(y)) || (x != x && y != y);
}

/// Zeros, infinities and NaN must match; a finite result may be 4 ulp away.
template <class T>
bool within_bound(T actual, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (exact == 0 || !std::isfinite(rounded)) return same(actual, rounded);
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::abs(actual - exact) <= std::ldexp(4.0L, exponent + 1 - Limits::digits);
}

using Exact = long double (*)(long double, long double);

/// Null for the rows that must match the scalar rule bit for bit.
Exact exact_rule(std::size_t row) {
  static constexpr auto rules = map_table([]<class Row>(Row /*row*/) -> Exact {
    constexpr std::size_t index = row_index<Row>;
    if constexpr (std::is_same_v<Row, ops::Pow>) {
      // glibc's powl takes -2^63 for an odd power of -inf.
      return [](long double x, long double y) -> long double {
        return Row::scalar(static_cast<double>(x), static_cast<double>(y));
      };
    } else if constexpr (std::is_same_v<Row, ops::Atan2>) {
      return [](long double y, long double x) { return Row::scalar(y, x); };
    } else if constexpr (index >= row_index<ops::Exp> && index <= row_index<ops::Erf> &&
                         !std::is_same_v<Row, ops::Sqrt>) {
      return [](long double x, long double /*unused*/) -> long double { return Row::scalar(x); };
    } else {
      return nullptr;
    }
  });
  return rules[row];
}

TEST_CASE_TEMPLATE("every row matches its scalar rule, exactly or to 4 ulp", T, float, double,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  std::mt19937_64 random(1);
  constexpr std::size_t count = 20000;
  auto a = random_values<T>(count, random), b = random_values<T>(count, random);
  const auto c = random_values<T>(count, random), specials = special_values<T>();
  for (std::size_t i = 0; i < specials.size() * specials.size(); ++i) {
    a[i] = specials[i / specials.size()];
    b[i] = specials[i % specials.size()];
  }
  const void* const operands[] = {a.data(), b.data(), c.data()};
  std::vector<T> actual(count), expected(count);
  for (std::size_t row = 0; row < op_count; ++row) {
    const bool defined = (op_facts[row].domain & domain_of(type_of<T>)) != 0;
    const Exact exact = std::is_integral_v<T> ? nullptr : exact_rule(row);
    if (defined) find_plain_op(row, type_of<T>)(operands, expected.data(), count);
    for (const InstructionSet* set : instruction_sets()) {
      INFO(op_facts[row].name, " on ", set->name);
      REQUIRE((set->op(row, type_of<T>) != nullptr) == defined);
      if (!defined) continue;
      set->op(row, type_of<T>)(operands, actual.data(), count);
      for (std::size_t i = 0; i < count; ++i) {
        if (exact ? within_bound(actual[i], exact(a[i], b[i])) : same(actual[i], expected[i]))
          continue;
        FAIL_CHECK(a[i], ", ", b[i], ", ", c[i], " gives ", actual[i], " for ", expected[i]);
        break;
      }
    }
  }
}

TEST_CASE_TEMPLATE("a result is the same in place and in any tail, and nothing past it is written",
                   T, float, double, std::int32_t, std::uint64_t) {
  std::mt19937_64 random(2);
  constexpr std::int64_t total = 160, sentinel = 77;
  const auto a = random_values<T>(total, random), b = random_values<T>(total, random);
  for (const InstructionSet* set : instruction_sets()) {
    for (std::size_t row = 0; row < op_count; ++row) {
      const TileFunction function = set->op(row, type_of<T>);
      if (function == nullptr) continue;
      std::vector<T> whole(total);
      const void* const all[] = {a.data(), b.data(), b.data()};
      function(all, whole.data(), total);
      for (std::int64_t count = 1; count <= total / 2; ++count) {
        const std::int64_t start = total - count;
        std::vector<T> part(a.begin() + start, a.end());
        part.push_back(sentinel);
        const void* const operands[] = {part.data(), b.data() + start, b.data() + start};
        function(operands, part.data(), count);
        INFO(op_facts[row].name, " on ", set->name, ", ", count, " elements");
        REQUIRE((part.back() == sentinel &&
                 std::equal(whole.begin() + start, whole.end(), part.begin(), same<T>)));
      }
    }
  }
}

TEST_CASE("a power of doubles errs by less than 1 ulp, and is exact where a double holds it") {
  std::mt19937_64 random(3);
  std::uniform_real_distribution<double> any(-1, 1);
  std::vector<double> bases, exponents;
  for (int i = 0; i < 20000; ++i) {
    bases.push_back(std::exp(any(random) * (i % 2 == 0 ? 0.7 : 700)));
    exponents.push_back(any(random) * 705 / std::log(bases.back()));
  }
  const std::size_t inexact = bases.size();
  for (int base = 2; base < 1000; ++base) {
    for (int n = 1; std::pow(base, n) < 0x1p53; ++n) {
      bases.insert(bases.end(), {-1.0 * base, std::pow(base, 2), base / 64.0});
      exponents.insert(exponents.end(), {1.0 * n, n / 2.0, 1.0 * n});
    }
  }
  const void* const operands[] = {bases.data(), exponents.data()};
  std::vector<double> actual(bases.size());
  for (const InstructionSet* set : instruction_sets()) {
    set->op(row_index<ops::Pow>, Type::f64)(operands, actual.data(), std::ssize(actual));
    long double worst = 0, worst_of_exact = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const long double exact = std::pow(static_cast<long double>(bases[i]), exponents[i]);
      long double& error = i < inexact ? worst : worst_of_exact;
      error =
          std::max(error, std::abs(actual[i] - exact) / std::ldexp(1.0L, std::ilogb(exact) - 52));
    }
    INFO(set->name);
    CHECK(worst < 1);
    CHECK(worst_of_exact < 0.01);
  }
}

TEST_CASE_TEMPLATE("sin and cos keep their digits next to multiples of a right angle", T, float,
                   double) {
  std::vector<T> angles, actual;
  for (int n = 1; n < 700000; n += 1 + n / 2000) angles.push_back(n * std::acos(0.0L));
  actual.resize(angles.size());
  const void* const operand = angles.data();
  for (const InstructionSet* set : instruction_sets()) {
    for (const std::size_t row : {row_named("sin"), row_named("cos")}) {
      set->op(row, type_of<T>)(&operand, actual.data(), std::ssize(angles));
      CHECK(std::ranges::equal(actual, angles,
                               [&](T y, T x) { return within_bound(y, exact_rule(row)(x, 0)); }));
    }
  }
}

TEST_CASE("Threefry over a tile matches the scalar generator") {
  std::mt19937 random(3);
  std::vector<uint4x32> keys(37), counters(37), results(38, uint4x32(7));
  for (auto* tile : {&keys, &counters}) {
    for (uint4x32& value : *tile) std::ranges::generate(value.words, std::ref(random));
  }
  const void* const operands[] = {keys.data(), counters.data()};
  for (const InstructionSet* set : instruction_sets()) {
    set->op(row_index<ops::ThreefryCrypto>, Type::u4x32)(operands, results.data(), 37);
    for (std::size_t i = 0; i < 37; ++i)
      CHECK(results[i] == ops::threefry<20>(keys[i], counters[i]));
    set->op(row_index<ops::ThreefryLight>, Type::u4x32)(operands, results.data(), 37);
    for (std::size_t i = 0; i < 37; ++i)
      CHECK(results[i] == ops::threefry<13>(keys[i], counters[i]));
    CHECK(results[37] == uint4x32(7));
  }
}

TEST_CASE_TEMPLATE("a tile converts as its elements do, to every compute type", T, float, double,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  std::mt19937_64 random(4);
  const std::vector<T> from = random_values<T>(1003, random);
  const void* const operand = from.data();
  for (const InstructionSet* set : instruction_sets()) {
    for (const Type to : {Type::i32, Type::u32, Type::i64, Type::u64, Type::f32, Type::f64,
                          Type::c32, Type::c64, Type::u4x32}) {
      std::vector<std::byte> actual((from.size() + 1) * size_of(to), std::byte{7}),
          expected = actual;
      set->convert(type_of<T>, to, false)(&operand, actual.data(), std::ssize(from));
      for (std::size_t i = 0; i < from.size(); ++i) {
        std::memcpy(&expected[i * size_of(to)],
                    convert_cell(type_of<T>, to, Cell::of(from[i])).bytes, size_of(to));
      }
      CHECK_MESSAGE(actual == expected, set->name, " to ", facts(to).name);
    }
  }
}

TEST_CASE("WEFT_ISA picks a set by name, and a wrong name lists the choices") {
  CHECK(&instruction_set_named("") == instruction_sets().front());
  for (const InstructionSet* set : instruction_sets())
    CHECK(&instruction_set_named(set->name) == set);
  CHECK_THROWS_WITH_AS(instruction_set_named("sse9"), doctest::Contains("baseline"), Error);
}

}  // namespace
}  // namespace weft::detail::cpu
