// A complex product is a real one with twice the k and twice the n. The larger operand and c are
// read as pairs of reals where they lie, and each z of the smaller is written out as a matrix:
//
//   (a.re  a.im) × ( z.re  z.im )
//                  (-z.im  z.re )
#include "dsl/core/storage.hpp"
#include "kernels/cpu/contraction/contraction.hpp"
#include "kernels/cpu/contraction/walk.hpp"

namespace weft::detail::cpu {
namespace {

ContractionProblem with_operands_swapped(ContractionProblem problem) {
  for (auto* axes : {&problem.batch, &problem.m, &problem.n, &problem.k}) {
    for (ContractionAxis& axis : *axes) std::swap(axis.a, axis.b);
  }
  std::swap(problem.m, problem.n);
  return problem;
}

/// With b's matrices packed, in the order batch, k, their row, n, their column.
ContractionProblem in_reals(ContractionProblem problem, Type real) {
  problem.type = real;
  problem.has_epilogue = false;
  for (auto* axes : {&problem.batch, &problem.m, &problem.n, &problem.k}) {
    for (ContractionAxis& axis : *axes) axis = {axis.extent, 2 * axis.a, 0, 2 * axis.c};
  }
  problem.k.push_back({2, 1, 0, 0});
  problem.n.push_back({2, 0, 0, 1});
  std::int64_t stride = 1;
  for (auto* axes : {&problem.n, &problem.k, &problem.batch}) {
    for (auto axis = axes->rbegin(); axis != axes->rend(); ++axis)
      axis->b = std::exchange(stride, stride * axis->extent);
  }
  return problem;
}

template <class T>
class ComplexContraction final : public Contraction {
 public:
  ComplexContraction(const ContractionProblem& problem, bool swapped,
                     const InstructionSet& instructions, int threads)
      : swapped_(swapped),
        batch_(problem.batch, &ContractionAxis::b),
        k_(problem.k, &ContractionAxis::b),
        n_(problem.n, &ContractionAxis::b),
        counts_{batch_.points(), count_points(problem.m), 2 * n_.points(), 2 * k_.points()},
        matrices_(make_ref<Storage>(type_of<T>, counts_.batch * counts_.k * counts_.n)),
        real_(plan(in_reals(problem, type_of<T>), instructions, threads)) {}

  std::size_t workspace_bytes() const override { return real_->workspace_bytes(); }
  std::int64_t table_bytes() const override {
    return real_->table_bytes() + matrices_->byte_count();
  }
  std::string describe() const override { return "in reals, " + real_->describe(); }

  void run(const void* a, const void* b, void* c, const ContractionCounts& /*counts*/,
           const Workspace& workspace, const Epilogue& /*epilogue*/) const override {
    if (swapped_) std::swap(a, b);
    write_matrices(static_cast<const T*>(b));
    real_->run(a, matrices_->bytes(), c, counts_, workspace, {});
  }

 private:
  void write_matrices(const T* b) const {
    T* upper = reinterpret_cast<T*>(matrices_->bytes());
    for (std::int64_t batch = 0; batch < batch_.points(); ++batch) {
      for (std::int64_t k = 0; k < k_.points(); ++k, upper += 2 * counts_.n) {
        const T* const row = b + 2 * (batch_.offset(batch) + k_.offset(k));
        T* const lower = upper + counts_.n;
        for (std::int64_t n = 0; n < n_.points(); ++n) {
          const T* const z = row + 2 * n_.offset(n);
          upper[2 * n] = lower[2 * n + 1] = z[0];
          upper[2 * n + 1] = z[1];
          lower[2 * n] = -z[1];
        }
      }
    }
  }

  bool swapped_;
  /// Through the complex b.
  Walk batch_, k_, n_;
  ContractionCounts counts_;
  Ref<Storage> matrices_;
  std::unique_ptr<Contraction> real_;
};

}  // namespace

std::unique_ptr<Contraction> plan_in_reals(const ContractionProblem& complex,
                                           const InstructionSet& instructions, int threads) {
  const bool swaps = count_points(complex.m) < count_points(complex.n);
  const ContractionProblem problem = swaps ? with_operands_swapped(complex) : complex;
  if (complex.type == Type::c32)
    return std::make_unique<ComplexContraction<float>>(problem, swaps, instructions, threads);
  return std::make_unique<ComplexContraction<double>>(problem, swaps, instructions, threads);
}

}  // namespace weft::detail::cpu
