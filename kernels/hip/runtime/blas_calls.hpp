// The functions of hipBLASLt and cuBLASLt that Weft calls, and their numbers.
// tests/gpu/declarations.cpp holds cuBLASLt's to its headers.
#pragma once
#include "kernels/hip/runtime/vendor_calls.hpp"

#include <cstdint>

namespace weft::detail::hip::calls {

inline constexpr Call<Handle*> create_blas{"hipblasLtCreate", "cublasLtCreate"};

/// The type, the rows, the columns and the leading dimension.
inline constexpr Call<Handle*, int, std::uint64_t, std::uint64_t, std::int64_t> create_layout{
    "hipblasLtMatrixLayoutCreate", "cublasLtMatrixLayoutCreate"};
/// The types of the sums and of alpha.
inline constexpr Call<Handle*, int, int> create_product{"hipblasLtMatmulDescCreate",
                                                        "cublasLtMatmulDescCreate"};
inline constexpr Call<Handle*> create_preference{"hipblasLtMatmulPreferenceCreate",
                                                 "cublasLtMatmulPreferenceCreate"};

using Set = Call<Handle, int, const void*, Size>;
inline constexpr Set set_in_layout{"hipblasLtMatrixLayoutSetAttribute",
                                   "cublasLtMatrixLayoutSetAttribute"};
inline constexpr Set set_in_product{"hipblasLtMatmulDescSetAttribute",
                                    "cublasLtMatmulDescSetAttribute"};
inline constexpr Set set_in_preference{"hipblasLtMatmulPreferenceSetAttribute",
                                       "cublasLtMatmulPreferenceSetAttribute"};

inline constexpr Call<Handle> destroy_layout{"hipblasLtMatrixLayoutDestroy",
                                             "cublasLtMatrixLayoutDestroy"};
inline constexpr Call<Handle> destroy_product{"hipblasLtMatmulDescDestroy",
                                              "cublasLtMatmulDescDestroy"};
inline constexpr Call<Handle> destroy_preference{"hipblasLtMatmulPreferenceDestroy",
                                                 "cublasLtMatmulPreferenceDestroy"};

/// The library, the product, the layouts of a, b, c and d, the preference, how many choices are
/// wanted, room for them, and how many there are.
inline constexpr Call<Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, void*, int*>
    choose_algorithm{"hipblasLtMatmulAlgoGetHeuristic", "cublasLtMatmulAlgoGetHeuristic"};
/// Room for either vendor's choice, which begins with the algorithm.
struct Choice {
  std::uint64_t words[12];
};

/// The library, the product, alpha, a and b with their layouts, beta, c and d with theirs, the
/// algorithm, the workspace and its size, and the stream.
inline constexpr Call<Handle, Handle, const void*, const void*, Handle, const void*, Handle,
                      const void*, const void*, Handle, void*, Handle, const void*, void*, Size,
                      Handle>
    multiply{"hipblasLtMatmul", "cublasLtMatmul"};

/// The numbers in which the vendors differ. AMD's are those of ROCm 6 and later.
struct BlasNumbers {
  /// A layout's attributes.
  int batch_count, batch_stride;
  /// A product's.
  int op_of_a, op_of_b, epilogue, bias, bias_type;
  /// Ops.
  int as_it_is, transposed;
  /// Types of sums.
  int in_f32, in_tf32, in_f64;
};
inline constexpr BlasNumbers hip_blas{0, 1, 0, 1, 2, 3, 4, 111, 112, 2, 6, 7},
    cuda_blas{5, 6, 3, 4, 7, 8, 26, 0, 1, 68, 77, 70};

/// A status.
inline constexpr int blas_out_of_memory = 3;
inline constexpr int blas_f32 = 0, blas_f64 = 1, blas_f16 = 2, blas_bf16 = 14;
/// An epilogue is `no_epilogue`, or the others joined with `|`.
inline constexpr std::uint32_t no_epilogue = 1, relu_epilogue = 2, bias_epilogue = 4,
                               gelu_epilogue = 32;
/// A preference's attributes. Only cuBLASLt has the last two: the ways to join a sum that is split
/// along k, and the alignments of a, b, c and d, which are four in a row.
inline constexpr int most_workspace = 1, allowed_reductions = 3, first_alignment = 5;
inline constexpr std::uint32_t reduction_in_compute_type = 2;

}  // namespace weft::detail::hip::calls
