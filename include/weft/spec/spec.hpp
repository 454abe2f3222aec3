// A parsed spec. All dialects give this one value, when compiling and at run time.
#pragma once
#include <weft/core/scanner.hpp>
#include <weft/core/text.hpp>

#include <cstdint>
#include <string_view>

namespace weft::detail {

inline constexpr int max_operands = 32;
inline constexpr int max_names = 64;
inline constexpr int max_variables = 16;
inline constexpr int max_spec_length = 1024;
/// The numbers in a spec are below this.
inline constexpr std::int64_t largest_number = std::int64_t{1} << 48;

/// A shape's rows, in memory order.
enum RowIndex : std::uint8_t { batch_row, output_row, input_row };
inline constexpr int row_count = 3;
inline constexpr const char* row_names[row_count] = {"batch", "output", "input"};

enum class Dialect : std::uint8_t { native, numpy, einops };

struct Name {
  /// Empty for `_` and for a number that stands for an axis.
  std::string_view text;
  /// Given by a number in the spec or by `dim`; otherwise -1.
  std::int64_t extent = -1;
  /// A `dim` names it, whether or not its extent is known yet.
  bool given = false;
  int position = 0;
  int uses = 0;
  /// Bit s is set if side s has it.
  std::uint64_t sides = 0;
};

struct Part {
  enum Kind : std::uint8_t { name, number, variable };
  Kind kind = name;
  /// The index of the name or variable, or the number.
  std::int64_t value = 0;

  constexpr int id() const { return static_cast<int>(value); }
};

/// One axis of one side, or a row variable, which stands for any number of them.
struct Item {
  enum Kind : std::uint8_t { axis, variable, fixed, group, strided, window, padded, concat };
  Kind kind = axis;
  int side = 0;
  int row = output_row;
  int position = 0;
  int first_part = 0;
  int part_count = 0;
  std::int64_t stride = 1;
  /// A fixed index, a strided axis's offset or a window's dilation.
  std::int64_t amount = 0;
  /// The factors that stand for the stride and the dilation, if they are names. Until a `dim` gives
  /// such a one its value, that is -1.
  std::int8_t named_stride = -1, named_dilation = -1;

  constexpr bool has_open_factor() const { return stride < 0 || amount < 0; }
};

struct Spec {
  std::string_view text;
  Dialect dialect = Dialect::native;
  /// The sides are the operands and then the result.
  int operands = 0;
  Bounded<Item, 192> items;
  Bounded<Part, 256> parts;
  Bounded<Name, max_names> names;
  /// The first three are each row's `...`.
  Bounded<Name, max_variables> variables{.count = row_count};
  /// The strides and dilations that are names.
  Bounded<Name, 8> factors;
  /// Bit v is set if the rows that variable v stands for broadcast against each other.
  unsigned broadcasts = 0;
  /// The result has its own extents, as under `assign`.
  bool assigned = false;

  Message error;
  int error_position = 0;

  constexpr bool failed() const { return !error.empty(); }
  /// Records the first error. Returns false, for parsers to pass on.
  template <class Position, class... Pieces>
  constexpr bool fail(Position position, const Pieces&... pieces) {
    if (failed()) return false;
    error = Message::of(pieces...);
    error_position = static_cast<int>(position);
    return false;
  }

  constexpr const Part& part(const Item& item, int i = 0) const {
    return parts[item.first_part + i];
  }
  constexpr bool in_result(const Name& name) const { return (name.sides >> operands) != 0; }
  constexpr bool in_operand(const Name& name) const {
    return (name.sides & ((std::uint64_t{1} << operands) - 1)) != 0;
  }

  template <class List>
  static constexpr int find(const List& list, std::string_view wanted) {
    for (int i = 0; i < list.count && !wanted.empty(); ++i) {
      if (list[i].text == wanted) return i;
    }
    return -1;
  }

  constexpr bool open_item(Item::Kind kind, int row, std::size_t position) {
    const Item item{kind, operands, row, static_cast<int>(position), parts.count};
    return items.push(item) || fail(position, "too many axes");
  }
  constexpr Item& item() { return items[items.count - 1]; }

  constexpr bool add_part(Part::Kind kind, std::int64_t value) {
    ++item().part_count;
    return parts.push({kind, value}) || fail(item().position, "too many axes");
  }
  constexpr bool add_name(std::string_view name, std::size_t position, std::int64_t extent = -1) {
    const int known = find(names, name);
    if (known < 0 && !names.push({name, extent, extent >= 0, static_cast<int>(position)})) {
      return fail(position, "more than ", max_names, " axis names");
    }
    const int id = known < 0 ? names.count - 1 : known;
    note_use(names[id]);
    return add_part(Part::name, id);
  }
  /// An empty name means the row's own variable.
  constexpr bool add_variable(std::string_view name, std::size_t position) {
    int id = name.empty() ? item().row : find(variables, name);
    if (id < 0 && !variables.push({name})) return fail(position, "too many row variables");
    if (id < 0) id = variables.count - 1;
    variables[id].position = static_cast<int>(position);
    note_use(variables[id]);
    return add_part(Part::variable, id);
  }
  constexpr bool add_factor(std::string_view name, std::size_t position, std::int8_t& id) {
    if (find(factors, name) < 0 && !factors.push({name, -1, false, static_cast<int>(position)}))
      return fail(position, "too many named strides and dilations");
    id = static_cast<std::int8_t>(find(factors, name));
    return true;
  }
  /// While a spec is parsed, `operands` is the side being read.
  constexpr bool next_side(std::size_t position) {
    return ++operands <= max_operands || fail(position, "more than ", max_operands, " operands");
  }
  constexpr bool unexpected(Scanner& in) {
    if (in.done()) return fail(in.at, "the spec ends too early");
    return fail(in.at, "unexpected '", in.character(), "'");
  }

  constexpr void note_use(Name& name) const {
    ++name.uses;
    name.sides |= std::uint64_t{1} << operands;
  }
};

}  // namespace weft::detail
