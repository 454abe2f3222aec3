#include "dsl/ir/statement.hpp"
#include "dsl/ir/product.hpp"

#include <algorithm>
#include <limits>

namespace weft::detail {

int add_buffer(std::vector<Buffer>& buffers, Buffer buffer) {
  buffer.group = static_cast<int>(buffers.size());
  return buffers.emplace_back(buffer).group;
}

kind::Scatter Write::in_order() const {
  if (const auto* scatter = as<kind::Scatter>()) return *scatter;
  if (const auto* reduce = as<kind::Reduce>()) return {reduce->fold, reduce->clears};
  if (const auto* product = as<kind::Product>()) return {product->fold, product->clears};
  if (const auto* windows = as<kind::Windows>()) return {windows->fold};
  return {.clears = is<kind::Tuples>(), .index = is<kind::Call>() ? value : no_step};
}

SmallVector<Store, 1> Write::parts() const {
  SmallVector<Store, 1> all{{target, value}};
  if (const auto* tuples = as<kind::Tuples>())
    all.insert(all.end(), tuples->others.begin(), tuples->others.end());
  if (const auto* call = as<kind::Call>()) {
    for (const Access& other : call->others) all.push_back({other, value});
  }
  return all;
}

const Access* Write::target_in(int buffer) const {
  if (const auto* tuples = as<kind::Tuples>()) {
    for (const Store& other : tuples->others) {
      if (other.target.buffer == buffer) return &other.target;
    }
  }
  if (const auto* call = as<kind::Call>()) {
    const auto other = std::ranges::find(call->others, buffer, &Access::buffer);
    if (other != call->others.end()) return &*other;
  }
  return target.buffer == buffer ? &target : nullptr;
}

int Write::operand() const {
  const auto* const tuples = as<kind::Tuples>();
  return tuples != nullptr && finds_place(tuples->fold) ? tuples->others[0].value : value;
}

void Write::classify(const Space& space) {
  const bool is_plain = is<kind::Scatter>() || is<kind::Map>() || is<kind::Reduce>() ||
                        is<kind::Product>() || is<kind::Windows>();
  if (!is_plain) return;
  const kind::Scatter general = in_order();
  kind = general;
  if (general.index != no_step) return;
  if (general.fold == nullptr) {
    if (!stands_still(space, target) && !may_collide(space, target)) kind = kind::Map();
  } else if (general.fold->reassociates) {
    const kind::Reduce reduce{general.fold, general.clears};
    if (may_collide(space, target)) {
      kind = kind::Windows{general.fold};
    } else if (const std::optional<kind::Product> product = as_product(space, *this, reduce)) {
      kind = *product;
    } else {
      kind = reduce;
    }
  }
}

SmallVector<int*, 2> Write::roots() {
  SmallVector<int*, 2> all{&value};
  if (auto* scatter = std::get_if<kind::Scatter>(&kind)) all.push_back(&scatter->index);
  if (auto* tuples = std::get_if<kind::Tuples>(&kind)) {
    for (Store& other : tuples->others) all.push_back(&other.value);
  }
  if (auto* call = std::get_if<kind::Call>(&kind)) {
    for (int& operand : call->operands) all.push_back(&operand);
  }
  return all;
}

std::vector<Access*> Write::accesses() {
  std::vector<Access*> all{&target};
  if (auto* tuples = std::get_if<kind::Tuples>(&kind)) {
    for (Store& other : tuples->others) all.push_back(&other.target);
  }
  if (auto* call = std::get_if<kind::Call>(&kind)) {
    for (Access& other : call->others) all.push_back(&other);
  }
  for (Step& step : formula.steps) {
    if (step.has_access()) all.push_back(&step.access);
  }
  if (auto* scan = std::get_if<kind::Scan>(&kind)) all.push_back(&scan->position);
  for (Bound& bound : bounds) all.push_back(&bound.position);
  return all;
}

std::vector<const Access*> Write::accesses() const {
  const std::vector<Access*> all = const_cast<Write&>(*this).accesses();
  return {all.begin(), all.end()};
}

void Write::prune() {
  const SmallVector<int*, 2> used = roots();
  formula.prune({used.data(), used.size()});
}

void Write::rebuild() {
  Formula rebuilt;
  FormulaCopy copy(formula, rebuilt);
  for (int* root : roots()) *root = copy(*root);
  formula = std::move(rebuilt);
  prune();
}

void Statement::tidy_axes() { rearrange_axes(space, accesses(), stride_order(target)); }

void Statement::make_check(kind::Check check) {
  kind = std::move(check);
  derivative = Derivative::none;
  target = {.strides = Strides(space.size(), 0)};
}

bool Statement::can_clear() const {
  if (index() != no_step || may_collide(space, target)) return false;
  std::vector<int> bounded(space.size());
  for (const Bound& bound : bounds) {
    int moving = 0, reduced = 0;
    for (const int axis : moving_axes(space, bound.position)) {
      ++(target.strides[axis] != 0 ? moving : reduced);
      if (++bounded[axis] > 1) return false;
    }
    if (moving != 1 || reduced != 1) return false;
  }
  return true;
}

Statement map_before(const Statement& reader, Space space, Access target) {
  Statement map;
  map.space = std::move(space);
  map.target = std::move(target);
  map.kind = kind::Map();
  map.phase = reader.phase;
  map.origins = reader.origins;
  return map;
}

std::vector<const Access*> call_accesses(const Write& call) {
  std::vector<const Access*> all{&call.target};
  for (const Access& other : call.as<kind::Call>()->others) all.push_back(&other);
  for (const int operand : call.as<kind::Call>()->operands)
    all.push_back(&call.formula[operand].access);
  return all;
}

std::size_t other_end_of_loop(std::span<const Statement> statements, std::size_t place) {
  const bool goes_on = statements[place].is<kind::Begin>();
  for (int open = 0;; goes_on ? ++place : --place) {
    open += statements[place].is<kind::Begin>() ? 1 : statements[place].is<kind::End>() ? -1 : 0;
    if (open == 0) return place;
  }
}

int copy_stored_value(Statement writer, const Access& load, const Space& space, Formula& into) {
  writer.tidy_axes();
  const std::optional<AxisMap> map = AxisMap::between(writer.space, writer.target, space, load);
  if (!map) return no_step;
  return FormulaCopy(writer.formula, into, [&](const Step& own) {
    return copy_access(into, own, (*map)(own.access));
  })(writer.value);
}

Term finite_shift(Formula& formula, int maximum) {
  const Type type = formula[maximum].type;
  const double lowest = type == Type::f32 ? std::numeric_limits<float>::lowest()
                                          : std::numeric_limits<double>::lowest();
  return formula.term(formula.apply<ops::Max>({maximum, formula.number(lowest, type)}));
}

Cell neutral_of(const Op& fold, Type type) {
  if (!is_whole(type) || type == Type::boolean || compute_type(type) == type)
    return cell_of(fold.neutral, compute_type(type));
  const double codes = 1 << facts(type).bits,
               lowest = facts(type).category == Category::integer ? -codes / 2 : 0;
  return cell_of(std::clamp(fold.neutral, lowest, lowest + codes - 1), compute_type(type));
}

void unfold_pointwise(const Space& space, Write& write) {
  if (write.fold() == nullptr || write.index() != no_step || stands_still(space, write.target) ||
      may_collide(space, write.target)) {
    return;
  }
  Formula& formula = write.formula;
  const Type type = formula[write.value].type;
  const bool is_logic = write.fold() == op_of<ops::Or>() || write.fold() == op_of<ops::And>();
  if (!write.clears()) {
    write.value =
        formula.apply(*write.fold(), std::array{formula.load(write.target, type), write.value});
  } else if (!write.fold()->reassociates || is_logic) {
    write.value = formula.apply(
        *write.fold(),
        std::array{formula.constant(neutral_of(*write.fold(), type), type), write.value});
  }
  write.kind = kind::Map();
}

}  // namespace weft::detail
