// OpenBLAS and Eigen, each in the form that it runs fastest.
#include <cblas.h>

#include <Eigen/Core>
#include <memory>

#include "workloads.hpp"

namespace bench {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Map<const Matrix, Eigen::Aligned64>;
using ListView = Eigen::Map<const Eigen::ArrayXf>;

/// Eigen has no threads for pointwise work, so the caller shares it out.
void add_bias_and_gelu(Matrix& y, const float* bias) {
#pragma omp parallel for
  for (Eigen::Index row = 0; row < y.rows(); ++row) {
    Eigen::Map<Eigen::ArrayXf> x(&y(row, 0), y.cols());
    x += ListView(bias, y.cols());
    x = 0.5F * x * (1 + (0.7978845608F * (x + 0.044715F * x.cube())).tanh());
  }
}

}  // namespace

Contender openblas_product(const float* a, const float* b, int n) {
  return {"OpenBLAS", [=, c = std::make_shared<Matrix>(n, n)] {
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0,
                        c->data(), n);
          }};
}

Contender eigen_product(const float* a, const float* b, int n) {
  return {"Eigen", [=, c = std::make_shared<Matrix>(n, n)] {
            c->noalias() = MatrixView(a, n, n) * MatrixView(b, n, n);
          }};
}

Contender eigen_dense_gelu(const float* x, const float* w, const float* bias, int rows, int in,
                           int out) {
  return {"Eigen", [=, y = std::make_shared<Matrix>(rows, out)] {
            y->noalias() = MatrixView(x, rows, in) * MatrixView(w, out, in).transpose();
            add_bias_and_gelu(*y, bias);
          }};
}

Contender eigen_chain(const float* a, const float* b, const float* c, long count) {
  return {"Eigen", [=, y = std::make_shared<Eigen::ArrayXf>(count)] {
            constexpr long block = 8192;
#pragma omp parallel for
            for (long at = 0; at < count; at += block) {
              const long size = std::min(block, count - at);
              const ListView p(a + at, size), q(b + at, size), r(c + at, size);
              y->segment(at, size) = (p * q + r).tanh() * p + (q - r).max(0.0F);
            }
          }};
}

}  // namespace bench
