// The extents of a spec's names, and how each kind of axis relates its own extent to them.
#pragma once
#include <weft/core/text.hpp>
#include <weft/shape/axis.hpp>
#include <weft/shape/sketch.hpp>
#include <weft/spec/spec.hpp>

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace weft::detail {

/// Whether two axes may be the same one. With `stretch`, extent 1 fits any other.
constexpr bool axes_fit(const Axis& a, const Axis& b, bool stretch = false) {
  if (!a.label.empty() && !b.label.empty() && a.label != b.label) return false;
  if (a.has_length() && b.has_length() && a.name != b.name) return false;
  if (a.extent < 0 || b.extent < 0 || a.extent == b.extent) return true;
  return stretch && (a.extent == 1 || b.extent == 1);
}

/// How one axis takes in what another knows.
enum class Merge : std::uint8_t {
  same,
  /// They broadcast, so a 1 says nothing while the other is unknown.
  stretch,
  /// They broadcast, and an unknown extent is guessed to be the other.
  guess
};

constexpr void merge_axis(Axis& into, const Axis& other, Merge how) {
  const auto certainty = [how](const Axis& axis) {
    if (axis.extent == 1 && how != Merge::same) return how == Merge::guess ? 2 : 0;
    return axis.extent == Axis::unknown ? 1 : axis.extent == Axis::dynamic ? 3 : 4;
  };
  const bool stretched = into.extent != other.extent && (into.extent == 1 || other.extent == 1);
  const std::string_view label = into.label.empty() ? other.label : into.label;
  if (certainty(other) > certainty(into)) {
    into = other;
  } else if (into.extent == other.extent && into.name != other.name) {
    const bool may_differ = how != Merge::same && into.extent == Axis::dynamic;
    into.name = may_differ ? "" : into.name.empty() ? other.name : into.name;
  }
  if (how == Merge::same || !stretched) into.label = label;
}

constexpr Message show_axis(const Axis& axis) {
  return Message::of(axis.label, axis.label.empty() ? "" : "=", axis.name,
                     axis.has_length() ? "<=" : "",
                     axis.extent < 0 ? Message() : Message::of(axis.extent));
}

/// This and the matcher are templates only so that a file with no layouts never compiles them.
template <class = void>
class BasicExtents {
 public:
  constexpr BasicExtents(const Spec& spec, bool guessing)
      : names(spec.names.count),
        variables(spec.variables.count),
        spec_(spec),
        guessing_(guessing),
        sources_(spec.names.count, -1) {
    for (int id = 0; id < spec.names.count; ++id) names[id].extent = spec.names[id].extent;
    for (int id = 0; id < spec.variables.count; ++id) sizes[id] = spec.variables[id].extent;
  }

  std::vector<Axis> names;
  std::vector<AxisRow> variables;
  /// The product of each variable's extents, where a `dim` gives it; otherwise negative.
  std::int64_t sizes[max_variables]{};
  Message error;

 protected:
  using Wide = __int128_t;

  template <class... Pieces>
  constexpr bool fail(const Pieces&... pieces) {
    if (error.empty()) error = Message::of(pieces...);
    return false;
  }
  constexpr Message side_name(int side) const {
    if (side < 0) return Message::of("its dim");
    if (side < spec_.operands) return Message::of("operand ", side + 1);
    return Message::of(spec_.assigned ? "the left side" : "the result");
  }
  constexpr bool is_result(int side) const { return side == spec_.operands && !spec_.assigned; }
  constexpr Merge broadcast() const { return guessing_ ? Merge::guess : Merge::stretch; }

  /// Learns what an axis of a side says about the names in its item.
  constexpr bool relate(const Item& item, const Axis& axis) {
    const std::int64_t n = axis.extent;
    if (item.kind == Item::axis) return learn(item, 0, axis);
    if (n == Axis::unknown) return true;
    if (item.kind == Item::fixed) {
      return n < 0 || item.amount < n ||
             fail("index ", item.amount, " is outside an axis of ", n, " in ",
                  side_name(item.side));
    }
    if (axis.has_length()) return fail("the run-time length ", axis.name, " can't be split");
    if (item.kind == Item::group || item.kind == Item::concat) return relate_parts(item, n);
    if (item.has_open_factor()) return learn(item, 0, {Axis::dynamic});
    if (item.kind == Item::window) return relate_window(item, n);
    const std::int64_t start =
        item.kind == Item::strided && !is_result(item.side) ? item.amount : 0;
    if (n >= 0 && start > n) {
      return fail("offset ", start, " is outside an axis of ", n, " in ", side_name(item.side));
    }
    return learn(item, 0, derived({n}, (n - start + item.stride - 1) / item.stride));
  }

  /// The axis that the names make of an item, as far as they determine it.
  constexpr Axis implied(const Item& item) {
    if (item.kind == Item::axis) return names[spec_.part(item).id()];
    const bool result = is_result(item.side);
    if (item.kind == Item::fixed) return {result ? item.amount + 1 : Axis::unknown};
    for (int i = 0; i < item.part_count; ++i) {
      const Part& part = spec_.part(item, i);
      if (part.kind == Part::name && names[part.id()].has_length()) {
        fail("the run-time length ", names[part.id()].name, " can't be part of another axis");
      }
    }
    if (item.kind == Item::group || item.kind == Item::concat) return joined(item, -1);
    if (item.has_open_factor()) return {result ? Axis::dynamic : Axis::unknown};
    if (!result && item.stride != 1) return {};
    const Wide o = part_extent(item, 0);
    if (item.kind == Item::window) {
      const Wide k = part_extent(item, 1);
      return derived({o, k}, o == 0 ? 0 : item.stride * (o - 1) + item.amount * (k - 1) + 1);
    }
    return derived({o},
                   item.stride * o + (item.kind == Item::strided && !result ? item.amount : 0));
  }

  /// Holds a variable to its size, which gives the extent of an axis that is the only open one.
  constexpr bool relate_size(int id) {
    AxisRow& variable = variables[id];
    const std::int64_t size = sizes[id];
    if (size >= 0 && !variable.known && guessing_) variable = {true, {Axis{size}}};
    if (size < 0 || !variable.known) return true;
    Axis* open = nullptr;
    Wide rest = 1;
    for (Axis& axis : variable.axes) {
      if (axis.extent == Axis::unknown && open == nullptr) {
        open = &axis;
        continue;
      }
      rest *= axis.extent;
      if (axis.extent < 0 || rest > max_extent) return true;
    }
    if (open != nullptr && rest > 0 && size % rest == 0)
      return open->extent = static_cast<std::int64_t>(size / rest), true;
    return rest == size ||
           fail("the axes of ..", spec_.variables[id].text, ".. have ",
                open != nullptr ? "a multiple of " : "", static_cast<std::int64_t>(rest),
                " elements, but its dim is ", size);
  }

  const Spec& spec_;
  bool guessing_;
  bool progress_ = false;

 private:
  /// `value`, unless one of the extents that it was computed from isn't a number yet.
  constexpr Axis derived(std::initializer_list<Wide> from, Wide value) {
    bool dynamic = false;
    for (const Wide extent : from) {
      if (extent == Axis::unknown) return {};
      dynamic = dynamic || extent == Axis::dynamic;
    }
    if (!dynamic && value > max_extent) return fail("an axis would be too large"), Axis{};
    return {dynamic ? Axis::dynamic : static_cast<std::int64_t>(value)};
  }

  constexpr std::int64_t part_extent(const Item& item, int i) {
    const Part& part = spec_.part(item, i);
    if (part.kind != Part::variable)
      return part.kind == Part::name ? names[part.id()].extent : part.value;
    Wide product = variables[part.id()].known ? 1 : Axis::unknown;
    for (const Axis& axis : variables[part.id()].axes) {
      product = derived({product, axis.extent}, product * axis.extent).extent;
    }
    return static_cast<std::int64_t>(product);
  }

  /// The product or the sum of all parts but one.
  constexpr Axis joined(const Item& item, int skipped) {
    Axis total{item.kind == Item::group ? 1 : 0};
    for (int i = 0; i < item.part_count; ++i) {
      const Wide a = total.extent, b = part_extent(item, i);
      if (i != skipped) total = derived({a, b}, item.kind == Item::group ? a * b : a + b);
    }
    return total;
  }

  constexpr bool relate_parts(const Item& item, std::int64_t n) {
    int open = -1;
    for (int i = 0; i < item.part_count; ++i) {
      if (spec_.part(item, i).kind == Part::name && part_extent(item, i) == Axis::unknown) open = i;
    }
    const std::int64_t rest = joined(item, open).extent;
    if (n < 0 || rest < 0) return open < 0 || learn(item, open, derived({n, rest}, 0));
    const bool group = item.kind == Item::group;
    if (open < 0 ? rest != n : !group ? rest > n : rest == 0 ? n != 0 : n % rest != 0) {
      return fail("an axis of ", n, " in ", side_name(item.side), " doesn't split into parts ",
                  group ? "with a factor of " : "that take up ", rest);
    }
    return open < 0 || (group && rest == 0) || learn(item, open, {group ? n / rest : n - rest});
  }

  constexpr bool relate_window(const Item& item, std::int64_t n) {
    const Wide o = part_extent(item, 0), k = part_extent(item, 1);
    if (k == Axis::unknown) {
      if (item.stride != 1 && !is_result(item.side)) return true;
      const Wide room = n - 1 - item.stride * (o - 1);
      if (n >= 0 && o >= 0 && (room < 0 || room % item.amount != 0)) {
        return fail("no window fits ", static_cast<std::int64_t>(o), " times into an axis of ", n);
      }
      return learn(item, 1, derived({n, o}, room / item.amount + 1));
    }
    if (k == 0) return fail("a window has no points");
    if (is_result(item.side) && n == 0) return true;
    const std::int64_t span = derived({k}, item.amount * (k - 1) + 1).extent;
    if (n >= 0 && span > n) {
      return fail("a window that spans ", span, " doesn't fit an axis of ", n, " in ",
                  side_name(item.side));
    }
    return learn(item, 0, derived({n, span}, (n - span) / item.stride + 1));
  }

  constexpr bool learn(const Item& item, int part, const Axis& axis) {
    const int id = spec_.part(item, part).id();
    const bool stretch = spec_.dialect == Dialect::numpy;
    if (stretch && is_result(item.side) && axis.extent == Axis::unknown) return true;
    if (!axes_fit(names[id], axis, stretch)) {
      return fail("axis ", spec_.names[id].text, " is ", show_axis(names[id]), " in ",
                  side_name(sources_[id]), " but ", show_axis(axis), " in ", side_name(item.side));
    }
    const Axis before = names[id];
    const bool first = before.extent == Axis::unknown && sources_[id] < 0;
    merge_axis(names[id], axis, stretch && !first ? broadcast() : Merge::same);
    if (names[id].extent != before.extent || first) sources_[id] = item.side;
    progress_ = progress_ || names[id].extent != before.extent;
    return true;
  }

  /// The side that gave each name its extent.
  std::vector<int> sources_;
};

using Extents = BasicExtents<>;

}  // namespace weft::detail
