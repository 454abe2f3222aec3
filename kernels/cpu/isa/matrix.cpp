#include "kernels/cpu/isa/lane_products.hpp"
#include "kernels/cpu/isa/microkernels.hpp"
#include "kernels/cpu/isa/packing.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

// Keeping NaN takes registers, which leaves room for 3 rows.
template <class T, class Row>
constexpr SemiringKernels<T> tropical_kernels{
    multiply_tiles<T, Tropical<Row, true>, 3, 1>, multiply_dots<T, Tropical<Row, true>>,
    multiply_tiles<T, Tropical<Row, false>, tile_rows, 3, 1>};

template <class T>
constexpr TypedMatrixKernels<T> typed_kernels{
    lanes<T>,
    tile_columns<T>,
    pack<T, tile_rows>,
    pack<T, tile_columns<T>>,
    total<T>,
    {{multiply_tiles<T, PlusTimes, tile_rows, 5, 4, 3, 2, 1>, multiply_dots<T, PlusTimes>, nullptr},
     tropical_kernels<T, ops::Max>,
     tropical_kernels<T, ops::Min>},
    multiply_lanes<T>};

template <class T>
constexpr TypedMatrixKernels<T> integer_kernels{
    lanes<T>,
    tile_columns<T>,
    pack<T, tile_rows>,
    pack<T, tile_columns<T>>,
    nullptr,
    {{multiply_tiles<T, PlusTimes, tile_rows, 1>, multiply_dots<T, PlusTimes>, nullptr}},
    multiply_lanes<T>};

}  // namespace

constinit const MatrixKernels matrix_kernels{typed_kernels<float>, typed_kernels<double>,
                                             integer_kernels<std::uint32_t>,
                                             integer_kernels<std::uint64_t>};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
