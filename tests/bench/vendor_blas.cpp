#include "vendor_blas.hpp"

#include "kernels/hip/runtime/gpu.hpp"

#include <memory>

#include "closeness.hpp"

namespace bench {
namespace {

namespace hip = weft::detail::hip;
using Handle = void*;
using Input = const void*;

constexpr hip::Call<Handle*> create_handle{"rocblas_create_handle", "cublasCreate_v2"};
constexpr hip::Call<Handle> destroy_handle{"rocblas_destroy_handle", "cublasDestroy_v2"};
constexpr hip::Call<Handle, Handle> set_stream{"rocblas_set_stream", "cublasSetStream_v2"};

/// Both take two transpositions, m, n, k, alpha, A, B, beta and C, where a matrix is its address,
/// its type and its stride. rocBLAS then takes the result apart from C. The type to compute in and
/// the choice of an algorithm come last.
template <class... Rest>
using Gemm = hip::Call<Handle, int, int, int, int, int, Input, Input, int, int, Input, int, int,
                       Input, void*, int, int, Rest...>;
constexpr Gemm<void*, int, int, int, int, int, unsigned> rocblas_gemm{"rocblas_gemm_ex", nullptr};
constexpr Gemm<int, int> cublas_gemm{nullptr, "cublasGemmEx"};

/// The values of a vendor's enumerations. Neither `in_float` allows TF32.
struct Codes {
  int untransposed, f32, bf16, in_float, usual_algorithm;
};
constexpr Codes rocblas_codes{111, 151, 168, 151, 0}, cublas_codes{0, 0, 14, 68, -1};

hip::Gpu& default_gpu() { return hip::Gpu::at(weft::default_device().index()); }

hip::Library find_blas(hip::Vendor vendor) {
  const bool amd = vendor == hip::Vendor::amd;
  const std::string name = amd ? "librocblas.so" : "libcublas.so";
  const std::string toolkit =
      amd ? hip::setting("ROCM_PATH").value_or("/opt/rocm") + "/lib/"
          : hip::setting("CUDA_HOME").value_or("/usr/local/cuda") + "/lib64/";
  return hip::Library::first(
      vendor, {amd ? "rocBLAS" : "cuBLAS", "WEFT_BENCH_BLAS", {toolkit + name, name}});
}

/// It works in Weft's stream, so `synchronise` waits for it too.
class Blas {
 public:
  Blas() : library_(find_blas(gpu_.hardware().target.vendor)) {
    const hip::Gpu::Entered entered(gpu_);
    library_(create_handle, &handle_);
    library_(set_stream, handle_, gpu_.stream().handle());
  }
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() {
    hip::clean_up([&] {
      const hip::Gpu::Entered entered(gpu_);
      library_(destroy_handle, handle_);
    });
  }

  /// BLAS reads by columns, so it gets the operands in the other order.
  void multiply(bool in_bf16, int n, Input a, Input b, void* result) const {
    const hip::Gpu::Entered entered(gpu_);
    const bool amd = gpu_.hardware().target.vendor == hip::Vendor::amd;
    const Codes& codes = amd ? rocblas_codes : cublas_codes;
    const int type = in_bf16 ? codes.bf16 : codes.f32;
    const float one = 1, zero = 0;
    const auto call = [&](const auto& gemm, auto... rest) {
      library_(gemm, handle_, codes.untransposed, codes.untransposed, n, n, n, &one, b, type, n, a,
               type, n, &zero, result, type, n, rest...);
    };
    if (amd) {
      call(rocblas_gemm, result, type, n, codes.in_float, codes.usual_algorithm, 0, 0U);
    } else {
      call(cublas_gemm, codes.in_float, codes.usual_algorithm);
    }
  }

 private:
  hip::Gpu& gpu_ = default_gpu();
  hip::Library library_;
  Handle handle_ = nullptr;
};

using DeviceMemory = std::shared_ptr<std::byte>;

Call multiplication(bool in_bf16, int n, const DeviceMemory& a, const DeviceMemory& b,
                    const DeviceMemory& result) {
  return [=, blas = std::make_shared<Blas>()] {
    blas->multiply(in_bf16, n, a.get(), b.get(), result.get());
  };
}

}  // namespace

int gpu_ordinal() { return default_gpu().hardware().handle; }

std::string gpu_name() {
  const hip::Hardware& gpu = default_gpu().hardware();
  return fmt::format("{} ({})", gpu.name, gpu.target.architecture);
}

template <class T>
Call vendor_product(const weft::Array<T>& a, const weft::Array<T>& b,
                    const weft::Array<T>& expected) {
  hip::Gpu& gpu = default_gpu();
  const std::size_t bytes = a.size() * sizeof(T);
  // Taking an operand's own `data()` would make Weft copy it to the GPU for every call.
  const auto on_host = [](const weft::Array<T>& array) {
    return to_device(array, weft::Device::cpu());
  };
  const auto upload = [&](const weft::Array<T>& array) {
    DeviceMemory block = gpu.pool().allocate(bytes);
    gpu.upload(block.get(), reinterpret_cast<const std::byte*>(on_host(array).data()), bytes);
    return block;
  };
  // The pool's memory may still hold a right result, so this one starts as a wrong one.
  const DeviceMemory result = upload(a);
  Call call = multiplication(std::is_same_v<T, weft::bf16>, static_cast<int>(a.shape()[0]),
                             upload(a), upload(b), result);
  call();
  const weft::Array<T> got = on_host(a);
  gpu.download(reinterpret_cast<std::byte*>(got.data()), result.get(), bytes);
  require_close<T>(got, on_host(expected));
  return call;
}

template Call vendor_product(const weft::Array<float>&, const weft::Array<float>&,
                             const weft::Array<float>&);
template Call vendor_product(const weft::Array<weft::bf16>&, const weft::Array<weft::bf16>&,
                             const weft::Array<weft::bf16>&);

}  // namespace bench
