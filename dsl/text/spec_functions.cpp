#include "dsl/text/spec_functions.hpp"
#include "dsl/graph/spec_call.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/source.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>
#include <memory>

namespace weft::detail::text {
namespace {

/// The operands of a spec function, sorted by their kinds.
struct SpecOperands {
  explicit SpecOperands(const Call& call) {
    for (std::size_t i = 0; i < call.size(); ++i) {
      const Operand::Kind kind = call.operands[i].kind;
      (kind == Operand::Kind::string ? strings
       : kind == Operand::Kind::dim  ? dims
                                     : tensors)
          .push_back(i);
    }
  }
  std::vector<std::size_t> strings, dims, tensors;
};

/// Parses ahead of the library, to point into the string.
void require_good_spec(const Operand& text, Use use, const SpecOperands& sorted, const Call& call) {
  std::vector<GivenExtent> dims;
  for (const std::size_t i : sorted.dims) dims.push_back({call.operands[i].text});
  const auto spec = std::make_unique<Spec>(
      parse_spec(text.text, use, static_cast<int>(sorted.tensors.size()), dims));
  if (!spec->failed()) return;
  const bool written_here = text.place.find_first_of("\"'") == 0;
  fail_in(text.place.substr(written_here ? 1 + spec->error_position : 0), "spec {}: {}",
          in_quotes(text.text), in_program_terms(std::string(spec->error.view())));
}

NodeRef apply_spec(const SpecFunction& function, const Call& call, std::size_t strings = 1) {
  const SpecOperands sorted(call);
  if (sorted.strings.empty()) fail("{} needs a spec in quotes", function.name);
  if (sorted.strings.size() > strings) call.tensor(sorted.strings[strings]);
  const Operand& spec = call.operands[sorted.strings[0]];
  require_good_spec(spec, function.use, sorted, call);

  const auto [nodes, type] = call.meet(sorted.tensors, function.averages ? on::inexact : on::all);
  std::vector<Argument> arguments;
  for (const NodeRef& node : nodes) arguments.push_back({node});
  for (const std::size_t i : sorted.dims) {
    arguments.push_back({{}, call.operands[i].text, call.operands[i].extent});
  }
  const auto count = static_cast<int>(nodes.size());
  const Type result =
      result_type(function, spec.text, count, type, count == 1 && is_truth(*nodes[0]));
  return spec_node_of(function, spec.text,
                      count == 1 ? with_counts_narrowed(result, *nodes[0]) : result, arguments);
}

NodeRef contract_by_symbols(const Call& call) {
  const bool combines = call.operands[2].kind == Operand::Kind::string;
  const auto row_of = [](std::string_view symbol) { return find_op(&OpFacts::symbol, symbol); };
  call.string(0);
  return apply_spec({"contract", Use::contract, row_of(call.string(1)),
                     row_of(combines ? call.string(2) : "+"), combines ? 2 : 1},
                    call, combines ? 3 : 2);
}

NodeRef reduce_by_name(const Call& call) {
  call.string(0);
  return apply_spec(reduce_function(call.string(1)), call, 2);
}

NodeRef compose_two(const Call& call) {
  const auto [nodes, type] = call.meet(std::array<std::size_t, 2>{0, 1}, on::numbers);
  if (type == Type::u4x32) fail("compose isn't defined on {}", facts(type).name);
  return meeting_node(Meeting::compose, result_type({}, {}, 2, type, false), {nodes[0], nodes[1]});
}

Operand given_extent(const Call& call) {
  Operand dim = call.string(0);
  if (dim.text.empty()) fail_in(call.operands[0].place, "an axis's name can't be empty");
  dim.kind = Operand::Kind::dim;
  dim.extent = call.integer(1);
  return dim;
}

}  // namespace

std::span<const SpecFunction> plain_spec_functions() {
  static constexpr SpecFunction all[] = {Einsum::value, Tropical::value, OuterSum::value,
                                         Einmax::value, Concat::value,   Rearrange::value,
                                         Repeat::value};
  return all;
}

SpecFunction reduce_function(std::string_view how) {
  if (how == "sum") return Reduce<"sum">::value;
  if (how == "mean") return Reduce<"mean">::value;
  if (how == "max") return Reduce<"max">::value;
  if (how == "min") return Reduce<"min">::value;
  if (how == "prod") return Reduce<"prod">::value;
  fail("the reduction {} isn't sum, mean, max, min or prod", in_quotes(how));
}

std::string in_program_terms(std::string message) {
  if (message.find("dim<\"") != std::string::npos) {
    boost::replace_all(message, "dim<\"", "dim(\"");
    boost::replace_all(message, "\">(n)", "\", n)");
    boost::replace_all(message, "\">", "\", n)");
  }
  boost::replace_all(message, "cast<T>(...)", "f32(...) or the like");
  return message;
}

void add_spec_functions(Callables& all) {
  for (const SpecFunction& function : plain_spec_functions()) {
    all[function.name] = {"spec, x, ...", 2, Callable::any,
                          [&function](const Call& call) { return apply_spec(function, call); }};
  }
  all["contract"] = {"spec, fold, [combine,] x, ...", 3, Callable::any, contract_by_symbols};
  all["reduce"] = {"pattern, how, x, ...", 3, Callable::any, reduce_by_name};
  all["compose"] = {"w, x", 2, 2, compose_two};
  all["dim"] = {"axis, extent", 2, 2, given_extent};
}

}  // namespace weft::detail::text
