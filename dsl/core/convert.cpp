#include <weft/internal/core/convert.hpp>
#include <weft/internal/core/fail.hpp>

#include <cmath>

namespace weft::detail {

Cell read_cell(Type stored, const Memory& memory, std::int64_t index) {
  return visit_type(ElementTypes{}, stored, [&]<class T>(std::type_identity<T>) {
    return Cell::of(read_element<T>(memory, index));
  });
}

void write_cell(Type stored, const Memory& memory, std::int64_t index, const Cell& value) {
  visit_type(ElementTypes{}, stored, [&]<class T>(std::type_identity<T>) {
    write_element<T>(memory, index, value.as<ComputeOf<T>>());
  });
}

Cell convert_cell(Type from, Type to, const Cell& value) {
  return visit_type(ComputeTypes{}, from, [&]<class From>(std::type_identity<From>) {
    return visit_type(ComputeTypes{}, to, [&]<class To>(std::type_identity<To>) {
      return Cell::of(convert<To>(value.as<From>()));
    });
  });
}

Cell round_cell(Type stored, const Cell& value) {
  Cell narrow;
  const Memory memory{narrow.bytes, {}};
  write_cell(stored, memory, 0, value);
  return read_cell(stored, memory, 0);
}

Cell cell_of(const Number& number, Type compute) {
  return convert_cell(number.type, compute, Cell::of(number.whole));
}

void check_constant(const Number& number, Type type) {
  if (type == Type::boolean || type == Type::u4x32 || is_quantised(type)) return;
  const auto given = cell_of(number, Type::c64).as<std::complex<double>>();
  const Type compute = compute_type(type);
  if (!is_whole(type) && compute == type) return;
  const Cell held = round_cell(type, cell_of(number, compute));
  const auto kept = convert_cell(compute, Type::c64, held).as<std::complex<double>>();
  const auto finite = [](std::complex<double> z) {
    return std::isfinite(z.real()) && std::isfinite(z.imag());
  };
  if (is_whole(type) ? kept.real() == std::trunc(given.real()) : finite(kept) || !finite(given))
    return;
  fail("the constant {} overflows {}", given.real(), facts(type).name);
}

}  // namespace weft::detail
