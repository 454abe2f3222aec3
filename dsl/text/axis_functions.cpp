// A program's reductions, movement and indexing.
#include <weft/expr/indexing.hpp>
#include <weft/expr/movement.hpp>
#include <weft/expr/reductions.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/source.hpp"

#include <numeric>
#include <utility>

namespace weft::detail::text {
namespace {

NodeRef reduce_axes(Reduction kind, std::string_view name, const Call& call) {
  const NodeRef x = call.unbound(0, Type::none);
  if (!is_defined_on(kind, x->type)) fail("{} isn't defined on {}", name, facts(x->type).name);
  const bool given = call.size() > 1;
  const Axes axes = given ? call.axes(1) : Axes(-1);
  return reduction_node(kind, x,
                        with_counts_narrowed(reduction_type(kind, x->type, is_truth(*x)), *x),
                        given || is_running(kind) ? &axes : nullptr, Reduced::drop);
}

/// All but the first operand, in one type.
std::vector<NodeRef> parts_of(const Call& call) {
  std::vector<std::size_t> places(call.size() - 1);
  std::iota(places.begin(), places.end(), 1);
  const Type type = call.meet(places, on::all).type;
  std::vector<NodeRef> parts;
  for (const std::size_t i : places) {
    parts.push_back(bind_node(call.unbound(i, type), Family::tensor, type, {}));
  }
  return parts;
}

NodeRef indices_in(const Call& call, std::size_t place) {
  NodeRef indices = call.tensor(place, Type::i64);
  if (!is_whole(indices->type)) {
    fail_in(call.operands[place].place, "indices are integers, not {}; convert them with i64(...)",
            facts(indices->type).name);
  }
  return indices;
}

template <auto Make>
NodeRef by_indices(const Call& call) {
  const NodeRef indices = indices_in(call, 2);
  return Make(call.tensor(0), call.axis(1), indices);
}

NodeRef add_slices(const Call& call) {
  constexpr std::size_t summed[] = {0, 3};
  const Type type = call.meet(summed, on::numbers).type;
  const auto in_type = [&](std::size_t i) {
    return bind_node(call.unbound(i, type), Family::tensor, type, {});
  };
  return scatter_node(in_type(0), call.axis(1), indices_in(call, 2), in_type(3),
                      Scattering::add_slices);
}

NodeRef roll_along(const Call& call) {
  const AxisId axis = call.size() > 2 ? call.axis(2) : AxisId(0);
  return roll_node(call.tensor(0), call.integer(1), call.size() > 2 ? &axis : nullptr);
}

NodeRef slice_axis(const Call& call) {
  return slice_node(call.tensor(0), call.axis(1),
                    {call.integer(2), call.size() > 3 ? call.integer(3) : Range::open,
                     call.size() > 4 ? call.integer(4) : 1});
}

NodeRef pad_axis(const Call& call) {
  return pad_node(call.tensor(0), call.axis(1), call.integer(2), call.integer(3),
                  call.size() > 4 ? call.number(4) : Number());
}

NodeRef transpose_rows(const Call& call) {
  const NodeRef x = call.tensor(0);
  return meeting_node(Meeting::transpose, x->type, {x});
}

}  // namespace

void add_axis_functions(Callables& all) {
  constexpr std::size_t any = Callable::any;
  constexpr std::pair<std::string_view, Reduction> reductions[] = {
      {"sum", Reduction::sum},
      {"prod", Reduction::prod},
      {"cumsum", Reduction::cumsum},
      {"cumprod", Reduction::cumprod},
      {"cummax", Reduction::cummax},
      {"variance", Reduction::variance},
      {"norm", Reduction::norm},
      {"mean", Reduction::mean},
      {"amax", Reduction::amax},
      {"amin", Reduction::amin},
      {"argmax", Reduction::argmax},
      {"argmin", Reduction::argmin},
      {"logsumexp", Reduction::logsumexp}};
  for (const auto& row : reductions) {
    all[row.first] = {"x, axes...", 1, any,
                      [row](const Call& call) { return reduce_axes(row.second, row.first, call); }};
  }

  using C = const Call&;
  using Make = NodeRef (*)(C);
  struct Row {
    std::string_view name, parameters;
    std::size_t fewest, most;
    Make make;
  };
  constexpr Row rows[] = {
      {"reshape", "x, shape", 2, any,
       [](C c) { return reshape_node(c.tensor(0), c.shape(1, c.size())); }},
      {"expand", "x, shape", 2, any,
       [](C c) { return expand_node(c.tensor(0), c.shape(1, c.size())); }},
      {"flatten", "x", 1, 1, [](C c) { return flatten_node(c.tensor(0), 0, -1); }},
      {"permute", "x, axes...", 2, any, [](C c) { return permute_node(c.tensor(0), c.axes(1)); }},
      {"flip", "x, axes...", 2, any, [](C c) { return flip_node(c.tensor(0), c.axes(1)); }},
      {"select", "x, axis, index", 3, 3,
       [](C c) { return select_node(c.tensor(0), c.axis(1), c.integer(2)); }},
      {"unsqueeze", "x, axis", 2, 2,
       [](C c) { return unsqueeze_node(c.tensor(0), c.position(1)); }},
      {"as_batch", "x, [count]", 1, 2,
       [](C c) { return as_batch_node(c.tensor(0), c.size() > 1 ? c.position(1) : 1); }},
      {"as_matrix", "x, [inputs]", 1, 2,
       [](C c) { return as_matrix_node(c.tensor(0), c.size() > 1 ? c.position(1) : 1); }},
      {"stack", "axis, x, ...", 2, any, [](C c) { return stack_node(parts_of(c), c.position(0)); }},
      {"join", "axis, x, ...", 2, any, [](C c) { return join_node(parts_of(c), c.axis(0)); }},
      {"axis_index", "x, axis", 2, 2, [](C c) { return axis_index_node(c.tensor(0), c.axis(1)); }},
      {"transpose", "x", 1, 1, transpose_rows},
      {"slice", "x, axis, begin, [end, [step]]", 3, 5, slice_axis},
      {"pad", "x, axis, before, after, [value]", 4, 5, pad_axis},
      {"roll", "x, shift, [axis]", 2, 3, roll_along},
      {"one_hot", "indices, classes", 2, 2,
       [](C c) { return one_hot_node(indices_in(c, 0), c.integer(1), c.real_type()); }},
      {"index_add", "x, axis, indices, values", 4, 4, add_slices},
      {"take", "x, axis, indices", 3, 3, by_indices<take_node>},
      {"gather", "x, axis, indices", 3, 3, by_indices<gather_node>}};
  for (const Row& row : rows) all[row.name] = {row.parameters, row.fewest, row.most, row.make};
}

}  // namespace weft::detail::text
