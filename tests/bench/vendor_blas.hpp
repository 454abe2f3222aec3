// A product by cuBLAS or rocBLAS, called directly. Building needs neither of them.
#pragma once
#include "workloads.hpp"

namespace bench {

/// The driver's own number for the default device, which is PyTorch's and JAX's too.
int gpu_ordinal();
std::string gpu_name();

/// Multiplies square matrices of `float` or `bf16` on the default device, into a result of its own.
/// It throws if the library is missing, or if its result isn't `expected`.
template <class T>
Call vendor_product(const weft::Array<T>& a, const weft::Array<T>& b,
                    const weft::Array<T>& expected);

}  // namespace bench
