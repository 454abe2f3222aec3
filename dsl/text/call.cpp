#include "dsl/text/call.hpp"
#include <weft/expr/tree.hpp>
#include "dsl/lower/rules/totals.hpp"
#include "dsl/text/source.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail::text {
namespace {

/// The widest type of the same kind, which a Number has.
Type widest_like(Type type) {
  if (type == Type::u64 || type == Type::u4x32) return type;
  return is_whole(type) ? Type::i64 : is_complex(type) ? Type::c64 : Type::f64;
}

bool is_lone_number(const Operand& operand) {
  return operand.kind == Operand::Kind::literal && operand.literal->shape.rank() == 0;
}

}  // namespace

void Call::fail_wanting(std::size_t i, std::string_view wanted) const {
  constexpr std::string_view kinds[] = {"a tensor", "a literal", "a string", "a dim", "no value"};
  fail_in(operands[i].place, "expected {}, but this gives {}", wanted,
          is_lone_number(operands[i]) ? "a number" : kinds[static_cast<int>(operands[i].kind)]);
}

Type Call::real_type() const {
  return facts(settings.type).category == Category::real ? settings.type : Type::f32;
}

Type Call::literal_type(const Literal& literal, Type preferred) const {
  if (preferred == Type::none || preferred == Type::boolean) preferred = settings.type;
  const Type inexact = is_inexact(preferred) ? preferred : real_type();
  switch (literal.form) {
    case Form::truth: return Type::boolean;
    case Form::whole: return preferred;
    case Form::fraction: return inexact;
    case Form::complex: return promote(inexact, Type::c16);
    default: return Type::u4x32;
  }
}

Type Call::exact_type(const Literal& literal, Type type) {
  for (const std::string_view numeral : literal.numerals) {
    if (form_of(numeral) != Form::whole) continue;
    const long double value = whole_value(numeral);
    // No integer type holds it either, so it can only stand for a real.
    if (std::abs(value) >= 0x1p64L) continue;
    type = type_holding(value, type);
    if (type == Type::none) {
      fail_in(numeral, "no real type holds {} exactly; write it inside i64(...) or u64(...)",
              in_quotes(numeral));
    }
  }
  return type;
}

Type Call::type_for(unsigned domain) const {
  if ((domain & (domain_of(settings.type) | on::reals)) != 0) return settings.type;
  if ((domain & on::integers) != 0) return Type::i64;
  return domain == on::bits ? Type::u4x32 : promote(real_type(), Type::c16);
}

NodeRef Call::unbound(std::size_t i, Type preferred) const {
  const Operand& operand = operands[i];
  if (operand.kind == Operand::Kind::tensor) return operand.node;
  if (operand.kind != Operand::Kind::literal) fail_wanting(i, "a tensor");
  const Literal& literal = *operand.literal;
  const Type type = literal_type(literal, preferred);
  return constant_node(literal.array(preferred == Type::none ? exact_type(literal, type) : type),
                       {});
}

NodeRef Call::tensor(std::size_t i, Type preferred) const {
  const NodeRef node = unbound(i, preferred);
  return bind_node(node, Family::tensor, node->type, {});
}

Call::Met Call::meet(std::span<const std::size_t> which, unsigned domain) const {
  Type preferred = Type::boolean;
  bool has_tensor = false;
  for (const std::size_t i : which) {
    if (operands[i].kind != Operand::Kind::tensor) continue;
    const Type type = operands[i].node->type;
    preferred = promote(std::exchange(has_tensor, true) ? preferred : type, type);
  }
  if (preferred == Type::boolean || preferred == Type::none) {
    preferred = type_for(domain);
    for (const std::size_t i : which) {
      if (operands[i].kind == Operand::Kind::literal)
        preferred = exact_type(*operands[i].literal, preferred);
    }
  }

  Met met{{}, Type::none};
  for (const std::size_t i : which) {
    Type type = Type::none;
    if (has_tensor && is_lone_number(operands[i])) {
      // As in C++, only a comparison rounds it to a narrow type, but it must be in range.
      const Literal& literal = *operands[i].literal;
      type = literal_type(literal, preferred);
      read_numeral(literal.numerals[0], type);
      const Type wide = widest_like(type);
      met.nodes.push_back(number_node(number_of(wide, read_numeral(literal.numerals[0], wide))));
    } else {
      type = met.nodes.emplace_back(unbound(i, preferred))->type;
    }
    const Type before = met.nodes.size() == 1 ? type : met.type;
    met.type = promote(before, type);
    if (met.type == Type::none) {
      fail_in(operands[i].place, "{} and {} don't mix", facts(before).name, facts(type).name);
    }
  }
  met.type = operating_type(met.type, domain, Family::tensor);
  return met;
}

