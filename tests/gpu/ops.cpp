// Every row of the op table at every type, and every conversion, on ordinary and awkward values.
#include "dsl/ir/builder.hpp"
#include "dsl/run/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "batch.hpp"

namespace on_gpu {
namespace {

using detail::Cell;
using detail::Stored;
using detail::Type;

constexpr double huge = std::numeric_limits<double>::infinity();
// With ties and the edges of the narrow floats' ranges.
const std::vector<double> awkward{0,   -0.0, 1,     -1,    2,     0.5,    -2.5,    3.5,
                                  0.3, -0.7, 7,     -8,    31,    65,     127.6,   300,
                                  464, 480,  57344, 65520, 2049,  0.0029, 1.1e-05, 6.1e-08,
                                  3e9, -3e9, 2e19,  huge,  -huge, NAN,    19};
const std::vector<double> ordinary{0, 1, -1, 2, 0.5, -2.5, 3.5, 0.3, -0.7};

struct Result {
  std::string name;
  Stored stored;
  /// Of the vendors' functions, `pow` is the least exact, at 4 ulp. Complex ones chain several.
  double ulps;
};

/// One program with a statement for each result.
class Everything {
 public:
  Everything() {
    for (std::size_t type = 0; type < detail::type_count; ++type) {
      const auto from = static_cast<Type>(type);
      if (from == compute_type(from)) add_ops(from);
      add_conversions(from);
    }
    add_wide_indices();
  }

  detail::Builder builder;
  std::vector<Result> results;

 private:
  /// Along axis `along` of a square.
  detail::Value operand(Type type, const std::vector<double>& values, int along) {
    Stored stored = Stored::allocate(type, Shape{std::ssize(values)}, {0.25F, 3});
    stored.storage->fill_with_zeros();
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const double other = values[(i * 4 + along) % values.size()];
      detail::Number number = std::complex<double>(values[i], other);
      if (type == Type::u4x32) number = uint4x32(i * 0x9E3779B9, i % 3, ~i, i * i);
      write_cell(type, stored.storage->memory, i, cell_of(number, compute_type(type)));
    }
    stored.shape = along == 0 ? Shape{std::ssize(values), 1} : stored.shape;
    stored.strides.resize(stored.shape.rank(), 0);
    return builder.external(stored);
  }

  detail::Value result(std::string name, Type type, const Shape& shape, double ulps) {
    results.push_back({std::move(name), Stored::allocate(type, shape, {0.5F, -7}), ulps});
    results.back().stored.storage->fill_with_zeros();
    return builder.external(results.back().stored);
  }

  void add_ops(Type type) {
    const std::vector<double>& values = is_complex(type) ? ordinary : awkward;
    const Shape square{std::ssize(values), std::ssize(values)};
    const detail::Value a = operand(type, values, 0), b = operand(type, values, 1);
    for (const detail::Op& op : detail::builtin_ops) {
      if (op.scalar(type) == nullptr) continue;
      detail::Loop loop(builder, square);
      const std::array steps{loop.load(a), loop.load(b), loop.load(a)};
      const int value = loop.formula().apply(op, std::span(steps).first(op.arity));
      const double ulps = is_complex(type) ? 32 : op.cheap ? 0 : 5;
      loop.store(result(fmt::format("{} on {}", op.name, facts(type).name), type, square, ulps),
                 loop.formula().term(value));
    }
  }

  /// Indices past 32 bits, in each kind of loop, with no memory behind them.
  void add_wide_indices() {
    constexpr std::int64_t far = std::int64_t{3} << 33U;
    for (const Shape& kept : {Shape{9, 10, 11}, Shape{9, 1, 1}, Shape{9, 10, 1}}) {
      detail::Loop loop(builder, Shape{9, 10, 11});
      const Term product = mul(loop.index({far, 0, -far}), loop.index({0, 5, 1}));
      loop.reduce(result("wide indices", Type::i64, kept, 0), product,
                  detail::op_of<detail::ops::Add>());
    }
  }

