// The one entry to spec parsing: reads the text, then checks it against the call that it is in.
#pragma once
#include <weft/core/text.hpp>
#include <weft/spec/einops.hpp>
#include <weft/spec/native.hpp>
#include <weft/spec/numpy.hpp>
#include <weft/spec/spec.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace weft::detail {

/// The kind of function that a spec is given to.
enum class Use : std::uint8_t { contract, concat, assign, rearrange, repeat, reduce };

/// A `dim` argument. The extent is -1 where it is captured, or not known while compiling.
struct GivenExtent {
  std::string_view name;
  std::int64_t extent = -1;
};

/// Whether a name is a part of a `^` axis and nothing else.
constexpr bool is_skipped_part(const Spec& spec, int id) {
  if (spec.names[id].uses != 1) return false;
  for (const Item& item : spec.items) {
    for (int i = 0; item.kind == Item::concat && i < item.part_count; ++i) {
      if (spec.part(item, i).kind == Part::name && spec.part(item, i).id() == id) return true;
    }
  }
  return false;
}

/// False if the list lacks its name.
template <class List>
constexpr bool give_extent(Spec& spec, List& list, const GivenExtent& dim) {
  const int id = Spec::find(list, dim.name);
  if (id < 0) return false;
  if (list[id].given) spec.fail(list[id].position, "two dims for axis ", dim.name);
  list[id].given = true;
  list[id].extent = dim.extent;
  return true;
}

/// One name may be both an axis and a stride, as where windows just touch.
constexpr void give_extents(Spec& spec, std::span<const GivenExtent> dims) {
  for (const GivenExtent& dim : dims) {
    const bool is_factor = give_extent(spec, spec.factors, dim);
    if (!give_extent(spec, spec.names, dim) && !give_extent(spec, spec.variables, dim) &&
        !is_factor)
      spec.fail(0, "no axis ", dim.name, " for dim<\"", dim.name, "\">");
  }
}

constexpr void put_in_factors(Spec& spec) {
  for (const Name& factor : spec.factors) {
    if (!factor.given)
      spec.fail(factor.position, factor.text, " has no value; add dim<\"", factor.text, "\">(n)");
    if (factor.extent == 0 || factor.extent >= largest_number)
      spec.fail(factor.position, "the stride or dilation ", factor.text, " can't be ",
                factor.extent);
  }
  for (int at = 0; at < spec.items.count && spec.factors.count > 0; ++at) {
    Item& item = spec.items[at];
    if (item.named_stride >= 0) item.stride = spec.factors[item.named_stride].extent;
    if (item.named_dilation >= 0) item.amount = spec.factors[item.named_dilation].extent;
    if (item.kind == Item::strided && item.side == spec.operands && !spec.assigned &&
        item.stride > 0 && item.amount >= item.stride)
      spec.fail(item.position, "a result's offset must be below its stride");
  }
}

constexpr void check_names(Spec& spec, Use use) {
  const bool may_add = use != Use::rearrange && use != Use::reduce;
  const bool may_drop = use != Use::rearrange && use != Use::repeat && use != Use::concat;
  for (int id = 0; id < spec.names.count; ++id) {
    const Name& name = spec.names[id];
    const Message shown = name.text.empty() && name.given
                              ? Message::of(name.extent)
                              : Message::of(name.text.empty() ? "_" : name.text);
    if (!spec.in_operand(name) && use != Use::assign && !(name.given && may_add)) {
      spec.fail(name.position, "result axis ", shown, " is in no operand",
                may_add ? " and has no dim" : "; repeat adds axes");
    }
    if (!spec.in_result(name) && !may_drop && !is_skipped_part(spec, id)) {
      spec.fail(name.position, "axis ", shown,
                " is missing from the result, and nothing reduces it");
    }
  }
  for (const Name& variable : spec.variables) {
    if (variable.uses == 0 || spec.dialect == Dialect::numpy) continue;
    if (!spec.in_operand(variable) && use != Use::assign) {
      spec.fail(variable.position, "result row variable is in no operand");
    }
    if (!spec.in_result(variable) && !may_drop) {
      spec.fail(variable.position,
                "row variable is missing from the result, and nothing reduces it");
    }
  }
}

/// einops has one operand, so all but one name of a group in it need a `dim`.
constexpr void check_einops_groups(Spec& spec) {
  for (const Item& item : spec.items) {
    int open = 0;
    for (int i = 0; item.kind == Item::group && item.side == 0 && i < item.part_count; ++i) {
      open += spec.names[spec.part(item, i).id()].given ? 0 : 1;
    }
    if (open > 1) spec.fail(item.position, "this group needs a dim for all but one of its axes");
  }
}

constexpr void check_concat(Spec& spec) {
  for (const Item& item : spec.items) {
    if (item.kind == Item::concat && item.side == spec.operands) return;
  }
  spec.fail(spec.text.size(), "concat needs a '^' in the result");
}

/// `operands` is how many the call has, or -1 to accept any number.
constexpr Spec parse_spec(std::string_view text, Use use, int operands,
                          std::span<const GivenExtent> dims = {}) {
  Spec spec;
  spec.text = text;
  spec.assigned = use == Use::assign;
  if (text.size() > max_spec_length) {
    spec.fail(0, "longer than ", max_spec_length, " characters");
  } else if (use >= Use::rearrange) {
    parse_einops(spec);
  } else if (find_in(text, "=>") != text.npos) {
    NativeParser(spec).parse();
  } else {
    parse_numpy(spec);
  }
  if (spec.failed()) return spec;
  if (operands >= 0 && operands != spec.operands) {
    spec.fail(0, "needs ", spec.operands, spec.operands == 1 ? " operand" : " operands",
              " but has ", operands);
  }
  give_extents(spec, dims);
  put_in_factors(spec);
  check_names(spec, use);
  if (spec.dialect == Dialect::einops) check_einops_groups(spec);
  if (use == Use::concat) check_concat(spec);
  return spec;
}

/// How operands meet where no spec is written.
enum class Meeting : std::uint8_t { pointwise, compose, transpose };

/// The spec that a meeting stands for. Under `compose`, a third operand is added pointwise.
constexpr Spec implied_spec(Meeting meeting, int operands, bool assigned = false) {
  constexpr std::string_view pointwise[] = {"...|...->...=>...|...->...",
                                            "...|...->...;...|...->...=>...|...->...",
                                            "...|...->...;...|...->...;...|...->...=>...|...->..."};
  constexpr std::string_view compose[] = {
      "...|..inner..->...;...|...->..inner..=>...|...->...",
      "...|..inner..->...;...|...->..inner..;...|...->...=>...|...->..."};
  const std::string_view text = meeting == Meeting::pointwise ? pointwise[operands - 1]
                                : meeting == Meeting::compose
                                    ? compose[operands - 2]
                                    : "...|..in..->..out..=>...|..out..->..in..";
  Spec spec = parse_spec(text, assigned ? Use::assign : Use::contract, operands);
  if (assigned || operands > 1) spec.broadcasts = (1U << row_count) - 1;
  if (meeting == Meeting::compose && !assigned) spec.broadcasts = 1U << batch_row;
  return spec;
}

}  // namespace weft::detail
