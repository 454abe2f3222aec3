// Layouts in types, and the checks that the compiler makes of them and of specs.
#pragma once
#include <weft/core/text.hpp>
#include <weft/shape/match.hpp>
#include <weft/shape/sketch.hpp>
#include <weft/spec/parse.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace weft {

/// A shape as a template argument, as in `Array<float, "b|3->4">`. Numbers are static extents and
/// names are run-time ones. The empty layout says nothing.
struct Layout {
  char text[96]{};

  constexpr Layout() = default;
  template <std::size_t N>
  constexpr Layout(const char (&literal)[N]) {
    static_assert(N <= sizeof(text), "a layout has at most 95 characters");
    for (std::size_t i = 0; i < N; ++i) text[i] = literal[i];
  }
  constexpr std::string_view view() const { return text; }
  constexpr bool empty() const { return text[0] == '\0'; }
};

namespace detail {

/// What the compiler finds out about a call.
struct Outcome {
  Message error;
  Layout layout;
};

/// What an argument's type says: an operand's layout, or the name in a `dim`.
struct StaticArgument {
  std::string_view text;
  bool is_dim = false;
  /// A dim's, or -1 if it is known only at run time.
  std::int64_t extent = -1;
};

// These are templates so that a file with no layouts never compiles them.

template <class = void>
constexpr Layout layout_of(const Sketch& sketch) {
  Layout layout;
  std::size_t size = 0;
  write_sketch(sketch, "_", [&](std::string_view piece) {
    for (const char c : piece) {
      if (++size < sizeof(layout.text)) layout.text[size - 1] = c;
    }
  });
  return sketch.ranked() && size < sizeof(layout.text) ? layout : Layout();
}

/// Under `assign`, the last operand is the left side.
template <class Later = void>
constexpr Outcome check_layouts(const Spec& spec, std::span<const StaticArgument> arguments) {
  std::vector<Sketch> sides(spec.operands + 1);
  std::size_t side = 0;
  for (const StaticArgument& argument : arguments) {
    if (!argument.is_dim && !argument.text.empty()) read_sketch(argument.text, sides[side]);
    side += argument.is_dim ? 0 : 1;
  }
  BasicMatcher<Later> matcher(spec, sides);
  for (int id = 0; id < spec.names.count; ++id) {
    if (spec.names[id].given && spec.names[id].extent < 0) matcher.names[id].extent = Axis::dynamic;
  }
  if (!matcher.solve()) return {matcher.error, {}};
  return {{}, layout_of(sides.back())};
}

template <bool HasLayout>
constexpr Outcome check_spec(std::string_view text, Use use,
                             std::initializer_list<StaticArgument> arguments) {
  Bounded<GivenExtent, max_names> dims;
  int operands = use == Use::assign ? -1 : 0;
  for (const StaticArgument& argument : arguments) {
    if (argument.is_dim) dims.push({argument.text, argument.extent});
    operands += argument.is_dim ? 0 : 1;
  }
  const Spec spec = parse_spec(text, use, operands, {dims.begin(), dims.end()});
  if (spec.failed()) {
    return {Message::of(spec.error, "\nat position ", spec.error_position, " of\n", text), {}};
  }
  Outcome outcome;
  if constexpr (HasLayout) outcome = check_layouts(spec, arguments);
  if (!outcome.error.empty()) outcome.error = Message::of(outcome.error, "\nin\n", text);
  return outcome;
}

template <class = void>
constexpr Outcome check_meeting(Meeting meeting, bool assigned, std::string_view op,
                                std::initializer_list<StaticArgument> sides) {
  const int operands = static_cast<int>(sides.size()) - (assigned ? 1 : 0);
  Outcome outcome = check_layouts(implied_spec(meeting, operands, assigned), sides);
  if (!outcome.error.empty()) outcome.error = Message::of(outcome.error, "\nin ", op);
  return outcome;
}

/// Whether rows and extents agree wherever both know them.
constexpr bool sketches_fit(const Sketch& a, const Sketch& b) {
  for (int row = 0; row < row_count; ++row) {
    const std::vector<Axis>&left = a.rows[row].axes, &right = b.rows[row].axes;
    if (!a.rows[row].known || !b.rows[row].known) continue;
    if (left.size() != right.size()) return false;
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (!axes_fit(left[i], right[i])) return false;
    }
  }
  return true;
}

template <class = void>
constexpr Message check_conversion(std::string_view from, std::string_view to) {
  Sketch source, target;
  const Message error = read_sketch(to, target);
  if (!error.empty()) return Message::of(error, "\nof the layout\n", to);
  if (!from.empty()) read_sketch(from, source);
  if (sketches_fit(source, target)) return {};
  return Message::of("a value of layout\n", from, "\ncan't become one of layout\n", to);
}

template <Layout From, Layout To>
struct ConversionCheck {
  static constexpr Message error = check_conversion(From.view(), To.view());
};

}  // namespace detail
}  // namespace weft
