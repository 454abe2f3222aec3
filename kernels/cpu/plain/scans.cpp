// Running folds. Floats carry theirs in double, so that a long sum doesn't drift.
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu {
namespace {

template <class T>
using Carry = std::conditional_t<
    std::is_same_v<T, float>, double,
    std::conditional_t<std::is_same_v<T, std::complex<float>>, std::complex<double>, T>>;

template <class T, class Row>
[[gnu::flatten]] void scan_each_line(const void* values, void* results, const ScanLines& given,
                                     void* carries) {
  using Wide = Carry<T>;
  const ScanLines lines = given;
  for (std::int64_t line = 0; line < lines.count; ++line) {
    const T* const from = static_cast<const T*>(values) + line * lines.line_stride;
    T* const to = static_cast<T*>(results) + line * lines.line_stride;
    Wide carry = lines.start ? convert<Wide>(Row::neutral) : static_cast<Wide*>(carries)[line];
    const auto term = [&](std::int64_t i) { return static_cast<Wide>(from[i * lines.step]); };
    const auto put = [&](std::int64_t i, Wide total) {
      to[i * lines.step] = static_cast<T>(total);
    };
    std::int64_t i = 0;
    // The carry waits for one op in four elements. Doubles have no bits to spare for regrouping.
    constexpr bool regroups = std::is_integral_v<T> || !std::is_same_v<T, Wide>;
    for (; regroups && i + 4 <= lines.length; i += 4) {
      const Wide first = term(i), two = Row::scalar(first, term(i + 1)),
                 three = Row::scalar(two, term(i + 2)), four = Row::scalar(three, term(i + 3));
      put(i, Row::scalar(carry, first));
      put(i + 1, Row::scalar(carry, two));
      put(i + 2, Row::scalar(carry, three));
      put(i + 3, carry = Row::scalar(carry, four));
    }
    for (; i < lines.length; ++i) put(i, carry = Row::scalar(carry, term(i)));
    static_cast<Wide*>(carries)[line] = carry;
  }
}

template <class T, class Row>
[[gnu::flatten]] void scan_side_by_side(const void* values, void* results, const ScanLines& given,
                                        void* carries) {
  using Wide = Carry<T>;
  const ScanLines lines = given;
  Wide* __restrict const carry = static_cast<Wide*>(carries);
  for (std::int64_t line = 0; lines.start && line < lines.count; ++line)
    carry[line] = convert<Wide>(Row::neutral);
  for (std::int64_t i = 0; i < lines.length; ++i) {
    const T* const from = static_cast<const T*>(values) + i * lines.step;
    T* const to = static_cast<T*>(results) + i * lines.step;
    for (std::int64_t line = 0; line < lines.count; ++line) {
      carry[line] = Row::scalar(carry[line], static_cast<Wide>(from[line]));
      to[line] = static_cast<T>(carry[line]);
    }
  }
}

template <class T, class Row>
ScanFunction scan_for([[maybe_unused]] bool side_by_side) {
  if constexpr ((Row::domain & domain_of(type_of<T>)) == 0) {
    return nullptr;
  } else if constexpr (Row::wraps && std::is_integral_v<T> && std::is_signed_v<T>) {
    return scan_for<std::make_unsigned_t<T>, Row>(side_by_side);
  } else {
    return side_by_side ? scan_side_by_side<T, Row> : scan_each_line<T, Row>;
  }
}

}  // namespace

ScanFunction find_plain_scan(std::size_t row, Type compute, bool side_by_side) {
  return visit_type(ComputeTypes{}, compute, [&]<class T>(std::type_identity<T>) {
    if (row == row_index<ops::Mul>) return scan_for<T, ops::Mul>(side_by_side);
    if (row == row_index<ops::Max>) return scan_for<T, ops::Max>(side_by_side);
    return row == row_index<ops::Add> ? scan_for<T, ops::Add>(side_by_side) : nullptr;
  });
}

}  // namespace weft::detail::cpu
