// c[batch, m, n] = fold over k of combine(a[batch, m, k], b[batch, k, n]), for any strides.
#pragma once
#include <weft/core/element.hpp>
#include "dsl/core/groups.hpp"
#include "dsl/ir/semiring.hpp"
#include "kernels/cpu/contraction/matrix_kernels.hpp"
#include "kernels/cpu/tiles.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace weft::detail::cpu {

/// An axis, with its stride in each operand.
struct ContractionAxis {
  std::int64_t extent, a, b, c;
};

inline std::int64_t count_points(const std::vector<ContractionAxis>& axes) {
  std::int64_t points = 1;
  for (const ContractionAxis& axis : axes) points *= axis.extent;
  return points;
}

struct ContractionProblem {
  /// A compute type. Only reals have semirings other than `plus_times`.
  Type type = Type::f32;
  Semiring semiring = Semiring::plus_times;
  /// Each group is numbered row-major, and one with no axes has one point. No extent is 0, no two
  /// points share an element of c, and c overlaps neither operand.
  std::vector<ContractionAxis> batch, m, n, k;
  /// Folds into what c holds.
  bool accumulates = false;
  /// Every call runs all the points, as it must for a complex type.
  bool is_always_whole = false;
  bool has_epilogue = false;
  /// If given, each element of a and of b is a word of neighbours along k, of these types.
  std::optional<std::pair<Type, Type>> words{};

  /// An operand that is narrow, with evenly spaced rows along k. There is no batch.
  struct Weights {
    bool are_a;
    Type stored;
    /// Groups are given by their whole storage, and the row to start from.
    Grouping grouping;
    std::int64_t first_row;
    /// The other operand may be rounded to bytes.
    bool may_round;
  };
  std::optional<Weights> weights{};
};

/// How many points of each group to run: from 1 to all of them.
struct ContractionCounts {
  std::int64_t batch, m, n, k;
};

/// A part of c that is final, and still in the cache.
struct FinishedBlock {
  std::int64_t batch, m_begin, m_end, n_begin, n_end;
};

/// Called exactly once for each element of c, by the thread that finished it. It may overwrite it.
struct Epilogue {
  void (*function)(const void* context, int thread, const FinishedBlock& block) = nullptr;
  const void* context = nullptr;
};

/// Scratch memory, aligned to 64 bytes, that holds nothing between calls.
struct Workspace {
  std::byte* base;
  /// Thread t owns the bytes from `base + t * stride`.
  std::size_t stride;
};

class Contraction {
 public:
  /// Chooses the method and builds the offset tables. Results don't depend on `threads`.
  static std::unique_ptr<Contraction> plan(const ContractionProblem& problem,
                                           const InstructionSet& instructions, int threads);
  virtual ~Contraction() = default;

  /// The workspace that each thread needs.
  virtual std::size_t workspace_bytes() const = 0;
  virtual std::int64_t table_bytes() const = 0;
  /// The most points of m and of n that a finished block has. With none, it calls no epilogue.
  virtual std::optional<std::pair<std::int64_t, std::int64_t>> block_extents() const {
    return std::nullopt;
  }
  /// Allocates nothing.
  virtual void run(const void* a, const void* b, void* c, const ContractionCounts& counts,
                   const Workspace& workspace, const Epilogue& epilogue) const = 0;
  /// The method, tiles and threads, in a few words.
  virtual std::string describe() const = 0;
};

/// Null unless it would take fewer cycles than these on one thread.
template <class T>
std::unique_ptr<Contraction> plan_in_lanes(const ContractionProblem& problem,
                                           const TypedMatrixKernels<T>& kernels, int threads,
                                           double cycles_to_beat);

/// The same sums, into a packed c whose axes are in the order of the operands'.
ContractionProblem in_operand_order(ContractionProblem problem);
/// Solves a sum of products by a plan for that one, which calls no epilogue, and leaves the sums of
/// each slice of k in a copy of its c.
std::unique_ptr<Contraction> with_results_moved(const ContractionProblem& problem,
                                                std::int64_t slices,
                                                std::unique_ptr<Contraction> inner);

std::unique_ptr<Contraction> plan_with_weights(const ContractionProblem& problem,
                                               const InstructionSet& instructions, int threads);

std::unique_ptr<Contraction> plan_in_reals(const ContractionProblem& complex,
                                           const InstructionSet& instructions, int threads);

}  // namespace weft::detail::cpu
