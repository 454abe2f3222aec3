// One thread's loops over the blocks of a contraction: packing, kernels and the epilogue.
#pragma once
#include "kernels/cpu/contraction/method.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::detail::cpu {

struct Interval {
  std::int64_t begin, end;
};

/// Where results go: to c, or to the partial results of a slice.
template <class T>
struct Destination {
  T* base;
  const Walk &rows, &columns;
  bool accumulates;
};

/// Calls the epilogue, in the problem's terms.
struct Finisher {
  const Epilogue& epilogue;
  int thread;
  bool swapped;
  std::int64_t batch;

  void operator()(Interval rows, Interval columns) const {
    if (epilogue.function == nullptr) return;
    const Interval m = swapped ? columns : rows, n = swapped ? rows : columns;
    epilogue.function(epilogue.context, thread, {batch, m.begin, m.end, n.begin, n.end});
  }
};

/// A thread's scratch memory during one call, and which part of b is packed in it.
template <class T>
struct Scratch {
  std::byte* base;
  const T* b = nullptr;
  std::int64_t column = 0, columns = 0, k = 0;
  /// What the screen has given for it.
  T b_total = 0;
  /// If given, these are all the panels of the one block of columns that is asked for.
  T* shared_panels = nullptr;
};

template <class T>
class BlockLoops {
 public:
  BlockLoops(Geometry geometry, const Method& method, Semiring semiring,
             const TypedMatrixKernels<T>& kernels, const SemiringKernels<T>& ring,
             const InstructionSet& instructions);

  const Geometry& geometry() const { return geometry_; }
  const Method& method() const { return method_; }
  bool screens() const;
  /// The semiring's, on partial results.
  TileFunction fold() const { return fold_; }
  std::size_t scratch_bytes() const { return places_.end; }

  /// Part of one product of the batch.
  void multiply(const T* a, const T* b, const Destination<T>& c, Interval m, Interval n, Interval k,
                Scratch<T>& held, const Finisher& finish) const;
  /// One block, for tiles.
  void pack_b(const T* b, Interval n, Interval k, T* panels, std::byte* scratch) const;
  /// Folds or copies packed rows, `stride` apart, into a block of `c`.
  void merge(const T* from, std::int64_t stride, const Destination<T>& c, Interval m, Interval n,
             std::byte* scratch) const;

 private:
  /// Byte offsets into a thread's scratch memory.
  struct Places {
    std::size_t a_rows, c_rows, b_columns, c_columns, a_runs, b_runs, c_runs, c_row_runs, a, b, c,
        turned, end;
  };

  /// Sets the fields of `block` that describe b, whose packed form is or will be at `to`.
  void prepare_b(const Lines<T>& lines, std::int64_t depth, bool is_packed, T* to,
                 std::byte* scratch, BlockProduct<T>& block) const;
  void merge_turned(const T* from, std::int64_t stride, const Destination<T>& c, Interval m,
                    Interval n, std::byte* scratch) const;
  T screen_packed(const T* panels, std::int64_t count) const;

  Geometry geometry_;
  Method method_;
  Semiring semiring_;
  const TypedMatrixKernels<T>& kernels_;
  const SemiringKernels<T>& ring_;
  TileFunction fold_;
  CopyFunction copy_;
  Places places_;
  /// Where the rows and the columns lie in the buffer for c.
  std::vector<std::int64_t> buffer_rows_, buffer_columns_;
};

extern template class BlockLoops<float>;
extern template class BlockLoops<double>;

}  // namespace weft::detail::cpu
