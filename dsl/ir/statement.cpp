#include "dsl/ir/statement.hpp"

#include <algorithm>

namespace weft::detail {

int add_buffer(std::vector<Buffer>& buffers, Buffer buffer) {
  buffer.group = static_cast<int>(buffers.size());
  return buffers.emplace_back(std::move(buffer)).group;
}

std::vector<Access*> Write::accesses() {
  std::vector<Access*> all{&target};
  for (Step& step : formula.steps) {
    if (step.has_access()) all.push_back(&step.access);
  }
  for (Bound& bound : bounds) all.push_back(&bound.position);
  return all;
}

std::vector<const Access*> Write::accesses() const {
  const std::vector<Access*> all = const_cast<Write&>(*this).accesses();
  return {all.begin(), all.end()};
}

void Write::prune() { formula.prune(std::array{&value, &index}); }

void Write::rebuild() {
  Formula rebuilt;
  FormulaCopy copy(formula, rebuilt);
  index = copy(index);
  value = copy(value);
  formula = std::move(rebuilt);

  prune();
}

void Statement::tidy_axes() { rearrange_axes(space, accesses(), stride_order(target)); }

void Statement::make_check(std::int64_t below, Complaint why) {
  role = Role::check;
  limit = below;
  complaint = std::move(why);
  target = {.strides = Strides(space.size(), 0)};
  index = no_step;
  fold = nullptr;
  clears = false;
}

bool Statement::can_clear() const {
  if (index != no_step || may_collide(space, target)) return false;
  std::vector<int> bounded(space.size());
  for (const Bound& bound : bounds) {
    int moving = 0, reduced = 0;
    for (std::size_t axis = 0; axis < space.size(); ++axis) {
      if (bound.position.strides[axis] == 0 || space[axis].extent == 1) continue;
      ++(target.strides[axis] != 0 ? moving : reduced);
      if (++bounded[axis] > 1) return false;
    }
    if (moving != 1 || reduced != 1) return false;
  }
  return true;
}

bool is_contraction(const Space& space, const Write& write) {
  const Step& root = write.formula[write.value];
  const bool extreme = write.fold == op_of<ops::Max>() || write.fold == op_of<ops::Min>();
  if (!(root.is<ops::Mul>() && write.fold == op_of<ops::Add>()) &&
      !(root.is<ops::Add>() && extreme))
    return false;
  if ((root.type != Type::f32 && root.type != Type::f64) || write.index != no_step) return false;
  const Step &a = write.formula[root.operands[0]], &b = write.formula[root.operands[1]];
  if (!a.is_plain_load() || !b.is_plain_load()) return false;
  bool shares_reduced_axis = false, reuses = false;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (space[axis].extent == 1) continue;
    const bool in_a = a.access.strides[axis] != 0, in_b = b.access.strides[axis] != 0;
    if (write.target.strides[axis] == 0) {
      shares_reduced_axis = shares_reduced_axis || (in_a && in_b);
    } else {
      reuses = reuses || in_a != in_b;
    }
  }
  return shares_reduced_axis && reuses;
}

bool has_batch_axis(const Space& space, const Write& contraction) {
  const Formula& formula = contraction.formula;
  const Step& root = formula[contraction.value];
  const Access &a = formula[root.operands[0]].access, &b = formula[root.operands[1]].access;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (space[axis].extent > 1 && a.strides[axis] != 0 && b.strides[axis] != 0 &&
        contraction.target.strides[axis] != 0)
      return true;
  }
  return false;
}

Cell neutral_of(const Op& fold, Type compute) { return cell_of(fold.neutral, compute); }

void unfold_pointwise(const Space& space, Write& write) {
  if (write.fold == nullptr || write.index != no_step || stands_still(space, write.target) ||
      may_collide(space, write.target)) {
    return;
  }
  Formula& formula = write.formula;
  const Type type = formula[write.value].type;
  const bool is_logic = write.fold == op_of<ops::Or>() || write.fold == op_of<ops::And>();
  if (!write.clears) {
    write.value =
        formula.apply(*write.fold, std::array{formula.load(write.target, type), write.value});
  } else if (!write.fold->reassociates || is_logic) {
    write.value = formula.apply(
        *write.fold,
        std::array{formula.constant(neutral_of(*write.fold, type), type), write.value});
  }
  write.fold = nullptr;
  write.clears = false;
}

}  // namespace weft::detail