const std::string& Call::string(std::size_t i) const {
  if (operands[i].kind != Operand::Kind::string) fail_wanting(i, "a string in quotes");
  return operands[i].text;
}

Number Call::number(std::size_t i) const {
  const Operand& operand = operands[i];
  if (operand.kind != Operand::Kind::tensor && !is_lone_number(operand))
    fail_wanting(i, "a number");
  const bool whole = is_lone_number(operand) && operand.literal->form == Form::whole;
  const NodeRef node = tensor(i, whole ? Type::i64 : Type::f64);
  if (node->shape.size() != 1) {
    fail_in(operand.place, "expected a number, but this has shape {}", node->shape);
  }
  const Stored value = evaluator.value(node)->value;
  return number_of(compute_type(node->type), value.read(value.offset));
}

std::int64_t Call::integer(std::size_t i) const {
  const Number given = number(i);
  const auto real = cell_of(given, Type::c64).as<std::complex<double>>();
  if (real != std::trunc(real.real()) || std::abs(real) > static_cast<double>(max_extent)) {
    fail_in(operands[i].place, "expected a whole number, no larger than 2 ** 58");
  }
  return cell_of(given, Type::i64).as<std::int64_t>();
}

std::vector<std::int64_t> Call::integers(std::size_t i) const {
  if (operands[i].kind != Operand::Kind::literal) return {integer(i)};
  std::vector<std::int64_t> values;
  for (const std::string_view numeral : operands[i].literal->numerals) {
    values.push_back(read_numeral(numeral, Type::i64).as<std::int64_t>());
  }
  return values;
}

Axes Call::axes(std::size_t first) const {
  Axes all(std::vector<int>{});
  for (std::size_t i = first; i < size(); ++i) {
    if (operands[i].kind == Operand::Kind::string) {
      all.ids.push_back(axis(i));
      continue;
    }
    for (const std::int64_t place : integers(i)) all.ids.emplace_back(checked_place(i, place));
  }
  return all;
}

int Call::checked_place(std::size_t i, std::int64_t place) const {
  if (place < -max_rank || place > max_rank)
    fail_in(operands[i].place, "no shape has axis {}", place);
  return static_cast<int>(place);
}

AxisId Call::axis(std::size_t i) const {
  if (operands[i].kind != Operand::Kind::string) return position(i);
  if (operands[i].text.empty()) fail_in(operands[i].place, "an axis's label can't be empty");
  return operands[i].text.c_str();
}

Shape Call::shape(std::size_t first, std::size_t end) const {
  if (end == first + 1 && operands[first].kind == Operand::Kind::string) {
    const Shape shape(operands[first].text);
    if (has_lengths(shape)) fail_in(operands[first].place, "only a routine has run-time lengths");
    return shape;
  }
  std::vector<std::int64_t> extents;
  for (std::size_t i = first; i < end; ++i) {
    for (const std::int64_t extent : integers(i)) extents.push_back(extent);
  }
  return Shape(extents);
}

bool is_truth(const Node& node) { return node.op != nullptr && node.op->gives_truth; }

Type with_counts_narrowed(Type result, const Node& x) {
  const bool counts_floats = result == Type::f64 && compute_type(x.type) == Type::f32;
  return counts_floats && x.shape.size() <= most_exact_float_count ? Type::f32 : result;
}

void Call::require_size(double elements) const {
  if (elements > static_cast<double>(settings.max_elements)) {
    fail("this would have {:.0f} elements, and the limit is {}", elements, settings.max_elements);
  }
}

}  // namespace weft::detail::text
