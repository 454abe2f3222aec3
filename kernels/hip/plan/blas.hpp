// Gives a large product to the vendor's BLAS. Pointwise tasks before it turn into matrices the
// operands that aren't any, and one after it does the part of the epilogue that the vendor lacks.
#pragma once
#include "kernels/hip/plan/schedule.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::detail::hip {

enum class Activation : std::uint8_t { none, relu, gelu };

/// In the terms of a BLAS, whose columns are dense: d = activation(op(a) × op(b) + bias), where d
/// is m×n, and the bias has m elements. Every address and stride is a multiple of `vector_bytes`.
struct BlasProduct {
  struct Matrix {
    Access start;
    bool is_transposed;
    std::int64_t leading, batch_stride;
  };
  std::int64_t m, n, k, batches;
  /// The bias has the type of the result.
  Type operands, result;
  /// Floats may be taken as TF32.
  bool may_round;
  Matrix a, b, d;
  std::optional<Access> bias;
  Activation activation;
};

/// A product for which the library has chosen an algorithm.
class BlasCall {
 public:
  explicit BlasCall(BlasProduct product) : product(std::move(product)) {}
  BlasCall(const BlasCall&) = delete;
  BlasCall& operator=(const BlasCall&) = delete;
  virtual ~BlasCall() = default;

  /// The addresses are those of d, a, b and any bias.
  virtual void launch(std::span<const std::uint64_t> addresses) = 0;
  virtual std::string describe() const = 0;

  BlasProduct product;
};

/// Whether it has values that a failed check must leave as they are.
inline bool is_kept(const Buffer& buffer) { return buffer.is_argument && !buffer.is_new; }

/// Empty if the task is better left to Weft's own kernel. The library's kernels don't stop at a
/// failed check, so in a plan with checks they write nothing that is kept.
std::vector<Task> through_blas(const Task& task, Plan& plan, const Blas& blas);

}  // namespace weft::detail::hip
