// Where a matched spec puts each point of its loops in each side. The compiler runs this on static
// arrays, and the library for lowering.
//
//   "2*o+k;k=>o"    ->    loops o, k;  along operand 1 the place is 2*o + 1*k
#pragma once
#include <weft/shape/extents.hpp>
#include <weft/spec/parse.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::detail {

/// An index along one axis of a side: `start + Σ step * index[loop]`.
struct AxisPlace {
  struct Move {
    std::size_t loop;
    std::int64_t step;
  };
  Item::Kind kind = Item::axis;
  std::int64_t start = 0;
  std::vector<Move> moves;
};

template <class = void>
class BasicPlaces {
 public:
  /// Those that lead nowhere count too, as there can be exponentially many.
  static constexpr int max_choices = 4096;

  /// The spec's names, and then the axes of each row variable.
  std::vector<Axis> loops;

  constexpr BasicPlaces(const Spec& spec, const Extents& extents)
      : loops(extents.names.begin(), extents.names.end()),
        spec_(spec),
        choices_(spec.items.count, 0) {
    for (const AxisRow& variable : extents.variables) {
      variable_starts_.push_back(loops.size());
      for (const Axis& axis : variable.axes) loops.push_back(axis);
    }
    variable_starts_.push_back(loops.size());
  }

  /// Calls `visit` for each way to choose a part of every `^` axis, such that the result and some
  /// operand take part. False if there are too many.
  template <class Visit>
  constexpr bool for_each_choice(Visit visit) {
    choose(0, 0, 0, visit);
    return tried_ <= max_choices;
  }

  /// A side that names a part which wasn't chosen has no share in this choice.
  constexpr bool takes_part(int side) const {
    for (const Item& item : spec_.items) {
      if (item.side == side && item.kind != Item::concat && (names_in(item) & passed_) != 0)
        return false;
    }
    return true;
  }

  /// The place along each axis of a side, in memory order.
  template <class ShapeOrSketch>
  constexpr std::vector<AxisPlace> of_side(int side, const ShapeOrSketch& shape) const {
    std::size_t rank = 0;
    for (int row = 0; row < row_count; ++row) rank += row_of(shape, row).size();
    std::vector<AxisPlace> places;
    places.reserve(rank);
    for (int row = 0; row < row_count; ++row) {
      std::size_t spare = spec_.dialect != Dialect::native ? rank : row_of(shape, row).size();
      for (const Item& item : spec_.items)
        spare -= item.side == side && item.row == row && item.kind != Item::variable ? 1 : 0;
      for (int at = 0; at < spec_.items.count; ++at) {
        const Item& item = spec_.items[at];
        if (item.side != side || item.row != row) continue;
        if (item.kind != Item::variable) {
          places.push_back(place_in(item, choices_[at]));
          continue;
        }
        // A row that broadcasts has only the variable's last axes.
        const std::size_t end = end_of(spec_.part(item));
        for (std::size_t loop = end - spare; loop < end; ++loop)
          places.emplace_back().moves.push_back({loop, 1});
      }
    }
    return places;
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

  /// A name has a loop only if every `^` axis that has it chooses it. The masks have the names that
  /// were chosen and passed over before this item.
  template <class Visit>
  constexpr void choose(int at, std::uint64_t chosen, std::uint64_t passed, Visit& visit) {
    while (at < spec_.items.count && spec_.items[at].kind != Item::concat) ++at;
    const int tried_before = tried_;
    if (at == spec_.items.count) {
      passed_ = passed;
      bool has_operand = false;
      for (int side = 0; side < spec_.operands; ++side) has_operand |= takes_part(side);
      if (has_operand && takes_part(spec_.operands)) visit();
    } else {
      const Item& item = spec_.items[at];
      for (int choice = 0; choice < item.part_count && tried_ <= max_choices; ++choice) {
        const Part& part = spec_.part(item, choice);
        if (part.kind != Part::name || is_skipped_part(spec_, part.id())) continue;
        const std::uint64_t own = std::uint64_t{1} << part.id(), others = names_in(item) & ~own;
        choices_[at] = choice;
        if ((own & passed) == 0 && (others & chosen) == 0)
          choose(at + 1, chosen | own, passed | others, visit);
      }
    }
    if (tried_ == tried_before) ++tried_;
  }

  constexpr std::size_t first_of(const Part& part) const {
    return part.kind == Part::name ? part.id() : variable_starts_[part.id()];
  }
  constexpr std::size_t end_of(const Part& part) const {
    return part.kind == Part::name ? part.id() + 1 : variable_starts_[part.id() + 1];
  }

  constexpr AxisPlace place_in(const Item& item, int choice) const {
    AxisPlace place{item.kind, 0, {}};
    if (item.kind == Item::fixed || item.kind == Item::strided) place.start = item.amount;
    if (item.kind == Item::group) {
      std::int64_t step = 1;
      for (int i = item.part_count; i-- > 0;) {
        const Part& part = spec_.part(item, i);
        for (std::size_t loop = end_of(part); loop-- > first_of(part);) {
          place.moves.push_back({loop, step});
          step *= loops[loop].extent > 0 ? loops[loop].extent : 1;
        }
      }
    } else if (item.kind == Item::concat) {
      for (int i = 0; i < choice; ++i) {
        const Part& part = spec_.part(item, i);
        place.start += part.kind == Part::name ? loops[part.id()].extent : part.value;
      }
      place.moves.push_back({first_of(spec_.part(item, choice)), 1});
    } else if (item.kind != Item::fixed) {
      place.moves.push_back({first_of(spec_.part(item)), item.stride});
    }
    if (item.kind == Item::window || item.kind == Item::padded) {
      const std::size_t taps = first_of(spec_.part(item, 1));
      place.moves.push_back({taps, item.amount});
      // A span that overflows is refused when the moves are scaled.
      const __int128_t span = __int128_t{item.amount} * (loops[taps].extent - 1);
      if (item.kind == Item::padded) place.start = static_cast<std::int64_t>(-span / 2);
    }
    return place;
  }

  const Spec& spec_;
  std::vector<std::size_t> variable_starts_;
  /// For each `^` item, the part that the current choice is about.
  std::vector<int> choices_;
  std::uint64_t passed_ = 0;
  int tried_ = 0;
};

}  // namespace weft::detail
