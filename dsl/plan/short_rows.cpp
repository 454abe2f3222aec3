// Lets a short innermost axis run on into the next, as the channels of a group do into the groups.
// Small operands that don't move that way are spread first, and a small result is folded
// afterwards.
//
//   a2[g] =:+ a0[p,g,c] - a1[g]    ->    v3[g,c] =: a1[g];  v4[g,c] =:+ a0[p,g,c] - v3[g,c];
//                                        a2[g] =:+ v4[g,c]
#include "dsl/plan/passes.hpp"
#include "dsl/plan/rewriting.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// A row of this many elements fills a vector loop. The extra statements pay only for many points,
/// and if they have far fewer.
constexpr std::int64_t long_row = 32;
constexpr double least_points = 1 << 15, least_reuse = 16;

class RowJoiner {
 public:
  /// Empty unless the statement would gain.
  static std::optional<RowJoiner> of(const Statement& statement) {
    const Space& space = statement.space;
    if (point_count(space) < least_points || has_lengths(space) || !statement.bounds.empty() ||
        !(statement.is<kind::Map>() || statement.is<kind::Reduce>()))
      return std::nullopt;
    const Access* const largest = largest_load(space, statement.formula);
    if (largest == nullptr || largest->index_stride != 0) return std::nullopt;
    AxisList axes = moving_axes(space, *largest);
    std::ranges::sort(axes, {}, [&](int axis) { return largest->strides[axis]; });
    if (axes.size() < 3 || largest->strides[axes[0]] != 1) return std::nullopt;
    RowJoiner joiner(space, *largest, axes[0], axes[1]);
    const std::int64_t width = space[axes[0]].extent;
    if (width >= long_row || width * space[axes[1]].extent < long_row) return std::nullopt;
    bool is_needed = false;
    for (const Access* access : statement.accesses()) {
      if (joiner.walks_as_one(*access)) continue;
      if (!joiner.can_spread(*access)) return std::nullopt;
      is_needed = true;
    }
    return is_needed ? std::optional(joiner) : std::nullopt;
  }

  void emit(Statement statement, Program& program) const {
    for (Step& step : statement.formula.steps) {
      if (step.kind != Step::load || walks_as_one(step.access)) continue;
      Statement copy = spread(statement, step.access, step.type, program);
      copy.value = copy.formula.load(step.access, step.stored);
      step.access = copy.target;
      step.stored = step.type;
      program.statements.push_back(std::move(copy));
    }
    if (walks_as_one(statement.target)) return program.statements.push_back(std::move(statement));

    const Type type = statement.formula[statement.value].type;
    Statement rest = spread(statement, statement.target, type, program);
    std::swap(rest.target, statement.target);
    rest.value = rest.formula.load(statement.target, type);
    rest.kind = statement.kind;
    statement.fold_by(statement.fold(), true);
    for (Statement* each : {&statement, &rest}) {
      each->classify(each->space);
      program.statements.push_back(std::move(*each));
    }
  }

 private:
  RowJoiner(Space space, Access layout, int inner, int outer)
      : space_(std::move(space)), layout_(std::move(layout)), inner_(inner), outer_(outer) {}

  bool walks_as_one(const Access& access) const {
    return access.strides[outer_] == access.strides[inner_] * space_[inner_].extent;
  }

  /// The axes that the access moves along, and both of the row's.
  Space spread_space(const Access& access) const {
    Space space = moving_space(space_, access);
    for (const int axis : {inner_, outer_}) space[axis] = space_[axis];
    return space;
  }

  bool can_spread(const Access& access) const {
    const Space space = spread_space(access);
    return access.buffer != no_buffer && access.index_stride == 0 &&
           point_count(space) * least_reuse <= point_count(space_) &&
           static_cast<double>(footprint(space, layout_)) == point_count(space);
  }

  /// A statement, with no value yet, that fills a new temporary.
  Statement spread(const Statement& reader, const Access& access, Type type,
                   Program& program) const {
    const Space space = spread_space(access);
    const int buffer =
        add_buffer(program.buffers, {.type = type, .size = footprint(space, layout_)});
    return map_before(reader, space, packed_like(space, layout_, buffer));
  }

  Space space_;
  Access layout_;
  int inner_, outer_;
};

}  // namespace

void join_short_rows(Program& program) {
  rewrite_statements(program, RowJoiner::of, [&](Statement statement, const auto& joiner) {
    joiner->emit(std::move(statement), program);
  });
}

}  // namespace weft::detail
