// hipBLASLt and cuBLASLt, as their manuals describe them. It is strict about what it is given.
#include <weft/core/element.hpp>
#include "kernels/hip/runtime/blas_calls.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <vector>

#include "boards.hpp"
#include "machine.hpp"
#include "meter.hpp"
#include "stand_in.hpp"

namespace emulation {
namespace {

namespace calls = weft::detail::hip::calls;

/// A layout, a product or a preference.
struct Descriptor {
  int type = 0;
  std::int64_t rows = 0, columns = 0, leading = 0;
  std::map<int, std::int64_t> attributes{};

  std::int64_t get(int attribute, std::int64_t otherwise) const {
    return attributes.contains(attribute) ? attributes.at(attribute) : otherwise;
  }
};

const calls::BlasNumbers& numbers() {
  return &current_board() == &board_at(amd_boards) ? calls::cuda_blas : calls::hip_blas;
}

template <class Visit>
auto at_element(int type, void* start, std::int64_t index, Visit visit) {
  if (type == calls::blas_f16) return visit(static_cast<weft::f16*>(start)[index]);
  if (type == calls::blas_bf16) return visit(static_cast<weft::bf16*>(start)[index]);
  if (type == calls::blas_f64) return visit(static_cast<double*>(start)[index]);
  return visit(static_cast<float*>(start)[index]);
}

/// As it is after its op.
struct Matrix {
  void* start;
  int type;
  std::int64_t rows, columns, down, across, batch_stride;

  Matrix(void* address, const Descriptor& layout, std::int64_t op)
      : start(address),
        type(layout.type),
        rows(layout.rows),
        columns(layout.columns),
        down(1),
        across(layout.leading),
        batch_stride(layout.get(numbers().batch_stride, 0)) {
    if (reinterpret_cast<std::uintptr_t>(address) % 16 != 0) die("a matrix isn't aligned");
    if (op == numbers().as_it_is) return;
    if (op != numbers().transposed) die("an op is unknown");
    std::swap(rows, columns);
    std::swap(down, across);
  }