  void add_conversions(Type from) {
    const detail::Value source = operand(from, awkward, 1);
    for (std::size_t type = 0; type < detail::type_count; ++type) {
      const auto to = static_cast<Type>(type);
      // The rest are made of these.
      if (from != compute_type(from) && to != compute_type(from)) continue;
      detail::Loop loop(builder, source.shape);
      const Term cast = loop.read(source, to);
      loop.store(
          result(fmt::format("{} to {}", facts(from).name, facts(to).name), to, source.shape, 0),
          cast);
    }
  }
};

bool agree(Type type, const Cell& got, const Cell& expected, double ulps) {
  if (!is_inexact(type)) return got == expected;
  using Complex = std::complex<double>;
  const auto a = convert_cell(type, Type::c64, got).as<Complex>(),
             b = convert_cell(type, Type::c64, expected).as<Complex>();
  const bool is_single = real_part(type) == Type::f32;
  const double allowed = ulps * std::max(std::abs(b), is_single ? FLT_MIN : DBL_MIN) *
                         (is_single ? FLT_EPSILON : DBL_EPSILON);
  const auto same = [&](double x, double y) {
    if (x == y) return ulps > 0 || std::signbit(x) == std::signbit(y);
    return (std::isnan(x) && std::isnan(y)) ||
           (std::isfinite(allowed) && std::abs(x - y) <= allowed);
  };
  // Which parts of a complex infinity are NaN differs even between C libraries.
  if (ulps > 0 && is_complex(type) && !std::isfinite(std::abs(b)))
    return !std::isfinite(std::abs(a));
  return same(a.real(), b.real()) && same(a.imag(), b.imag());
}

std::vector<Result> results_on(Device device) {
  Everything all;
  const detail::Backend& backend = detail::backend_of(device);
  backend.compile(make_plan(std::move(all.builder.program), backend.machine()), device, {})
      ->run(all.builder.arguments, nullptr);
  return all.results;
}

}  // namespace

std::string source_of_every_op() {
  const detail::Backend& backend = detail::backend_of(Device::gpu());
  return backend.source_of(make_plan(Everything().builder.program, backend.machine()));
}

TEST_CASE("a kernel may have more buffers than a launch has arguments" *
          doctest::test_suite("device")) {
  Tensor<float> total = given({5});
  for (int i = 0; i < 520; ++i) total = total + given({5});
  Batch batch;
  batch.add("a sum of many", total, 0);
  batch.check({"table[521]"});
}

TEST_CASE("many stores go in a few kernels, each with those that read what it writes" *
          doctest::test_suite("device")) {
  const Tensor<float> step = given({5});
  Batch batch;
  std::vector<Tensor<float>> firsts;
  for (int i = 0; i < 96; ++i) {
    firsts.push_back(batch.assigned("a first", arange(i, i + 5), 0));
    batch.code += assign<"=+">(firsts.back(), step);
  }
  for (const Tensor<float>& first : firsts)
    batch.code += assign<"=*">(batch.assigned("a second", arange(5), 0), first);
  batch.check();
  CHECK(compile(batch.code, tested_device()).kernel_count() == 4);
  // All but the first part load `step` before anything else, and so share their text.
  CHECK(hip_source(batch.code).find("kernel2") == std::string::npos);
}

TEST_CASE("every op and every conversion agrees with the reference" *
          doctest::test_suite("device")) {
  const std::vector<Result> got = results_on(tested_device()),
                            expected = results_on(Device::reference());
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Stored &own = got[i].stored, &other = expected[i].stored;
    std::int64_t place = 0;
    while (place < own.shape.size() &&
           agree(compute_type(own.storage->type), own.read(place), other.read(place), got[i].ulps))
      ++place;
    CHECK_MESSAGE(place == own.shape.size(), got[i].name);
  }
}

}  // namespace on_gpu
