#include "kernels/hip/runtime/blas.hpp"
#include "dsl/core/fail.hpp"
#include "kernels/hip/plan/methods.hpp"
#include "kernels/hip/runtime/blas_calls.hpp"

#include <bit>
#include <map>

namespace weft::detail::hip {
namespace {

/// What NVIDIA asks for on Hopper. With a workspace of its own, the library repeats its bits.
constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;

/// A library, as one GPU uses it. All of its calls go to one stream, so they share a workspace.
struct LoadedBlas {
  Library library;
  calls::Handle handle;
  Block workspace;
};

Whereabouts whereabouts_of_blas(const Gpu& gpu) {
  if (gpu.hardware().target.vendor == Vendor::nvidia)
    return {"cuBLASLt", "WEFT_CUBLASLT_LIBRARY", toolkit_files("libcublasLt", {"13", "12", "11"})};
  // Another ROCm's would bring a second runtime with it.
  const std::filesystem::path folder = gpu.driver().file().parent_path();
  return {"hipBLASLt",
          "WEFT_HIPBLASLT_LIBRARY",
          {folder / "libhipblaslt.so", folder / "libhipblaslt.so.1", folder / "libhipblaslt.so.0"}};
}

/// The first that starts on this GPU and its driver. It is an error only if the user named it.
std::optional<LoadedBlas> load_blas(Gpu& gpu) {
  const Whereabouts where = whereabouts_of_blas(gpu);
  std::optional<LoadedBlas> found;
  bool lacks_memory = false;
  const auto starts = [&](const Library& library) {
    calls::Handle handle = nullptr;
    const int status = library.attempt(calls::create_blas, &handle);
    lacks_memory = lacks_memory || status == calls::blas_out_of_memory;
    if (setting(where.variable)) library.check(calls::create_blas, status);
    if (status == 0) found = {library, handle, nullptr};
    return status == 0;
  };
  try {
    Library::search(gpu.hardware().target.vendor, where, starts);
  } catch (const Error&) {
    if (setting(where.variable)) throw;
  }
  // Or the process would do without it for good, and have other bits than the next one.
  if (!found && lacks_memory) gpu.pool().fail_for_room(fmt::format("{} can't start", where.title));
  return found;
}

const LoadedBlas* blas_of(Gpu& gpu) {
  // Never destroyed, as the GPUs aren't.
  static auto& opened = *new std::map<int, std::optional<LoadedBlas>>;
  if (!opened.contains(gpu.index())) opened.emplace(gpu.index(), load_blas(gpu));
  std::optional<LoadedBlas>& blas = opened.at(gpu.index());
  if (blas && blas->workspace == nullptr) blas->workspace = gpu.pool().allocate(workspace_bytes);
  return blas ? &*blas : nullptr;
}

int number_of(Type type) {
  if (type == Type::f16) return calls::blas_f16;
  if (type == Type::bf16) return calls::blas_bf16;
  return type == Type::f64 ? calls::blas_f64 : calls::blas_f32;
}

class VendorCall final : public BlasCall {
 public:
  VendorCall(const BlasProduct& wanted, Gpu& gpu, const LoadedBlas& blas)
      : BlasCall(wanted),
        gpu_(gpu),
        blas_(blas),
        is_amd_(gpu.hardware().target.vendor == Vendor::amd),
        numbers_(is_amd_ ? calls::hip_blas : calls::cuda_blas) {}

  /// By the library's rules of thumb and never by timing, so that each run gets the same one. False
  /// if the library refuses any part of the product.
  bool choose_algorithm() {
    a_ = layout_of(product.a, product.operands, product.m, product.k);
    b_ = layout_of(product.b, product.operands, product.k, product.n);
    d_ = layout_of(product.d, product.result, product.m, product.n);
    describe_product();
    const Owned preference = make_preference();
    int count = 0;
    return !is_refused_ &&
           blas_.library.attempt(calls::choose_algorithm, blas_.handle, product_.get(), a_.get(),
                                 b_.get(), d_.get(), d_.get(), preference.get(), 1, &choice_,
                                 &count) == 0 &&
           count > 0;
  }

  void launch(std::span<const std::uint64_t> addresses) override {
    static constexpr float floats[] = {0, 1};
    static constexpr double doubles[] = {0, 1};
    const auto number = [&](int at) -> const void* {
      if (product.operands == Type::f64) return &doubles[at];
      return &floats[at];
    };
    const auto address = [&](int at) { return std::bit_cast<void*>(addresses[at]); };
    const Gpu::Entered entered(gpu_);
    if (product.bias) {
      blas_.library(calls::set_in_product, product_.get(), numbers_.bias, &addresses[3],
                    sizeof(void*));
    }
    blas_.library(calls::multiply, blas_.handle, product_.get(), number(1), address(1), a_.get(),
                  address(2), b_.get(), number(0), address(0), d_.get(), address(0), d_.get(),
                  &choice_, blas_.workspace.get(), workspace_bytes, gpu_.stream().handle());
  }

