// From a spec's items to affine maps.
#include <weft/spec/parse.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/lower/spec_statements.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Its axes are the spec's names and then the axes of each variable.
class Indexer {
 public:
  Indexer(Builder& builder, const Spec& spec, const Extents& extents, std::span<const Value> sides)
      : spec_(spec),
        extents_(extents),
        sides_(sides),
        choices_(spec.items.count),
        states_(spec.names.count) {
    for (const Axis& name : extents.names) space_.push_back(builder.space_axis(name));
    for (const AxisRow& variable : extents.variables) {
      variable_starts_.push_back(space_.size());
      for (const Axis& axis : variable.axes) space_.push_back(builder.space_axis(axis));
    }
  }

  std::vector<Indexing> index_all() {
    choose(0);
    return std::move(statements_);
  }

 private:
  /// A part of a `^` axis is in a statement's space only if every axis that has it chooses it.
  enum class State : std::uint8_t { free, chosen, passed };

  void choose(int first_item) {
    int at = first_item;
    while (at < spec_.items.count && spec_.items[at].kind != Item::concat) ++at;
    if (at == spec_.items.count) return index_choice();
    const Item& item = spec_.items[at];
    const std::vector<State> before = states_;
    const std::size_t tried_before = tried_;
    for (int choice = 0; choice < item.part_count; ++choice, states_ = before) {
      const Part& part = spec_.part(item, choice);
      bool possible = part.kind == Part::name && !is_skipped_part(spec_, part.id());
      for (int i = 0; i < item.part_count && possible; ++i) {
        const Part& other = spec_.part(item, i);
        if (other.kind != Part::name) continue;
        const State wanted = other.id() == part.id() ? State::chosen : State::passed;
        possible = states_[other.id()] == State::free || states_[other.id()] == wanted;
        states_[other.id()] = wanted;
      }
      choices_[at] = choice;
      if (possible) choose(at + 1);
    }
    if (tried_ == tried_before) count_choice();
  }

  /// Those that lead to no statement count too, as there can be exponentially many.
  void count_choice() {
    constexpr std::size_t max_choices = 4096;
    if (++tried_ > max_choices) fail("its '^' axes combine in more than {} ways", max_choices);
  }

  bool takes_part(int side) const {
    return std::ranges::none_of(spec_.items, [&](const Item& item) {
      for (int i = 0; item.side == side && item.kind != Item::concat && i < item.part_count; ++i) {
        const Part& part = spec_.part(item, i);
        if (part.kind == Part::name && states_[part.id()] == State::passed) return true;
      }
      return false;
    });
  }

  void index_choice() {
    count_choice();
    if (!takes_part(spec_.operands)) return;
    used_.assign(space_.size(), false);
    Indexing indexing{space_, {}, index_side(spec_.operands)};
    for (int side = 0; side < spec_.operands; ++side) {
      if (takes_part(side)) indexing.operands.push_back(index_side(side));
    }
    for (std::size_t axis = 0; axis < space_.size(); ++axis) {
      if (!used_[axis]) indexing.space[axis] = {};
    }
    if (!indexing.operands.empty()) statements_.push_back(std::move(indexing));
  }

  Factor index_side(int side) {
    const Value& value = sides_[side];
    Factor factor{value, {value.buffer, value.offset, Strides(space_.size(), 0)}, {}};
    const bool flat = spec_.dialect != Dialect::native;
    std::size_t next = 0;
    for (int row = 0; row < row_count; ++row) {
      const auto in_row = [&](const Item& item) { return item.side == side && item.row == row; };
      const std::size_t rank = flat ? value.shape.axes().size() : row_of(value.shape, row).size();
      const auto items = static_cast<std::size_t>(std::ranges::count_if(spec_.items, in_row));
      for (int at = 0; at < spec_.items.count; ++at) {
        const Item& item = spec_.items[at];
        if (!in_row(item)) continue;
        if (item.kind != Item::variable) {
          add_axis(factor, next++, position_in(item, choices_[at]), item.kind);
          continue;
        }
        const int id = spec_.part(item).id();
        const std::size_t end = variable_starts_[id] + extents_.variables[id].axes.size();
        for (std::size_t axis = end - (rank + 1 - items); axis < end; ++axis) {
          Access position = origin();
          move(position, axis, 1);
          add_axis(factor, next++, position, Item::axis);
        }
      }
    }
    return factor;
  }

