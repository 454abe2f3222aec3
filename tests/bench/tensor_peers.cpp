// Eigen's Tensor module and xtensor, each in the form that it runs fastest.
#include <omp.h>

#include <memory>
#include <unsupported/Eigen/CXX11/Tensor>
#include <xtensor/xadapt.hpp>
#include <xtensor/xnoalias.hpp>

#include "workloads.hpp"

namespace bench {

Contender eigen_contraction(const float* a, const float* b) {
  using Tensor = Eigen::Tensor<float, 4, Eigen::RowMajor>;
  const int threads = omp_get_max_threads();
  return {"Eigen", [=, pool = std::make_shared<Eigen::ThreadPool>(threads),
                    c = std::make_shared<Tensor>(32, 32, 32, 32)] {
            const Eigen::TensorMap<const Tensor> left(a, 32, 16, 32, 16), right(b, 32, 16, 32, 16);
            const Eigen::array<Eigen::IndexPair<int>, 2> summed{{{1, 3}, {3, 1}}};
            c->device(Eigen::ThreadPoolDevice(pool.get(), threads)) =
                left.contract(right, summed).shuffle(Eigen::array<int, 4>{0, 1, 3, 2});
          }};
}

Contender xtensor_chain(const float* a, const float* b, const float* c, long count) {
  return {"xtensor", [=, y = std::make_shared<std::vector<float>>(count)] {
            constexpr long block = 8192;
#pragma omp parallel for
            for (long at = 0; at < count; at += block) {
              const auto size = static_cast<std::size_t>(std::min(block, count - at));
              const auto part = [&](auto* all) {
                return xt::adapt(all + at, size, xt::no_ownership(), std::array{size});
              };
              const auto p = part(a), q = part(b), r = part(c);
              auto result = part(y->data());
              xt::noalias(result) = xt::tanh(p * q + r) * p + xt::maximum(q - r, 0.0F);
            }
          }};
}

}  // namespace bench
