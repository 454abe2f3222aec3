// Eigen's Tensor module and xtensor, each in the form that it runs fastest.
#include <omp.h>

#include <memory>
#include <unsupported/Eigen/CXX11/Tensor>
// xtensor 0.26 moved its headers.
#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xnoalias.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xtensor.hpp>
#endif

#include "workloads.hpp"

namespace bench {

Contender eigen_contraction(const float* a, const float* b, int kept, int summed) {
  using Tensor = Eigen::Tensor<float, 4, Eigen::RowMajor>;
  const int threads = omp_get_max_threads();
  return {"Eigen", [=, pool = std::make_shared<Eigen::ThreadPool>(threads),
                    c = std::make_shared<Tensor>(kept, kept, kept, kept)] {
            const Eigen::TensorMap<const Tensor> left(a, kept, summed, kept, summed),
                right(b, kept, summed, kept, summed);
            const Eigen::array<Eigen::IndexPair<int>, 2> pairs{{{1, 3}, {3, 1}}};
            c->device(Eigen::ThreadPoolDevice(pool.get(), threads)) =
                left.contract(right, pairs).shuffle(Eigen::array<int, 4>{0, 1, 3, 2});
          }};
}

/// xtensor vectorises its own containers, and has no threads, so it gets the operands in blocks.
Contender xtensor_chain(const float* a, const float* b, const float* c, long count) {
  using List = xt::xtensor<float, 1>;
  constexpr long block = 8192;
  const auto blocks = std::make_shared<std::vector<std::array<List, 4>>>();
  for (long at = 0; at < count; at += block) {
    const auto size = static_cast<std::size_t>(std::min(block, count - at));
    const auto part = [&](const float* all) -> List {
      return xt::adapt(all + at, size, xt::no_ownership(), std::array{size});
    };
    blocks->push_back({part(a), part(b), part(c), part(a)});
  }
  return {"xtensor", [blocks] {
#pragma omp parallel for
            for (std::size_t i = 0; i < blocks->size(); ++i) {  // NOLINT(modernize-loop-convert)
              auto& [p, q, r, y] = (*blocks)[i];
              xt::noalias(y) = xt::tanh(p * q + r) * p + xt::fmax(q - r, 0.0F);
            }
          }};
}

}  // namespace bench