  void add_axis(Factor& factor, std::size_t axis, const Access& position, Item::Kind kind) const {
    const std::int64_t extent = factor.value.shape.axes()[axis].extent;
    if (kind == Item::axis && extent == 1) return;
    // An axis of extent 1 may have any stride, and a window must still be seen to move along it.
    const std::int64_t stride = extent == 1 ? 1 : factor.value.strides[axis];
    factor.access.offset += checked_product(position.offset, stride);
    std::int64_t highest = position.offset;
    for (std::size_t i = 0; i < space_.size(); ++i) {
      if (space_[i].extent == 1) continue;
      factor.access.strides[i] += checked_product(position.strides[i], stride);
      highest += checked_product(position.strides[i], space_[i].extent - 1);
    }
    if (kind == Item::padded && (position.offset < 0 || highest >= extent))
      factor.bounds.push_back({position, extent});
  }

  Access origin() const { return {.strides = Strides(space_.size(), 0)}; }
  void move(Access& position, std::size_t axis, std::int64_t step) {
    position.strides[axis] += step;
    used_[axis] = true;
  }

  /// The index along an item's own axis, as a function of the space.
  Access position_in(const Item& item, int choice) {
    Access position = origin();
    if (item.kind == Item::fixed || item.kind == Item::strided) position.offset = item.amount;
    if (item.kind == Item::group) {
      std::int64_t step = 1;
      for (int i = item.part_count; i-- > 0;) {
        const Part& part = spec_.part(item, i);
        const bool named = part.kind == Part::name;
        const std::size_t first = named ? part.id() : variable_starts_[part.id()];
        for (std::size_t axis = first + (named ? 1 : extents_.variables[part.id()].axes.size());
             axis-- > first;) {
          move(position, axis, step);
          step *= std::max<std::int64_t>(space_[axis].extent, 1);
        }
      }
    } else if (item.kind == Item::concat) {
      for (int i = 0; i < choice; ++i) {
        const Part& part = spec_.part(item, i);
        position.offset += part.kind == Part::name ? space_[part.id()].extent : part.value;
      }
      move(position, spec_.part(item, choice).id(), 1);
    } else if (item.kind != Item::fixed) {
      move(position, spec_.part(item).id(), item.stride);
    }
    if (item.kind == Item::window || item.kind == Item::padded) {
      const int k = spec_.part(item, 1).id();
      if (space_[k].extent == 0) fail("a window has no points");
      move(position, k, item.amount);
      if (item.kind == Item::padded)
        position.offset = -(checked_product(item.amount, space_[k].extent - 1) / 2);
    }
    return position;
  }

  const Spec& spec_;
  const Extents& extents_;
  std::span<const Value> sides_;
  Space space_;
  std::vector<std::size_t> variable_starts_;
  /// For each `^` item, the part that the current statement is about.
  std::vector<int> choices_;
  std::vector<State> states_;
  std::vector<bool> used_;
  std::size_t tried_ = 0;
  std::vector<Indexing> statements_;
};

}  // namespace

std::vector<Sketch> sides_from(std::span<const Value> values, bool with_result) {
  std::vector<Sketch> sides(values.size() + (with_result ? 1 : 0));
  for (std::size_t i = 0; i < values.size(); ++i) sides[i] = sketch_of(values[i].shape);
  return sides;
}

std::vector<Indexing> index_spec(Builder& builder, const Spec& spec, const Extents& extents,
                                 std::span<const Value> sides) {
  return Indexer(builder, spec, extents, sides).index_all();
}

}  // namespace weft::detail
