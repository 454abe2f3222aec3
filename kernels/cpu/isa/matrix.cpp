#include "kernels/cpu/isa/lane_products.hpp"
#include "kernels/cpu/isa/microkernels.hpp"
#include "kernels/cpu/isa/packing.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// A NaN term takes a NaN or opposite infinities, and either makes the sum of both totals NaN.
template <class T>
[[gnu::flatten]] T total(const Lines<T>& lines) {
  Vector<T> sums[4] = {};
  for_each_vector(lines, [&](Vector<T> x, std::int64_t chain) { sums[chain] += x; });
  return fold_lanes(sums[0] + sums[1] + sums[2] + sums[3], ops::Add::simd);
}

// Keeping NaN takes registers, which leaves room for 3 rows.
template <class T, class Row>
constexpr SemiringKernels<T> tropical_kernels{
    multiply_tiles<T, Tropical<Row, true>, 3, 1>, multiply_dots<T, Tropical<Row, true>>, total<T>,
    multiply_tiles<T, Tropical<Row, false>, tile_rows, 3, 1>};

template <class T>
constexpr TypedMatrixKernels<T> kernels_for() {
  TypedMatrixKernels<T> kernels{
      .lanes = lanes<T>,
      .tile_columns = tile_columns<T>,
      .pack_rows = pack<T, tile_rows>,
      .pack_columns = {pack<T, lanes<T>>, pack<T, 2 * lanes<T>>, pack<T, tile_columns<T>>},
      .multiply_lanes = multiply_lanes<T>};
  if constexpr (std::is_floating_point_v<T>) {
    kernels.semirings = {
        {{multiply_tiles<T, PlusTimes, tile_rows, 5, 4, 3, 2, 1>, multiply_dots<T, PlusTimes>},
         tropical_kernels<T, ops::Max>,
         tropical_kernels<T, ops::Min>}};
  } else {
    kernels.semirings = {
        {{multiply_tiles<T, PlusTimes, tile_rows, 1>, multiply_dots<T, PlusTimes>}}};
  }
  if constexpr (sizeof(T) == 4) kernels.find_words = find_word_kernels<T>;
  return kernels;
}

}  // namespace

constinit const MatrixKernels matrix_kernels{kernels_for<float>(), kernels_for<double>(),
                                             kernels_for<std::uint32_t>(),
                                             kernels_for<std::uint64_t>(), find_weight_kernels};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
