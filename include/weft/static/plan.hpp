// Matches a spec against fixed shapes while compiling, and turns it into nests of loops.
#pragma once
#include <weft/shape/layout.hpp>
#include <weft/static/elements.hpp>
#include <weft/static/nest.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <vector>

namespace weft::detail::statics {

/// There is one nest for each way to choose a part of every `^` axis.
template <std::size_t Operands>
struct StaticPlan {
  Message error;
  Layout layout;
  Bounded<Nest<Operands>, 32> nests;
  /// Only a nest's reduced loops bring two points to one element, and they skip no point.
  bool direct = true;
};

template <std::size_t Operands, class Matcher = BasicMatcher<std::void_t<Nest<Operands>>>>
class StaticPlanner {
 public:
  constexpr StaticPlanner(const Spec& spec, const Matcher& matcher, const Sketch* sides,
                          StaticPlan<Operands>& plan)
      : spec_(spec), matcher_(matcher), sides_(sides), plan_(plan) {}

  /// Tries each part of each `^` axis from this item on. A name is in a nest only if every axis
  /// that has it chooses it, and the masks have the names that were chosen and passed over so far.
  constexpr void choose(int at, std::uint64_t chosen, std::uint64_t passed) {
    while (at < spec_.items.count && spec_.items[at].kind != Item::concat) ++at;
    if (at == spec_.items.count) return add_nest(passed);
    const Item& item = spec_.items[at];
    for (int choice = 0; choice < item.part_count; ++choice) {
      const Part& part = spec_.part(item, choice);
      if (part.kind != Part::name || is_skipped_part(spec_, part.id())) continue;
      const std::uint64_t own = std::uint64_t{1} << part.id(), others = names_in(item) & ~own;
      choices_[at] = choice;
      if ((own & passed) == 0 && (others & chosen) == 0)
        choose(at + 1, chosen | own, passed | others);
    }
  }

 private:
  constexpr std::uint64_t names_in(const Item& item) const {
    std::uint64_t names = 0;
    for (int i = 0; i < item.part_count; ++i) {
      if (spec_.part(item, i).kind == Part::name)
        names |= std::uint64_t{1} << spec_.part(item, i).id();
    }
    return names;
  }

  constexpr void add_nest(std::uint64_t passed) {
    nest_ = {};
    keys_.count = 0;
    for (const Item& item : spec_.items) {
      if (item.kind == Item::concat || (names_in(item) & passed) == 0) continue;
      if (item.side == spec_.operands) return;
      nest_.absent[item.side] = true;
    }
    bool has_operand = false;
    for (const bool absent : nest_.absent) has_operand = has_operand || !absent;
    for (int side = 0; side <= spec_.operands; ++side) {
      if (side == spec_.operands || !nest_.absent[side]) walk_side(side);
    }
    if (!has_operand || nest_.points_from(0) == 0) return;
    if (!plan_.nests.push(nest_.ordered())) exceed("32 ways to combine '^' axes");
  }

  /// From the last axis to the first, so that the stride is the product of those that are done.
  constexpr void walk_side(int side) {
    std::int64_t stride = 1;
    const bool flat = spec_.dialect != Dialect::native;
    std::vector<std::int64_t> left;
    for (const AxisRow& row : sides_[side].rows) {
      for (const Axis& axis : row.axes) left.push_back(axis.extent);
    }
    const auto next_axis = [&](const Walk& place, Item::Kind kind) {
      add_axis(side, place, kind, left.back(), stride);
      stride *= left.back();
      left.pop_back();
    };
    for (int row = row_count; row-- > 0;) {
      auto spare = static_cast<int>(flat ? left.size() : sides_[side].rows[row].axes.size());
      for (const Item& item : spec_.items) spare -= item.side == side && item.row == row ? 1 : 0;
      for (int at = spec_.items.count; at-- > 0;) {
        const Item& item = spec_.items[at];
        if (item.side != side || item.row != row) continue;
        if (item.kind != Item::variable) next_axis(place_in(item, choices_[at]), item.kind);
        for (int back = 0; item.kind == Item::variable && back <= spare; ++back) {
          Walk place;
          move(place, spec_.part(item), 1, back);
          next_axis(place, Item::axis);
        }
      }
    }
  }