  std::string describe() const override {
    constexpr const char* activations[] = {"", ", ReLU", ", GELU"};
    return fmt::format(
        "{} on gpu:{}, {}product of {}×{}×{} in {}{}{}, to {}", blas_.library.title(), gpu_.index(),
        product.batches > 1 ? fmt::format("{} times a ", product.batches) : "", product.n,
        product.m, product.k, product.may_round ? "TF32" : facts(product.operands).name,
        product.bias ? ", bias" : "", activations[static_cast<int>(product.activation)],
        facts(product.result).name);
  }

 private:
  template <class... P>
  Owned make(const Call<calls::Handle*, P...>& create, const Call<calls::Handle>& destroy,
             std::type_identity_t<P>... arguments) {
    calls::Handle handle = nullptr;
    is_refused_ = is_refused_ || blas_.library.attempt(create, &handle, arguments...) != 0;
    if (is_refused_) return nullptr;
    return {handle, [&library = blas_.library, &destroy](calls::Handle made) {
              clean_up([&] { library(destroy, made); });
            }};
  }

  template <class T>
  void set(const calls::Set& call, const Owned& in, int attribute, T value) {
    is_refused_ =
        is_refused_ || blas_.library.attempt(call, in.get(), attribute, &value, sizeof value) != 0;
  }

  Owned layout_of(const BlasProduct::Matrix& matrix, Type type, std::int64_t rows,
                  std::int64_t columns) {
    if (matrix.is_transposed) std::swap(rows, columns);
    Owned layout = make(calls::create_layout, calls::destroy_layout, number_of(type), rows, columns,
                        matrix.leading);
    set(calls::set_in_layout, layout, numbers_.batch_count, static_cast<int>(product.batches));
    set(calls::set_in_layout, layout, numbers_.batch_stride, matrix.batch_stride);
    return layout;
  }

  void describe_product() {
    const Type wide = compute_type(product.operands);
    const int of_floats = product.may_round ? numbers_.in_tf32 : numbers_.in_f32;
    product_ = make(calls::create_product, calls::destroy_product,
                    wide == Type::f64 ? numbers_.in_f64 : of_floats, number_of(wide));
    const auto set_own = [&](int attribute, auto value) {
      set(calls::set_in_product, product_, attribute, value);
    };
    set_own(numbers_.op_of_a, product.a.is_transposed ? numbers_.transposed : numbers_.as_it_is);
    set_own(numbers_.op_of_b, product.b.is_transposed ? numbers_.transposed : numbers_.as_it_is);
    constexpr std::uint32_t activations[] = {0, calls::relu_epilogue, calls::gelu_epilogue};
    const std::uint32_t epilogue = activations[static_cast<int>(product.activation)] |
                                   (product.bias ? calls::bias_epilogue : 0);
    set_own(numbers_.epilogue, epilogue != 0 ? epilogue : calls::no_epilogue);
    if (!product.bias) return;
    set_own(numbers_.bias_type, number_of(product.result));
    // The choice looks at this address only for its alignment.
    set_own(numbers_.bias, std::uint64_t{vector_bytes});
  }

  Owned make_preference() {
    Owned preference = make(calls::create_preference, calls::destroy_preference);
    set(calls::set_in_preference, preference, calls::most_workspace, workspace_bytes);
    if (is_amd_) return preference;
    set(calls::set_in_preference, preference, calls::allowed_reductions,
        calls::reduction_in_compute_type);
    for (int matrix = 0; matrix < 4; ++matrix)
      set(calls::set_in_preference, preference, calls::first_alignment + matrix, vector_bytes);
    return preference;
  }

  Gpu& gpu_;
  const LoadedBlas& blas_;
  bool is_amd_, is_refused_ = false;
  const calls::BlasNumbers& numbers_;
  Owned a_, b_, d_, product_;
  calls::Choice choice_{};
};

}  // namespace

Blas blas_on(Gpu& gpu) {
  if (switch_setting("WEFT_BLAS") == false) return {};
  return [&gpu](const BlasProduct& product) -> std::shared_ptr<BlasCall> {
    // Its matrix instructions for f16 take subnormals as 0.
    if (product.operands == Type::f16 && gpu.hardware().target.architecture.starts_with("gfx90a"))
      return nullptr;
    const Gpu::Entered entered(gpu);
    const LoadedBlas* const blas = blas_of(gpu);
    if (blas == nullptr) return nullptr;
    auto call = std::make_shared<VendorCall>(product, gpu, *blas);
    return call->choose_algorithm() ? call : nullptr;
  };
}

}  // namespace weft::detail::hip
