#include "dsl/core/convert.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/groups.hpp"

#include <cmath>

namespace weft::detail {

Cell read_cell(Type stored, const Memory& memory, std::int64_t index) {
  if (is_grouped(stored)) {
    float value = 0;
    read_groups(memory.base, index, 1, 1, &value);
    return Cell::of(value);
  }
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

int significand_bits(Type type) {
  switch (type) {
    case Type::f8e5m2: return 3;
    case Type::f8e4m3: return 4;
    case Type::bf16: return 8;
    case Type::f16: return 11;
    case Type::f32: return 24;
    default: return 53;
  }
}

Cell convert_cell_for(Type from, Type stored, const Cell& value) {
  const Cell nearest = convert_cell(from, compute_type(stored), value);
  if (!rounds_twice(from, stored)) return nearest;
  const Cell odd = visit_type(ComputeTypes{}, from, [&]<class From>(std::type_identity<From>) {
    return is_complex(stored) ? Cell::of(convert_to_odd<std::complex<float>>(value.as<From>()))
                              : Cell::of(convert_to_odd<float>(value.as<From>()));
  });
  // Arithmetic may come before the store, and for that the nearest is better.
  return round_cell(stored, nearest) == round_cell(stored, odd) ? nearest : odd;
}

Cell cell_of(const Number& number, Type stored) {
  return convert_cell_for(number.type, stored, Cell::of(number.whole));
}

Number number_of(Type compute, const Cell& value) {
  return visit_type(ComputeTypes{}, compute,
                    [&]<class T>(std::type_identity<T>) { return Number(value.as<T>()); });
}

void check_constant(const Number& number, Type type) {
  if (type == Type::boolean || type == Type::u4x32 || is_quantised(type)) return;
  const auto given = cell_of(number, Type::c64).as<std::complex<double>>();
  const Type compute = compute_type(type);
  if (!is_whole(type) && compute == type) return;
  const Cell held = round_cell(type, cell_of(number, type));
  const auto kept = convert_cell(compute, Type::c64, held).as<std::complex<double>>();
  const auto finite = [](std::complex<double> z) {
    return std::isfinite(z.real()) && std::isfinite(z.imag());
  };
  if (is_whole(type) ? kept.real() == std::trunc(given.real()) : finite(kept) || !finite(given))
    return;
  fail("the constant {} overflows {}", given.real(), facts(type).name);
}

}  // namespace weft::detail
