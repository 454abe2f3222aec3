// QR, eigenvectors and singular values, from LAPACK. It is loaded when a plan first needs it.
#include "dsl/core/fail.hpp"
#include "kernels/cpu/library/matrix.hpp"
#include "kernels/cpu/library/worker.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

namespace weft::detail::cpu {
namespace {

void* lapack_symbol(char prefix, std::string_view routine) {
  static void* const library = [] {
    void* const opened = dlopen("liblapack.so.3", RTLD_NOW | RTLD_LOCAL);
    if (opened == nullptr) {
      fail(
          "qr, eigh and svd need LAPACK ({}); install it, as Debian's libopenblas0 or "
          "conda-forge's "
          "liblapack",
          dlerror());
    }
    return opened;
  }();
  const std::string name = fmt::format("{}{}_", prefix, routine);
  void* const symbol = dlsym(library, name.c_str());
  if (symbol == nullptr) fail("this machine's liblapack.so.3 lacks {}", name);
  return symbol;
}

/// Fortran takes every argument by address, and then the length of each text. The last argument
/// that isn't a length receives the status.
template <class... Arguments>
bool succeeds(void* routine, const Arguments&... arguments) {
  const auto address = []<class A>(const A& argument) -> const void* {
    if constexpr (std::is_pointer_v<A>) {
      return argument;
    } else {
      return &argument;
    }
  };
  int status = 0;
  using Routine = void (*)(decltype(address(arguments))..., int*, std::size_t, std::size_t);
  reinterpret_cast<Routine>(routine)(address(arguments)..., &status, 1, 1);
  return status == 0;
}

template <class T>
class Factoriser final : public Worker {
 public:
  explicit Factoriser(const LibraryCall& call)
      : function_(call.function),
        operand_(call.blocks[1]),
        m_(narrow(operand_.rows)),
        n_(narrow(operand_.columns)),
        k_(std::min(m_, n_)),
        routine_(find(function_ == Builtin::qr     ? "geqrf"
                      : function_ == Builtin::eigh ? "syevd"
                                                   : "gesdd")),
        make_q_(find("orgqr")),
        work_size_(narrow(work_needed())) {}

  std::int64_t room_bytes() const override {
    return (3 * matrix_size() + k_ + work_size_) * std::int64_t{sizeof(T)} +
           index_count() * std::int64_t{sizeof(int)};
  }
  /// On larger matrices, a LAPACK may start threads of its own.
  bool may_share_points() const override { return matrix_size() <= 64 * 64; }
  std::string describe() const override {
    return fmt::format("LAPACK's {} of {}×{}", name_of(function_), m_, n_);
  }

  bool apply(std::span<const Starts> points, std::byte* bytes, int /*threads*/) const override {
    const Room room = room_in(reinterpret_cast<T*>(bytes));
    Matrix<T>::of(operand_, points[0][1]).copy_to(by_columns(room.a, m_, n_));
    T* const result = reinterpret_cast<T*>(points[0][0]);
    if (function_ == Builtin::qr) return find_qr(room, result);
    return function_ == Builtin::eigh ? find_eigenvectors(room, result) : find_svd(room, result);
  }

 private:
  struct Room {
    T *a, *u, *vt, *scales, *work;
    int* indices;
  };

  static void* find(std::string_view routine) {
    return lapack_symbol(std::is_same_v<T, float> ? 's' : 'd', routine);
  }
  static int narrow(std::int64_t count) {
    if (count > std::numeric_limits<int>::max())
      fail("the matrix is too large for LAPACK, whose counts have 32 bits");
    return static_cast<int>(count);
  }
  static Matrix<T> by_columns(T* start, std::int64_t rows, std::int64_t columns) {
    return {start, rows, columns, 1, rows};
  }
  /// Writes a factor row by row, and gives the place of the next.
  static T* put(Matrix<T> factor, T* place) {
    factor.copy_to({place, factor.rows, factor.columns, factor.columns, 1});
    return place + factor.rows * factor.columns;
  }

  std::int64_t matrix_size() const { return std::int64_t{m_} * n_; }
  int index_count() const { return 8 * k_ + 3; }
  /// What LAPACK's manual asks for, and room for blocks of 64 columns.
  std::int64_t work_needed() const {
    const std::int64_t k = k_, blocks = 64 * (std::int64_t{m_} + n_);
    if (function_ == Builtin::qr) return blocks;
    return blocks + (function_ == Builtin::eigh ? 2 * k * k + 6 * k + 1 : 4 * k * k + 7 * k);
  }

  Room room_in(T* start) const {
    T *const scales = start + 3 * matrix_size(), *const work = scales + k_;
    return {start,
            start + matrix_size(),
            start + 2 * matrix_size(),
            scales,
            work,
            reinterpret_cast<int*>(work + work_size_)};
  }

  /// The iterations may never end on other values.
  bool is_finite(const T* a) const {
    return std::all_of(a, a + matrix_size(), [](T value) { return std::isfinite(value); });
  }

  bool find_qr(const Room& room, T* result) const {
    if (!succeeds(routine_, m_, n_, room.a, m_, room.scales, room.work, work_size_)) return false;
    T* const r = result + std::int64_t{m_} * k_;
    put(by_columns(room.a, m_, n_).some_rows(0, k_), r);
    for (std::int64_t row = 0; row < k_; ++row) std::fill_n(r + row * n_, row, T{});
    if (!succeeds(make_q_, m_, k_, k_, room.a, m_, room.scales, room.work, work_size_))
      return false;
    put(by_columns(room.a, m_, k_), result);
    return true;
  }

  bool find_eigenvectors(const Room& room, T* result) const {
    for (std::int64_t column = 0; column < n_; ++column)
      std::fill_n(room.a + column * n_, column, T{});
    if (!is_finite(room.a) || !succeeds(routine_, 'V', 'L', n_, room.a, n_, result, room.work,
                                        work_size_, room.indices, index_count()))
      return false;
    put(by_columns(room.a, n_, n_), result + n_);
    return true;
  }

  bool find_svd(const Room& room, T* result) const {
    T* const values = result + std::int64_t{m_} * k_;
    if (!is_finite(room.a) || !succeeds(routine_, 'S', m_, n_, room.a, m_, values, room.u, m_,
                                        room.vt, k_, room.work, work_size_, room.indices))
      return false;
    put(by_columns(room.u, m_, k_), result);
    put(by_columns(room.vt, k_, n_), values + k_);
    return true;
  }

  Builtin function_;
  Block operand_;
  int m_, n_, k_;
  void *routine_, *make_q_;
  int work_size_;
};

}  // namespace

std::unique_ptr<Worker> make_factoriser(const LibraryCall& call, Type type) {
  if (type == Type::f32) return std::make_unique<Factoriser<float>>(call);
  return std::make_unique<Factoriser<double>>(call);
}

}  // namespace weft::detail::cpu