  constexpr void add_axis(int side, Walk place, Item::Kind kind, std::int64_t extent,
                          std::int64_t stride) {
    // An axis of extent 1 broadcasts.
    if (kind == Item::axis && extent == 1) return;
    Walk& walk = nest_.walks[side];
    walk.start += place.start * stride;
    for (int i = 0; i < nest_.extents.count; ++i) walk.steps[i] += place.steps[i] * stride;
    if (kind == Item::padded || (kind == Item::window && side == spec_.operands))
      plan_.direct = false;
    if (kind != Item::padded) return;
    if (nest_.bounds == max_padded_axes) return exceed("4 centred windows");
    place.limit = extent;
    nest_.walks[nest_.first_bound + nest_.bounds++] = place;
  }

  /// The index along an item's own axis.
  constexpr Walk place_in(const Item& item, int choice) {
    Walk place;
    if (item.kind == Item::fixed || item.kind == Item::strided) place.start = item.amount;
    if (item.kind == Item::group) {
      std::int64_t step = 1;
      for (int i = item.part_count; i-- > 0;) {
        const Part& part = spec_.part(item, i);
        const std::size_t axes =
            part.kind == Part::name ? 1 : matcher_.variables[part.id()].axes.size();
        for (int back = 0; back < static_cast<int>(axes); ++back)
          step *= move(place, part, step, back);
      }
    } else if (item.kind == Item::concat) {
      for (int i = 0; i < choice; ++i) {
        const Part& part = spec_.part(item, i);
        place.start += part.kind == Part::name ? matcher_.names[part.id()].extent : part.value;
      }
      move(place, spec_.part(item, choice), 1);
    } else if (item.kind != Item::fixed) {
      move(place, spec_.part(item), item.stride);
    }
    if (item.kind == Item::window || item.kind == Item::padded) {
      const std::int64_t points = move(place, spec_.part(item, 1), item.amount);
      if (item.kind == Item::padded) place.start = -(item.amount * (points - 1) / 2);
    }
    return place;
  }

  /// Makes `place` follow the loop of a name, or of a row variable's axis, counted from the `back`.
  /// Returns that loop's extent.
  constexpr std::int64_t move(Walk& place, const Part& part, std::int64_t step, int back = 0) {
    const Axis* const axis = part.kind == Part::name
                                 ? &matcher_.names[part.id()]
                                 : &matcher_.variables[part.id()].axes.back() - back;
    if (axis->extent == 1) return 1;
    const int key = part.kind == Part::name ? part.id() : max_names + part.id() * max_rank + back;
    int loop = 0;
    while (loop < keys_.count && keys_[loop] != key) ++loop;
    if (loop == max_loops) return exceed("16 axes"), 1;
    if (loop == keys_.count) keys_.push(key), nest_.extents.push(axis->extent);
    place.steps[loop] += step;
    return axis->extent;
  }

  constexpr void exceed(std::string_view limit) {
    plan_.error = Message::of("an op on static arrays has at most ", limit);
  }

