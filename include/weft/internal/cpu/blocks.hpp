// One thread's loops over the blocks of a contraction: packing, kernels and the epilogue.
#pragma once
#include <weft/internal/cpu/method.hpp>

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

template <class T>
class BlockLoops {
 public:
  BlockLoops(Geometry geometry, const Method& method, Semiring semiring,
             const TypedMatrixKernels<T>& kernels);

  const Geometry& geometry() const { return geometry_; }
  const Method& method() const { return method_; }
  std::size_t scratch_bytes() const { return scratch_.end; }

  /// Part of one product of the batch.
  void multiply(const T* a, const T* b, const Destination<T>& c, Interval m, Interval n, Interval k,
                std::byte* scratch, const Finisher& finish) const;
  /// Folds or copies packed rows, `stride` apart, into a block of `c`.
  void merge(const T* from, std::int64_t stride, const Destination<T>& c, Interval m, Interval n,
             std::byte* scratch) const;

 private:
  /// Byte offsets into a thread's scratch memory.
  struct Scratch {
    std::size_t a_rows, c_rows, b_columns, c_columns, a_runs, b_runs, c_runs, a, b, c, end;
  };

  /// Sets the fields of `block` that describe b.
  void prepare_b(const Lines<T>& lines, std::int64_t depth, std::byte* scratch,
                 BlockProduct<T>& block) const;
  T packed_total(const T* panels, std::int64_t count) const;

  Geometry geometry_;
  Method method_;
  Semiring semiring_;
  const TypedMatrixKernels<T>& kernels_;
  Scratch scratch_;
  /// Where the rows lie in the buffer for c.
  std::vector<std::int64_t> buffer_rows_;
};

extern template class BlockLoops<float>;
extern template class BlockLoops<double>;

}  // namespace weft::detail::cpu
