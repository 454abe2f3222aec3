// The functions that make new tensors for a program.
#include <weft/array/create.hpp>
#include <weft/expr/random.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/text/call.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail::text {
namespace {

double real_of(const Number& number) { return cell_of(number, Type::f64).as<double>(); }

/// The program's type, if that can hold numbers of this kind, and this one exactly if it is whole.
Type type_of_made(const Number& number, const Call& call) {
  if (number.type == Type::c64) return promote(call.real_type(), Type::c16);
  if (!is_whole(number.type))
    return is_inexact(call.settings.type) ? call.settings.type : call.real_type();
  auto whole = static_cast<long double>(number.whole[0]);
  if (number.type == Type::u64 && whole < 0) whole += 0x1p64L;
  const Type exact = type_holding(whole, call.settings.type);
  return exact != Type::none ? exact : number.type;
}

NodeRef filled(const Call& call, std::size_t shape_end, const Number& value) {
  const Shape shape = call.shape(0, shape_end);
  call.require_size(static_cast<double>(shape.size()));
  return constant_node(filled_array(type_of_made(value, call), shape, value), {});
}

NodeRef range_of(const Call& call) {
  const Number start = call.size() > 1 ? call.number(0) : Number(0),
               stop = call.number(call.size() > 1 ? 1 : 0),
               step = call.size() > 2 ? call.number(2) : Number(1);
  if (real_of(step) != 0) call.require_size((real_of(stop) - real_of(start)) / real_of(step));
  Type type = promote(type_of_made(start, call), type_of_made(step, call));
  if (is_whole(start.type) && is_whole(step.type)) {
    // A type that holds the largest odd number that the range spans holds all the others.
    const double largest = std::max(std::abs(real_of(start)), std::abs(real_of(stop)));
    const Number odd = (convert<std::int64_t>(largest) - 1) | 1;
    const Type wide = type_of_made(odd, call);
    type = is_whole(wide) ? wide : promote(type, wide);
  }
  return constant_node(range_array(type, start, stop, step), {});
}

NodeRef evenly_spaced(const Call& call) {
  const std::int64_t count = call.integer(2);
  call.require_size(static_cast<double>(count));
  return constant_node(
      spaced_array(call.real_type(), real_of(call.number(0)), real_of(call.number(1)), count), {});
}

NodeRef identity(const Call& call) {
  const std::int64_t rows = call.integer(0), columns = call.integer(call.size() - 1);
  call.require_size(static_cast<double>(rows) * static_cast<double>(columns));
  return constant_node(identity_array(call.settings.type, rows, columns), {});
}

template <Distribution Kind>
NodeRef drawn(const Call& call) {
  const Shape shape = call.shape(0, call.size());
  call.require_size(static_cast<double>(shape.size()));
  return random_node(Kind, call.real_type(), shape, {}, number_node(next_key()));
}

template <bool AllBits>
NodeRef uniform_of_bits(const Call& call) {
  const NodeRef bits = call.tensor(0, Type::u4x32);
  if (bits->type != Type::u4x32) fail("random bits are uint4x32, not {}", facts(bits->type).name);
  return uniform_node(bits, call.real_type(), AllBits);
}

}  // namespace

void add_makers(Callables& all) {
  constexpr std::size_t any = Callable::any;
  all["zeros"] = {"shape", 0, any, [](const Call& call) { return filled(call, call.size(), 0); }};
  all["ones"] = {"shape", 0, any, [](const Call& call) { return filled(call, call.size(), 1); }};
  all["full"] = {"shape, value", 2, any, [](const Call& call) {
                   return filled(call, call.size() - 1, call.number(call.size() - 1));
                 }};
  all["arange"] = {"[start,] stop, [step]", 1, 3, range_of};
  all["linspace"] = {"first, last, count", 3, 3, evenly_spaced};
  all["eye"] = {"rows, [columns]", 1, 2, identity};
  all["random_uniform"] = {"shape", 0, any, drawn<Distribution::uniform>};
  all["random_normal"] = {"shape", 0, any, drawn<Distribution::normal>};
  all["uniform"] = {"bits", 1, 1, uniform_of_bits<true>};
  all["uniform1"] = {"bits", 1, 1, uniform_of_bits<false>};
}

}  // namespace weft::detail::text