  const Spec& spec_;
  const Matcher& matcher_;
  const Sketch* sides_;
  StaticPlan<Operands>& plan_;
  /// For each `^` item, the part that the current nest is about.
  int choices_[sizeof(Spec::items.items) / sizeof(Item)]{};
  Nest<Operands> nest_;
  /// What each of the current nest's loops stands for.
  Bounded<int, max_loops> keys_;
};

/// An empty layout is that of a result whose error has been reported, and gives an empty plan.
template <std::size_t Operands>
constexpr StaticPlan<Operands> plan_static(const Spec& spec,
                                           std::initializer_list<StaticArgument> arguments) {
  StaticPlan<Operands> plan;
  std::vector<Sketch> sides(Operands + 1);
  std::size_t side = 0;
  for (const StaticArgument& argument : arguments) {
    if (argument.text.empty()) return plan;
    if (!argument.is_dim) read_sketch(argument.text, sides[side++]);
  }
  BasicMatcher<std::void_t<Nest<Operands>>> matcher(spec, sides);
  if (!matcher.solve()) return plan.error = matcher.error, plan;
  for (int id = 0; id < spec.names.count; ++id) {
    if (matcher.names[id].extent != Axis::unknown) continue;
    // The result's axes often follow from the others, so those are blamed last.
    const std::string_view name = spec.names[id].text;
    if (plan.error.empty() || !spec.in_result(spec.names[id]))
      plan.error =
          Message::of("nothing gives axis ", name, " its extent; add dim<\"", name, "\", n>()");
  }
  if (!plan.error.empty()) return plan;
  const Layout layout = layout_of(sides.back());
  if (!read_extents(layout.view()).valid)
    return plan.error = Message::of("the result is empty or too large for a static array"), plan;
  StaticPlanner<Operands>(spec, matcher, sides.data(), plan).choose(0, 0, 0);
  if (plan.error.empty()) plan.layout = layout;
  if (!plan.error.empty()) plan.nests.count = 0;
  return plan;
}

/// Whether broadcasting repeats `own` along an axis of `other`.
constexpr bool is_stretched(const Sketch& own, const Sketch& other) {
  for (int row = 0; row < row_count; ++row) {
    const std::vector<Axis>&mine = own.rows[row].axes, &theirs = other.rows[row].axes;
    for (std::size_t back = 1; back <= theirs.size(); ++back) {
      const bool is_one = back > mine.size() || mine[mine.size() - back].extent == 1;
      if (is_one && theirs[theirs.size() - back].extent != 1) return true;
    }
  }
  return false;
}

/// `3|` and `3` are nearly always the same three things, of which broadcasting would make nine.
template <class Later = void>
constexpr Message check_crossed_rows(std::string_view a, std::string_view b) {
  if (a == b || a == "()" || b == "()") return {};
  const FixedExtents first = read_extents<Later>(a), second = read_extents<Later>(b);
  bool same = first.axes.count == second.axes.count;
  for (int i = 0; same && i < first.axes.count; ++i) same = first.axes[i] == second.axes[i];
  std::vector<Sketch> sides(2);
  read_sketch<Later>(a, sides[0]);
  read_sketch<Later>(b, sides[1]);
  if (!same || !is_stretched(sides[0], sides[1]) || !is_stretched(sides[1], sides[0])) return {};
  return Message::of(
      "shapes ", a, " and ", b,
      " have the same extents in different rows, and would broadcast to more than both");
}

template <std::size_t Operands>
constexpr StaticPlan<Operands> plan_meeting(Meeting how,
                                            std::initializer_list<StaticArgument> operands) {
  for (const StaticArgument& a : operands) {
    for (const StaticArgument* b = &a + 1; how == Meeting::pointwise && b != operands.end(); ++b) {
      const Message error = check_crossed_rows<Nest<Operands>>(a.text, b->text);
      if (!error.empty()) return {error, {}, {}};
    }
  }
  return plan_static<Operands>(implied_spec(how, Operands), operands);
}

/// The plan of operands that meet with no spec. All pointwise ops on these layouts share it.
template <Meeting How, Layout... Layouts>
struct MeetingPlan {
  static constexpr auto value =
      plan_meeting<sizeof...(Layouts)>(How, {StaticArgument{Layouts.view()}...});
};

/// Says which op a plan's error is in.
template <class Plan, class Op>
struct NamedCheck {
  static constexpr Message error =
      Plan::value.error.empty() ? Message() : Message::of(Plan::value.error, "\nin ", Op::name);
};

}  // namespace weft::detail::statics
