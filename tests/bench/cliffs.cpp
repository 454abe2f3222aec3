// Looks for cliffs: awkward extents, transposed operands, thin and batched products, and doubles.
#include <cblas.h>
#include <fmt/format.h>
#include <weft/nn/activations.hpp>

#include <Eigen/Core>
#include <cmath>
#include <memory>
#include <random>

#include "workloads.hpp"

namespace bench {
namespace {

struct Case {
  std::string name;
  Call weft;
  Contender peer;
  double own_seconds = 1e9, peer_seconds = 1e9;
};

/// The peer writes `expected`, and Weft's result must match it.
template <class T>
Case checked_case(std::string name, const weft::Tensor<T>& result, Contender peer,
                  const weft::Array<T>& expected) {
  const weft::Routine routine = compile(forward(result));
  routine();
  peer.call();
  if (!(amax(abs(result.value() - expected)).item() <= 1e-4 * amax(abs(expected)).item()))
    throw weft::Error(name + ": the results differ");
  return {std::move(name), routine, std::move(peer)};
}

struct ProductShape {
  int m, n, k, batch = 1;
  bool flips_a = false, flips_b = false;
};

template <class T>
Case product_case(const ProductShape& p) {
  using namespace weft;
  const Array<T> a = random_normal<T>(p.flips_a ? Shape{p.batch, p.k, p.m}
                                                : Shape{p.batch, p.m, p.k}),
                 b = random_normal<T>(p.flips_b ? Shape{p.batch, p.n, p.k}
                                                : Shape{p.batch, p.k, p.n}),
                 c = zeros<T>({p.batch, p.m, p.n});
  const auto operand = [](const Array<T>& values, bool flips) {
    return flips ? Tensor<T>(permute(constant(values), {0, 2, 1})) : constant(values);
  };
  const Call blas = [a, b, c, p, x = a.data(), y = b.data(), z = c.data()] {
    const auto order = [](bool flips) { return flips ? CblasTrans : CblasNoTrans; };
    const auto [gemm, gemv] = [] {
      if constexpr (std::is_same_v<T, float>) return std::pair(&cblas_sgemm, &cblas_sgemv);
      if constexpr (std::is_same_v<T, double>) return std::pair(&cblas_dgemm, &cblas_dgemv);
    }();
    const int a_stride = p.flips_a ? p.m : p.k, b_stride = p.flips_b ? p.k : p.n;
    if (p.m == 1 && p.batch == 1) {
      return gemv(CblasRowMajor, order(!p.flips_b), p.flips_b ? p.n : p.k, b_stride, 1, y, b_stride,
                  x, 1, 0, z, 1);
    }
    for (long i = 0; i < p.batch; ++i) {
      gemm(CblasRowMajor, order(p.flips_a), order(p.flips_b), p.m, p.n, p.k, 1, x + i * p.m * p.k,
           a_stride, y + i * p.k * p.n, b_stride, 0, z + i * p.m * p.n, p.n);
    }
  };
  return checked_case<T>(fmt::format("{} {}×{}×{}{}{}{}", sizeof(T) == 4 ? "f32" : "f64", p.m, p.n,
                                     p.k, p.flips_a ? " aᵀ" : "", p.flips_b ? " bᵀ" : "",
                                     p.batch > 1 ? fmt::format(", {} of them", p.batch) : ""),
                         einsum<"zik;zkj=>zij">(operand(a, p.flips_a), operand(b, p.flips_b)),
                         {"OpenBLAS", blas}, c);
}

using Rows = Eigen::Map<Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

/// `peer(x, y)` computes a band of rows of the result, and the threads take a band each.
template <class Model, class Peer>
Case matrix_case(const char* name, long rows, long columns, Model model, Peer peer) {
  using namespace weft;
  const Array<float> x = random_normal({rows, columns});
  const Tensor<float> result = model(constant(x));
  const Array<float> y = zeros(result.shape());
  const Call eigen = [=, from = x.data(), to = y.data(), width = y.size() / rows,
                      kept = std::pair(x, y)] {
    const long band = std::max(1L, 8192 / columns);
#pragma omp parallel for
    for (long row = 0; row < rows; row += band) {
      const long count = std::min(band, rows - row);
      peer(Rows(from + row * columns, count, columns), Rows(to + row * width, count, width));
    }
  };
  return checked_case<float>(fmt::format("{} of {}×{}", name, rows, columns), result,
                             {"Eigen", eigen}, y);
}

std::vector<Case> all_cases() {
  std::vector<ProductShape> shapes{
      {63, 63, 63},       {65, 65, 65},       {255, 255, 255},   {257, 257, 257},
      {1023, 1023, 1023}, {1025, 1025, 1025}, {16384, 16, 64},   {16, 16384, 64},
      {16, 16, 65536},    {1024, 1024, 4},    {4096, 3, 1024},   {8, 4096, 1024},
      {1, 4096, 2048},    {8, 8, 8, 4096},    {33, 33, 33, 256}, {128, 32, 128, 64}};
  for (const ProductShape plain :
       {ProductShape{512, 512, 512}, ProductShape{8, 4096, 1024}, ProductShape{4096, 8, 1024}}) {
    for (const int flips : {1, 2, 3})
      shapes.push_back({plain.m, plain.n, plain.k, 1, (flips & 1) != 0, (flips & 2) != 0});
  }
  shapes.push_back({1, 4096, 2048, 1, false, true});
  std::mt19937 random(1);
  const auto extent = [&] { return static_cast<int>(std::exp2(2 + random() % 900 / 100.0)); };
  for (int i = 0; i < 16; ++i)
    shapes.push_back({extent(), extent(), extent(), 1, random() % 2 == 0, random() % 2 == 0});

  std::vector<Case> cases;
  for (const ProductShape& shape : shapes) cases.push_back(product_case<float>(shape));
  for (const int n : {64, 257, 1024}) cases.push_back(product_case<double>({n, n, n}));
  for (const auto& [rows, columns] :
       {std::pair(4099L, 1023L), {100'003L, 10L}, {30'011L, 33L}, {17L, 100'003L}}) {
    cases.push_back(matrix_case(
        "row sums", rows, columns, [](auto x) { return sum(x, -1); },
        [](Rows x, Rows y) { y = x.rowwise().sum(); }));
    cases.push_back(matrix_case(
        "softmax", rows, columns, [](auto x) { return weft::nn::softmax(x); },
        [](Rows x, Rows y) {
          for (Eigen::Index row = 0; row < x.rows(); ++row) {
            y.row(row) = (x.row(row) - x.row(row).maxCoeff()).exp();
            y.row(row) *= 1 / y.row(row).sum();
          }
        }));
  }
  return cases;
}

}  // namespace

void sweep_for_cliffs(int rounds) {
  constexpr double seconds_each = 0.04;
  std::vector<Case> cases = all_cases();
  for (int round = 0; round < rounds; ++round) {
    rest();
    for (Case& one : cases)
      one.own_seconds = std::min(one.own_seconds, median_seconds(one.weft, seconds_each));
    // Eigen's threads are OpenMP's, and OpenBLAS has its own.
    for (const std::string_view peer : {"Eigen", "OpenBLAS"}) {
      for (Case& one : cases) {
        if (one.peer.name == peer)
          one.peer_seconds =
              std::min(one.peer_seconds, median_seconds(one.peer.call, seconds_each));
      }
      rest();
    }
  }
  const auto ratio = [](const Case& one) { return one.peer_seconds / one.own_seconds; };
  std::ranges::sort(cases, {}, ratio);
  for (const Case& one : cases) {
    fmt::print("{:>6.2f}× {:<8} {:>9.4f} ms  {}\n", ratio(one), one.peer.name,
               1e3 * one.own_seconds, one.name);
  }
  fmt::print("{} of {} are within 15% of their peer\n",
             std::ranges::count_if(cases, [&](const Case& one) { return ratio(one) >= 0.85; }),
             cases.size());
}

}  // namespace bench
