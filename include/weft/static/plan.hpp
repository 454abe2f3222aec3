// Matches a spec against fixed shapes while compiling, and turns it into nests of loops.
#pragma once
#include <weft/shape/layout.hpp>
#include <weft/shape/places.hpp>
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
inline constexpr int max_nests = 32;

template <std::size_t Operands>
struct StaticPlan {
  Message error;
  Layout layout;
  Bounded<Nest<Operands>, max_nests> nests;
  /// Only a nest's reduced loops bring two points to one element, and they skip no point.
  bool direct = true;
};

template <std::size_t Operands>
class StaticPlanner {
 public:
  constexpr StaticPlanner(const Spec& spec, const Extents& extents, const Sketch* sides,
                          StaticPlan<Operands>& plan)
      : places_(spec, extents), sides_(sides), plan_(plan) {}

  constexpr void add_nests() {
    if (!places_.for_each_choice([&] { add_nest(); }))
      exceed(max_nests, " ways to combine '^' axes");
  }

 private:
  constexpr void add_nest() {
    nest_ = {};
    loops_.count = 0;
    for (int side = 0; side <= static_cast<int>(Operands); ++side) {
      if (places_.takes_part(side)) {
        walk_side(side);
      } else {
        nest_.absent[side] = true;
      }
    }
    if (nest_.points_from(0) != 0 && !plan_.nests.push(nest_.ordered()))
      exceed(max_nests, " ways to combine '^' axes");
  }

  /// From the last axis to the first, so that the stride is the product of those that are done.
  constexpr void walk_side(int side) {
    const std::vector<AxisPlace> places = places_.of_side(side, sides_[side]);
    auto place = places.end();
    std::int64_t stride = 1;
    for (int row = row_count; row-- > 0;) {
      const std::vector<Axis>& axes = sides_[side].rows[row].axes;
      for (std::size_t axis = axes.size(); axis-- > 0; stride *= axes[axis].extent)
        add_axis(side, *--place, axes[axis].extent, stride);
    }
  }

  constexpr void add_axis(int side, const AxisPlace& place, std::int64_t extent,
                          std::int64_t stride) {
    // An axis of extent 1 broadcasts.
    if (place.kind == Item::axis && extent == 1) return;
    follow(nest_.walks[side], place, stride);
    if (place.kind == Item::padded || (place.kind == Item::window && side == Operands))
      plan_.direct = false;
    if (place.kind != Item::padded) return;
    if (nest_.bounds == max_padded_axes) return exceed(max_padded_axes, " centred windows");
    Walk& bound = nest_.walks[nest_.first_bound + nest_.bounds++];
    follow(bound, place, 1);
    bound.limit = extent;
  }

  constexpr void follow(Walk& walk, const AxisPlace& place, std::int64_t stride) {
    walk.start += place.start * stride;
    for (const AxisPlace::Move& move : place.moves) {
      const std::int64_t extent = places_.loops[move.loop].extent;
      if (extent == 1) continue;
      int own = 0;
      while (own < loops_.count && loops_[own] != move.loop) ++own;
      if (own == max_loops) return exceed(max_loops, " axes");
      if (own == loops_.count) {
        loops_.push(move.loop);
        nest_.extents.push(extent);
      }
      walk.steps[own] += move.step * stride;
    }
  }

  constexpr void exceed(std::int64_t limit, std::string_view what) {
    plan_.error = Message::of("an op on static arrays has at most ", limit, what);
  }

  /// Its argument is `void`, but dependent, so that only programs with static arrays instantiate
  /// it.
  BasicPlaces<std::void_t<Nest<Operands>>> places_;
  const Sketch* sides_;
  StaticPlan<Operands>& plan_;
  Nest<Operands> nest_;
  /// Which of the spec's loops each of the current nest's is.
  Bounded<std::size_t, max_loops> loops_;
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
  if (!matcher.solve()) return {matcher.error, {}, {}};
  if (const Name* const name = matcher.name_without_extent()) {
    plan.error = Message::of("nothing gives axis ", name->text, " its extent; add dim<\"",
                             name->text, "\", n>()");
    return plan;
  }
  const Layout layout = layout_of(sides.back());
  if (!read_extents(layout.view()).valid)
    return {Message::of("the result is empty or too large for a static array"), {}, {}};
  StaticPlanner<Operands>(spec, matcher, sides.data(), plan).add_nests();
  if (!plan.error.empty()) return {plan.error, {}, {}};
  plan.layout = layout;
  return plan;
}

template <class Later = void>
constexpr Message check_crossed_rows(std::string_view a, std::string_view b) {
  if (a == b || a == "()" || b == "()") return {};
  std::vector<Sketch> sides(2);
  read_sketch<Later>(a, sides[0]);
  read_sketch<Later>(b, sides[1]);
  if (!have_crossed_rows(sides[0], sides[1])) return {};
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