  std::int64_t index(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return batch * batch_stride + row * down + column * across;
  }
  double at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return at_element(type, start, index(batch, row, column),
                      [](auto value) { return static_cast<double>(value); });
  }
};

double activated(double x, std::int64_t epilogue) {
  if ((epilogue & calls::relu_epilogue) != 0) return std::fmax(x, 0);
  if ((epilogue & calls::gelu_epilogue) == 0) return x;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

void multiply(const Matrix& a, const Matrix& b, const Matrix& d, const Matrix& bias,
              std::int64_t batch, std::int64_t epilogue) {
  std::vector<double> left(a.rows * a.columns), sums(d.rows);
  for (std::int64_t at = 0; at < std::ssize(left); ++at)
    left[at] = a.at(batch, at % a.rows, at / a.rows);
  for (std::int64_t column = 0; column < d.columns; ++column) {
    for (std::int64_t row = 0; row < d.rows; ++row)
      sums[row] = (epilogue & calls::bias_epilogue) != 0 ? bias.at(0, row, 0) : 0;
    for (std::int64_t k = 0; k < a.columns; ++k) {
      const double right = b.at(batch, k, column);
      for (std::int64_t row = 0; row < d.rows; ++row) sums[row] += left[k * a.rows + row] * right;
    }
    for (std::int64_t row = 0; row < d.rows; ++row) {
      at_element(d.type, d.start, d.index(batch, row, column),
                 [&]<class T>(T& to) { to = static_cast<T>(activated(sums[row], epilogue)); });
    }
  }
  stand_in_meter()->library_terms += d.rows * d.columns * a.columns;
}

}  // namespace
}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming): the vendors' names.
extern "C" {

int hipblasLtCreate(void** handle) {
  constexpr int not_initialised = 1;
  if (plays("unsuitable_blas")) return not_initialised;
  for (const Stream& stream : current_board().streams)
    if (stream.capture) die("a BLAS is started during a capture");
  *handle = &current_board();
  return begin_call(__func__);
}

int hipblasLtMatrixLayoutCreate(Descriptor** layout, int type, std::int64_t rows,
                                std::int64_t columns, std::int64_t leading) {
  if (leading < rows) die("a matrix's columns overlap");
  return *layout = new Descriptor{type, rows, columns, leading}, 0;
}

int hipblasLtMatmulDescCreate(Descriptor** product, int sums, int alpha) {
  if ((sums == numbers().in_f64) != (alpha == calls::blas_f64)) die("alpha has another type");
  stand_in_controls()->blas_rounds_floats = sums == numbers().in_tf32;
  return *product = new Descriptor, 0;
}

int hipblasLtMatmulPreferenceCreate(Descriptor** preference) {
  return *preference = new Descriptor, 0;
}

int hipblasLtMatmulDescSetAttribute(Descriptor* in, int attribute, const void* value,
                                    std::size_t size) {
  std::memcpy(&(in->attributes[attribute] = 0), value, size);
  return 0;
}

int hipblasLtMatmulDescDestroy(Descriptor* descriptor) {
  delete descriptor;
  return 0;
}

/// It has no epilogues for doubles.
int hipblasLtMatmulAlgoGetHeuristic(void* /*handle*/, const Descriptor* product,
                                    const Descriptor* a, const Descriptor* b,
                                    const Descriptor* /*c*/, const Descriptor* d,
                                    const Descriptor* preference, int /*wanted*/, void* /*choices*/,
                                    int* count) {
  if (a->type != b->type || product->get(numbers().bias_type, d->type) != d->type)
    die("a product's types don't suit each other");
  if (&numbers() == &calls::cuda_blas &&
      preference->get(calls::allowed_reductions, -1) != calls::reduction_in_compute_type)
    die("sums may be joined in a narrow type");
  const bool is_plain = product->get(numbers().epilogue, calls::no_epilogue) == calls::no_epilogue;
  *count = !stand_in_controls()->blas_refuses && (is_plain || d->type != calls::blas_f64) ? 1 : 0;
  return begin_call(__func__);
}

int hipblasLtMatmul(void* handle, const Descriptor* product, const void* alpha, void* a,
                    const Descriptor* of_a, void* b, const Descriptor* of_b, const void* beta,
                    void* /*c*/, const Descriptor* /*of_c*/, void* d, const Descriptor* of_d,
                    const void* algorithm, void* workspace, std::size_t workspace_bytes,
                    void* stream) {
  if (const int status = begin_call(__func__)) return status;
  const auto is = [&](const void* number, double wanted) {
    return wanted == (of_a->type == calls::blas_f64 ? *static_cast<const double*>(number)
                                                    : *static_cast<const float*>(number));
  };
  if (!is(alpha, 1) || !is(beta, 0)) die("a product needs what isn't emulated");
  const Ranges& memory = current_board().memory;
  const auto room = memory.find(static_cast<char*>(workspace));
  if (handle != &current_board() || algorithm == nullptr || room == memory.end() ||
      room->second < workspace_bytes)
    die("a product lacks this device's handle, an algorithm or a workspace");

  const int plain = numbers().as_it_is;
  const Matrix left(a, *of_a, product->get(numbers().op_of_a, plain)),
      right(b, *of_b, product->get(numbers().op_of_b, plain)), result(d, *of_d, plain),
      bias(std::bit_cast<void*>(product->get(numbers().bias, 0)), *of_d, plain);
  const std::int64_t batches = of_d->get(numbers().batch_count, 1);
  if (left.rows != result.rows || left.columns != right.rows || right.columns != result.columns ||
      of_a->get(numbers().batch_count, 1) != batches ||
      of_b->get(numbers().batch_count, 1) != batches)
    die("a product's shapes don't suit each other");
  give(stream, [=, epilogue = product->get(numbers().epilogue, calls::no_epilogue)] {
    for (std::int64_t batch = 0; batch < batches; ++batch)
      multiply(left, right, result, bias, batch, epilogue);
  });
  return 0;
}

}  // extern "C"

STAND_IN_ALIAS(hipblasLtMatrixLayoutSetAttribute, hipblasLtMatmulDescSetAttribute);
STAND_IN_ALIAS(hipblasLtMatmulPreferenceSetAttribute, hipblasLtMatmulDescSetAttribute);
STAND_IN_ALIAS(hipblasLtMatrixLayoutDestroy, hipblasLtMatmulDescDestroy);
STAND_IN_ALIAS(hipblasLtMatmulPreferenceDestroy, hipblasLtMatmulDescDestroy);
STAND_IN_ALIAS(cublasLtCreate, hipblasLtCreate);
STAND_IN_ALIAS(cublasLtMatrixLayoutCreate, hipblasLtMatrixLayoutCreate);
STAND_IN_ALIAS(cublasLtMatmulDescCreate, hipblasLtMatmulDescCreate);
STAND_IN_ALIAS(cublasLtMatmulPreferenceCreate, hipblasLtMatmulPreferenceCreate);
STAND_IN_ALIAS(cublasLtMatrixLayoutSetAttribute, hipblasLtMatmulDescSetAttribute);
STAND_IN_ALIAS(cublasLtMatmulDescSetAttribute, hipblasLtMatmulDescSetAttribute);
STAND_IN_ALIAS(cublasLtMatmulPreferenceSetAttribute, hipblasLtMatmulDescSetAttribute);
STAND_IN_ALIAS(cublasLtMatrixLayoutDestroy, hipblasLtMatmulDescDestroy);
STAND_IN_ALIAS(cublasLtMatmulDescDestroy, hipblasLtMatmulDescDestroy);
STAND_IN_ALIAS(cublasLtMatmulPreferenceDestroy, hipblasLtMatmulDescDestroy);
STAND_IN_ALIAS(cublasLtMatmulAlgoGetHeuristic, hipblasLtMatmulAlgoGetHeuristic);
STAND_IN_ALIAS(cublasLtMatmul, hipblasLtMatmul);
// NOLINTEND(readability-identifier-naming)
