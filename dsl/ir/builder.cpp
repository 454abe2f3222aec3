#include "dsl/ir/builder.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/ir/notes.hpp"

#include <algorithm>
#include <set>

namespace weft::detail {

Value Value::number(const Number& number) {
  return {no_buffer, number.type, {}, 0, {}, cell_of(number, number.type)};
}

Value Value::hollow(const Shape& shape) {
  return {.shape = shape, .strides = Strides(shape.axes().size(), 0)};
}

Value Value::viewed(const Dimensions& dimensions, std::int64_t skipped) const {
  Value view{buffer, type, shape_from(dimensions), offset + skipped, {}, constant};
  for (const Dimension& dimension : dimensions) view.strides.push_back(dimension.stride);
  return view;
}

Value Value::first_slice() const {
  const Dimensions all = dimensions();
  return viewed({all.begin() + 1, all.end()});
}

Access Value::access(const Shape& space) const {
  Access result{buffer, offset, Strides(space.axes().size(), 0)};
  std::size_t own = 0, end = 0;
  for (int row = 0; row < row_count; ++row) {
    const std::span<const Axis> axes = row_of(shape, row);
    end += row_of(space, row).size();
    for (std::size_t i = 0; i < axes.size(); ++i, ++own) {
      if (axes[i].extent != 1) result.strides[end - axes.size() + i] = strides[own];
    }
  }
  return result;
}

Value Builder::temporary(Type type, const Shape& shape, Quantisation quantisation) {
  const auto buffer = static_cast<int>(program.buffers.size());
  program.buffers.push_back({type, shape.size(), false, buffer, quantisation});
  if (notes) notes->note_buffer(buffer, {origin, shape});
  return {buffer, type, shape, 0, packed_strides(shape)};
}

Value Builder::external(const Stored& stored) {
  const Storage& storage = *stored.storage;
  const auto [entry, is_new] =
      externals_.emplace(&storage, static_cast<int>(program.buffers.size()));
  const int buffer = entry->second;
  const Type type = is_grouped(storage.type) ? Type::f32 : storage.type;
  if (is_new) {
    program.buffers.push_back(
        {type, stored.shape.size(), true, buffer, storage.memory.quantisation});
    if (type != storage.type) program.buffers.back().grouping = grouping_in(storage.memory.base);
    const auto moved = std::ranges::find(starts, &storage, &BufferArgument::storage);
    arguments.hold(buffer, stored.storage, moved != starts.end() ? moved->start : 0);
    if (notes) {
      const bool packed = stored.offset == 0 && are_packed(stored.shape, stored.strides);
      notes->note_buffer(buffer, {origin, stored.shape, packed});
    }
    if (!regions_.empty()) {
      join_overlapping(buffer);
    } else if (storage.borrowed() && storage.byte_count() > 0) {
      for (const auto& known : externals_) join_overlapping(known.second);
    }
  }
  return {buffer, type, stored.shape, stored.offset - arguments[buffer].start, stored.strides};
}

void Builder::join_overlapping(int buffer) {
  const Storage& storage = *arguments[buffer].storage;
  if (storage.byte_count() == 0) return;
  auto begin = reinterpret_cast<std::uintptr_t>(storage.memory.base);
  Region joined{begin + storage.byte_count(), buffer};
  auto other = regions_.lower_bound(begin);
  if (other != regions_.begin() && std::prev(other)->second.end > begin) --other;
  for (; other != regions_.end() && other->first < joined.end; other = regions_.erase(other)) {
    const int group = other->second.group;
    if (joined.group == buffer) {
      program.buffers[buffer].group = joined.group = group;
    } else {
      for (Buffer& each : program.buffers)
        each.group = each.group == group ? joined.group : each.group;
    }
    begin = std::min(begin, other->first);
    joined.end = std::max(joined.end, other->second.end);
  }
  regions_.emplace(begin, joined);
}

void Builder::place(int buffer, const Ref<Storage>& storage) {
  program.buffers[buffer].is_argument = true;
  arguments.hold(buffer, storage);
  storage->memory.quantisation = program.buffers[buffer].quantisation;
}

bool Builder::fills_temporary(const Value& value) const {
  return value.buffer != no_buffer && !is_external(value.buffer) && value.offset == 0 &&
         are_packed(value.shape, value.strides) &&
         program.buffers[value.buffer].size == value.shape.size();
}

bool Builder::may_overlap(int a, int b) const {
  return a != no_buffer && b != no_buffer && program.buffers[a].group == program.buffers[b].group;
}

Shape Builder::resolve(const Shape& shape) {
  if (is_static(shape)) return shape;
  Dimensions dimensions = dimensions_of(shape);
  for (Dimension& dimension : dimensions) {
    Axis& axis = dimension.axis;
    if (axis.extent >= 0) continue;
    auto bound = std::ranges::find(bindings, axis.name, &Bindings::value_type::first);
    if (bound == bindings.end()) {
      if (!assumed_extent)
        fail("no input gives an extent to {} in shape {}", axis.name.empty() ? "_" : axis.name,
             shape);
      bound = bindings.emplace(bound, axis.name, *assumed_extent);
    }
    axis = {bound->second, axis.label};
  }
  return shape_from(dimensions);
}

SpaceAxis Builder::space_axis(const Axis& axis) {
  if (!axis.has_length()) return {axis.extent};
  auto cell = std::ranges::find(lengths, axis.name, &LengthCell::name);
  if (cell == lengths.end())
    cell = lengths.insert(cell, {axis.name, external(Stored::zeros(Type::i64, {})).buffer});
  return {axis.extent, cell->buffer};
}

Value Builder::extent_of(const Axis& axis) {
  if (!axis.has_length()) return Value::number(axis.extent);
  return {space_axis(axis).length, Type::i64, {}, 0, {}};
}

void Builder::emit(Statement statement) {
  const double points = point_count(statement.space);
  if (points == 0) return;
  if (points > static_cast<double>(max_extent))
    fail("it would take {:.3g} steps, and the most is 2^58", points);
  if (statement.clears()) unfold_pointwise(statement.space, statement);
  statement.prune();
  // A large program is planned at the speed of memory, so spare room costs time.
  statement.formula.steps.shrink_to_fit();
  statement.classify(statement.space);
  if (!differentiable) statement.derivative = Statement::Derivative::none;
  statement.phase = origin.backward ? Statement::Phase::backward : Statement::Phase::forward;
  statement.origins = {origin};
  program.statements.push_back(std::move(statement));
}

void Builder::emit_into_cleared(std::vector<Statement> statements, const Value& whole,
                                const Op* fold, std::optional<Type> bound_as) {
  const Cell start = fold != nullptr ? neutral_of(*fold, bound_as.value_or(whole.type)) : Cell();
  const bool kernels_start_alike =
      fold == nullptr || start == neutral_of(*fold, compute_type(whole.type));
  std::erase_if(statements,
                [](const Statement& statement) { return point_count(statement.space) == 0; });
  // No fill is needed if the statements share out the elements between them.
  std::int64_t covered = 0;
  std::set<std::int64_t> starts;
  for (const Statement& statement : statements) {
    auto open_lengths = std::ranges::count_if(whole.shape.axes(), &Axis::has_length);
    for (std::size_t axis = 0; axis < statement.space.size(); ++axis) {
      if (statement.space[axis].length != no_buffer && statement.target.strides[axis] != 0)
        --open_lengths;
    }
    const bool may_fold_nothing = !statement.bounds.empty();
    const bool owns_its_part = statement.can_clear() && open_lengths == 0 &&
                               (kernels_start_alike || !may_fold_nothing) &&
                               starts.insert(statement.target.offset).second;
    covered +=
        owns_its_part ? footprint(statement.space, statement.target) : whole.shape.size() + 1;
  }
  const bool tiles = covered == whole.shape.size();
  if (!tiles) fill(whole, start);
  for (Statement& statement : statements) {
    statement.fold_by(fold, tiles && fold != nullptr);
    emit(std::move(statement));
  }
}

void Builder::fill(const Value& target, const Cell& value) {
  copy({no_buffer, compute_type(target.type), {}, 0, {}, value}, target);
}

void Builder::copy(const Value& from, const Value& to) {
  Loop loop(*this, to.shape);
  loop.store(to, loop.read(from));
}

Value Builder::copy_as(Type type, const Value& from) {
  Value result =
      temporary(type, from.shape, is_quantised(type) ? quantisation_of(from) : Quantisation());
  copy(from, result);
  return result;
}

Value Builder::as(Type type, const Value& value) {
  if (value.type == type) return value;
  Loop loop(*this, value.shape);
  return loop.result(loop.read(value), type);
}

}  // namespace weft::detail
