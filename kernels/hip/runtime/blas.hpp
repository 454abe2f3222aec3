// cuBLASLt or hipBLASLt, loaded when the first large product is compiled.
#pragma once
#include "kernels/hip/plan/blas.hpp"
#include "kernels/hip/runtime/gpu.hpp"

namespace weft::detail::hip {

/// Empty if WEFT_BLAS turns it off.
Blas blas_on(Gpu& gpu);

}  // namespace weft::detail::hip
