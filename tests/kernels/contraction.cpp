#include "kernels/cpu/contraction/contraction.hpp"
#include <weft/core/error.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "support/checks.hpp"

namespace weft::detail::cpu {
namespace {

using Axes = std::vector<ContractionAxis>;
using Extents = std::vector<std::int64_t>;
using Operand = std::int64_t ContractionAxis::*;
constexpr Operand in_a = &ContractionAxis::a, in_b = &ContractionAxis::b,
                  in_c = &ContractionAxis::c;

Extents offsets(const Axes& axes, Operand operand) {
  Extents all{0};
  for (const ContractionAxis& axis : axes) {
    Extents longer;
    for (const std::int64_t outer : all) {
      for (std::int64_t i = 0; i < axis.extent; ++i) longer.push_back(outer + i * axis.*operand);
    }
    all = longer;
  }
  return all;
}

/// Exactly as long as the strides need, so that a sanitizer sees any stray access.
template <class T>
struct Buffer {
  Buffer(const ContractionProblem& p, Operand operand, const Axes& first, const Axes& second,
         std::mt19937& random)
      : batch(offsets(p.batch, operand)),
        rows(offsets(first, operand)),
        columns(offsets(second, operand)) {
    std::int64_t last = 0;
    for (const Extents* group : {&batch, &rows, &columns}) {
      origin -= std::ranges::min(*group);
      last += std::ranges::max(*group);
    }
    values.resize(origin + last + 1);
    for (T& value : values) value = std::uniform_real_distribution<T>(-1, 1)(random);
  }
  T* base() { return values.data() + origin; }
  T& at(std::int64_t i, std::int64_t row, std::int64_t column) {
    return base()[batch[i] + rows[row] + columns[column]];
  }

