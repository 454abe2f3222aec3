// Scalar loops for every row, conversion and fold, which all instruction sets share.
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu {
namespace {

constexpr auto scalar_loops =
    map_table([]<class Row>(Row /*row*/) { return &find_scalar_loop<Row>; });

template <class From, class To, To (*Convert)(From) = convert<To, From>>
[[gnu::flatten]] void convert_loop(const void* const* operands, void* result, std::int64_t count) {
  const From* const from = static_cast<const From*>(operands[0]);
  for (std::int64_t i = 0; i < count; ++i) static_cast<To*>(result)[i] = Convert(from[i]);
}

template <class T, class Row>
[[gnu::noinline]] T fold_pairwise(const T* from, std::int64_t count, std::int64_t stride) {
  constexpr std::int64_t longest_chain = 16;
  if (count > longest_chain) {
    const std::int64_t half = count / 2;
    return Row::scalar(fold_pairwise<T, Row>(from, half, stride),
                       fold_pairwise<T, Row>(from + half * stride, count - half, stride));
  }
  T total = convert<T>(Row::neutral);
  for (std::int64_t i = 0; i < count; ++i) total = Row::scalar(total, from[i * stride]);
  return total;
}

template <class T, class Row, bool EachRow>
void fold(const void* tile, std::int64_t rows, std::int64_t columns, std::int64_t row_stride,
          void* result) {
  const T* const from = static_cast<const T*>(tile);
  for (std::int64_t i = 0; i < (EachRow ? rows : columns); ++i) {
    static_cast<T*>(result)[i] = EachRow ? fold_pairwise<T, Row>(from + i * row_stride, columns, 1)
                                         : fold_pairwise<T, Row>(from + i, rows, row_stride);
  }
}

template <class T, class Row, bool EachRow>
constexpr FoldFunction fold_for() {
  if constexpr (!Row::reassociates || (Row::domain & domain_of(type_of<T>)) == 0) {
    return nullptr;
  } else if constexpr (Row::wraps && std::is_integral_v<T>) {
    return fold<std::make_unsigned_t<T>, Row, EachRow>;
  } else {
    return fold<T, Row, EachRow>;
  }
}

template <class T, bool EachRow>
constexpr auto folds =
    map_table([]<class Row>(Row /*row*/) { return fold_for<T, Row, EachRow>(); });

}  // namespace

TileFunction find_plain_op(std::size_t row, Type compute) { return scalar_loops[row](compute); }

TileFunction find_plain_convert(Type from, Type to) {
  return visit_type(ComputeTypes{}, from, [&]<class From>(std::type_identity<From>) {
    return visit_type(ComputeTypes{}, to,
                      []<class To>(std::type_identity<To>) { return &convert_loop<From, To>; });
  });
}

TileFunction find_odd_convert(Type from, Type to) {
  return visit_type(ComputeTypes{}, from, [&]<class From>(std::type_identity<From>) {
    return visit_type(TypeList<float, std::complex<float>>{}, to,
                      []<class To>(std::type_identity<To>) {
                        return &convert_loop<From, To, convert_to_odd<To, From>>;
                      });
  });
}

FoldFunction find_plain_fold(std::size_t row, Type compute, bool each_row) {
  return visit_type(ComputeTypes{}, compute, [&]<class T>(std::type_identity<T>) {
    return each_row ? folds<T, true>[row] : folds<T, false>[row];
  });
}

}  // namespace weft::detail::cpu