  Extents batch, rows, columns;
  std::int64_t origin = 0;
  std::vector<T> values;
};

/// The epilogue negates, so that a missed, early or repeated call changes the result.
template <class T>
std::string run(const ContractionProblem& problem, const InstructionSet& set, int threads,
                const ContractionCounts& counts, Buffer<T>& a, Buffer<T>& b, Buffer<T>& c) {
  const auto contraction = Contraction::plan(problem, set, threads);
  struct alignas(64) Line {
    std::uint64_t words[8] = {~0UL, ~0UL, ~0UL, ~0UL, ~0UL, ~0UL, ~0UL, ~0UL};
  };
  const std::size_t lines = (contraction->workspace_bytes() + 63) / 64;
  std::vector<Line> scratch(lines * threads);
  const auto negate = [](const void* context, int /*thread*/, const FinishedBlock& block) {
    auto& result = **static_cast<Buffer<T>* const*>(context);
    for (std::int64_t i = block.m_begin; i < block.m_end; ++i) {
      for (std::int64_t j = block.n_begin; j < block.n_end; ++j) result.at(block.batch, i, j) *= -1;
    }
  };
  Buffer<T>* const context = &c;
  contraction->run(a.base(), b.base(), c.base(), counts,
                   {reinterpret_cast<std::byte*>(scratch.data()), lines * 64}, {negate, &context});
  return contraction->describe();
}

struct Options {
  bool partial = false, specials = false;
};

/// Returns the methods that were used, as one text.
template <class T>
std::string check(ContractionProblem problem, std::mt19937& random, Options options = {}) {
  problem.type = type_of<T>;
  Buffer<T> a(problem, in_a, problem.m, problem.k, random),
      b(problem, in_b, problem.k, problem.n, random);
  const Buffer<T> before(problem, in_c, problem.m, problem.n, random);
  constexpr T infinity = std::numeric_limits<T>::infinity();
  for (const T special : {infinity, -infinity, std::numeric_limits<T>::quiet_NaN()}) {
    for (Buffer<T>* operand : {&a, &b}) {
      if (!options.specials || random() % 3 != 0) continue;
      operand->values[random() % operand->values.size()] = special;
    }
  }
  const auto count = [&](const Extents& all) -> std::int64_t {
    return options.partial ? 1 + random() % all.size() : all.size();
  };
  const ContractionCounts counts{count(a.batch), count(a.rows), count(b.columns), count(a.columns)};

  Buffer<T> expected = before;
  const bool sums = problem.semiring == Semiring::plus_times;
  const double sign = problem.semiring == Semiring::min_plus ? -1 : 1;
  for (std::int64_t i = 0; i < counts.batch * counts.m * counts.n; ++i) {
    const std::int64_t z = i / counts.n / counts.m, m = i / counts.n % counts.m, n = i % counts.n;
    double total = problem.accumulates ? expected.at(z, m, n) : sums ? 0 : -sign * infinity;
    for (std::int64_t k = 0; k < counts.k; ++k) {
      const T x = a.at(z, m, k), y = b.at(z, k, n), term = x + y;
      if (sums) total += static_cast<double>(x) * y;
      if (!sums && (std::isnan(term) || sign * term > sign * total)) total = term;
    }
    expected.at(z, m, n) = -total;
  }

  // Terms are below 1. Repeated ones, from zero strides, round the same way every time.
  const double tolerance = sums ? std::numeric_limits<T>::epsilon() * (counts.k + 8) : 0;
  std::string methods;
  for (const InstructionSet* set : instruction_sets()) {
    Buffer<T> alone = before, shared = before;
    run(problem, *set, 1, counts, a, b, alone);
    const int threads = 2 + static_cast<int>(random() % (random() % 8 == 0 ? 63 : 2));
    const std::string method = run(problem, *set, threads, counts, a, b, shared);
    INFO(set->name, ": ", method, " for ", counts.batch, " of ", counts.m, "x", counts.n, "x",
         counts.k);
    const auto close = [&](T x, T y) {
      return x == y || (std::isnan(x) && std::isnan(y)) ||
             (std::isfinite(y) && std::abs(x - y) <= tolerance * (1 + std::abs(y)));
    };
    REQUIRE(std::ranges::equal(alone.values, expected.values, close));
    REQUIRE(std::ranges::equal(alone.values, shared.values, [](T x, T y) {
      return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
    }));
    methods += method + "\n";
  }
  return methods;
}

/// Lays each operand's axes out in a random order. `wild` adds gaps, reversals and broadcasts.
ContractionProblem random_layout(const Extents& batch, const Extents& m, const Extents& n,
                                 const Extents& k, bool wild, std::mt19937& random) {
  const auto group = [](const Extents& extents) {
    Axes axes;
    for (const std::int64_t extent : extents) axes.push_back({extent, 0, 0, 0});
    return axes;
  };
  ContractionProblem p{.batch = group(batch), .m = group(m), .n = group(n), .k = group(k)};
  p.accumulates = random() % 2 == 0;
  const auto lay_out = [&](Operand operand, Axes& first, Axes& second) {
    std::vector<ContractionAxis*> order;
    for (Axes* axes : {&first, &second, &p.batch}) {
      for (ContractionAxis& axis : *axes) order.push_back(&axis);
    }
    std::shuffle(order.begin(), order.end() - (wild ? 0 : p.batch.size()), random);
    std::int64_t stride = 1;
    for (ContractionAxis* axis : order) {
      const auto twist = wild ? random() % 12 : 3;
      if (twist == 0 && operand != in_c) continue;
      stride += twist == 1 ? 1 : 0;
      axis->*operand = twist == 2 ? -stride : stride;
      stride *= axis->extent;
    }
  };
  lay_out(in_a, p.m, p.k);
  lay_out(in_b, p.k, p.n);
  lay_out(in_c, p.m, p.n);
  return p;
}

ContractionProblem row_major(std::int64_t m, std::int64_t n, std::int64_t k) {
  return {.batch = {}, .m = {{m, k, 0, n}}, .n = {{n, 0, 1, 1}}, .k = {{k, 1, n, 0}}};
}

TEST_CASE_TEMPLATE("a product is right at every tile height and every tail of n or k", T, float,
                   double) {
  std::mt19937 random(1);
  for (std::int64_t m = 1; m <= 13; ++m) {
    for (std::int64_t size = 1; size <= 66; ++size) {
      ContractionProblem problem = row_major(m, size, 3);
      problem.semiring = static_cast<Semiring>(random() % 3);
      problem.accumulates = random() % 2 == 0;
      check<T>(problem, random);
      problem.n = {{1 + m % 5, 0, size, 1}};
      problem.m = {{m, size, 0, 5}};
      problem.k = {{size, 1, 1, 0}};
      check<T>(problem, random);
    }
  }
}

TEST_CASE_TEMPLATE("any axes, strides, counts and semiring match the naive loops", T, float,
                   double) {
  std::mt19937 random(2);
  const auto extents = [&](unsigned most_axes, unsigned largest) {
    Extents all(random() % (most_axes + 1));
    for (std::int64_t& extent : all)
      extent = 1 + random() % (all.size() == 1 ? 4 * largest : largest);
    return all;
  };
  for (int trial = 0; trial < 600 * checks::effort(); ++trial) {
    CAPTURE(trial);
    const Extents batch = extents(2, 2), m = extents(2, 12), n = extents(2, 20), k = extents(2, 20);
    ContractionProblem problem = random_layout(batch, m, n, k, trial % 2 == 0, random);
    problem.semiring = static_cast<Semiring>(trial % 3);
    check<T>(problem, random, {.partial = trial % 5 == 0, .specials = trial % 4 < 2});
  }
}

TEST_CASE_TEMPLATE("problems of many blocks, slices and threads match the naive loops", T, float,
                   double) {
  std::mt19937 random(3);
  const Extents shapes[][4] = {{{}, {61}, {37}, {701}},     {{}, {14}, {530}, {300}},
                               {{}, {1}, {1100}, {301}},    {{}, {4200}, {3}, {21}},
                               {{}, {70, 61}, {2}, {3, 9}}, {{}, {5}, {9}, {9001}},
                               {{3}, {2}, {19}, {67, 65}},  {{}, {1}, {1}, {70001}},
                               {{}, {30}, {4301}, {1}},     {{19}, {33}, {17}, {40}}};
  std::string methods;
  for (const auto& [batch, m, n, k] : shapes) {
    for (int trial = 0; trial < 12; ++trial) {
      ContractionProblem problem = random_layout(batch, m, n, k, trial > 8, random);
      problem.semiring = static_cast<Semiring>(trial % 4 % 3);
      methods += check<T>(problem, random, {.partial = trial % 5 == 4, .specials = trial % 3 == 2});
    }
  }
  for (const std::string path :
       {"tiles", "dots", "swapped", "packs a", "packs b", "buffers c", "slices", "3 threads"}) {
    CHECK_MESSAGE(methods.find(path) != std::string::npos, path);
  }
}

TEST_CASE("many threads pack each panel once between them, and get the bits of one") {
  std::mt19937 random(7);
  for (const bool partial : {false, true}) {
    // b is slow to pack, since none of its steps is 1.
    ContractionProblem problem = row_major(1200, 330, 700);
    problem.n[0].b = 2;
    problem.k[0].b = 660;
    problem.accumulates = partial;
    Buffer<float> a(problem, in_a, problem.m, problem.k, random),
        b(problem, in_b, problem.k, problem.n, random);
    const Buffer<float> before(problem, in_c, problem.m, problem.n, random);
    const ContractionCounts counts{1, partial ? 701 : 1200, partial ? 257 : 330,
                                   partial ? 683 : 700};
    for (const InstructionSet* set : instruction_sets()) {
      Buffer<float> alone = before, shared = before;
      run(problem, *set, 1, counts, a, b, alone);
      const std::string method = run(problem, *set, 8, counts, a, b, shared);
      CHECK_MESSAGE(method.find("shares panels") != std::string::npos, method);
      CHECK(alone.values == shared.values);
    }
  }
}

TEST_CASE("a convolution's overlapping windows are read in place") {
  std::mt19937 random(4);
  constexpr std::int64_t side = 11, in = 12, out = 35, fit = side - 2;
  const ContractionProblem problem{
      .batch = {},
      .m = {{2, side * side * in, 0, fit * fit * out},
            {fit, side * in, 0, fit * out},
            {fit, in, 0, out}},
      .n = {{out, 0, 1, 1}},
      .k = {{3, side * in, 3 * in * out, 0}, {3, in, in * out, 0}, {in, 1, out, 0}}};
  CHECK(check<float>(problem, random).find("packs a") == std::string::npos);
}

TEST_CASE("a sum of four million floats keeps five digits") {
  constexpr std::int64_t k = 1 << 22;
  for (const InstructionSet* set : instruction_sets()) {
    for (const std::int64_t step : {0, 1}) {
      const ContractionProblem problem{.batch = {}, .m = {}, .n = {}, .k = {{k, step, step, 0}}};
      std::mt19937 random(5);
      Buffer<float> a({}, in_a, {}, {}, random), c = a;
      a.values.assign(k, 0.3F);
      run(problem, *set, 2, {1, 1, 1, k}, a, a, c);
      CHECK(-c.values[0] == doctest::Approx(0.09 * k).epsilon(1e-5));
    }
  }
}

TEST_CASE("a contraction copes with fewer threads than it planned for") {
  std::mt19937 random(6);
  // Inside an OpenMP region, a job gets no workers.
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    check<float>(row_major(7, 20, 9000), random);
    check<float>(row_major(90, 100, 110), random);
  }
}

TEST_CASE("a contraction of random bits is refused") {
  ContractionProblem problem = row_major(2, 2, 2);
  problem.type = Type::u4x32;
  CHECK_THROWS_WITH_AS(Contraction::plan(problem, instruction_set(), 1),
                       "no contraction kernel sums in uint4x32", Error);
}

}  // namespace
}  // namespace weft::detail::cpu
