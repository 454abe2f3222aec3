// The ops of register loops, made from the rows of the op table.
#include "kernels/cpu/isa/vector_rules.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// The ops for turns of one shape. A turn starts in a `row`, at an `offset` in bytes. `extra` is
/// the elements of a masked turn. For a turn of several rows it is all ones, or else 0 to have them
/// all be the first.
template <class T, std::size_t Slot,
          class Indices =
              std::make_index_sequence<turn_shapes[Slot].rows * turn_shapes[Slot].width>>
struct Turn;

template <class T, std::size_t Slot, std::size_t... I>
struct Turn<T, Slot, std::index_sequence<I...>> {
  using V = Vector<T>;
  template <std::size_t>
  using Held = V;
  static constexpr std::int64_t rows = turn_shapes[Slot].rows, width = turn_shapes[Slot].width,
                                columns = width * lanes<T>;
  static constexpr bool is_masked = sizeof...(I) == 1;

// An op's parameters, which all stay in registers. A struct of them would go through memory.
#define WEFT_TURN                                                                  \
  const LoopWord *word, std::int64_t row, std::int64_t offset, std::int64_t extra, \
      [[maybe_unused]] Held<I>... held

  static void enter(WEFT_TURN) {
    reinterpret_cast<decltype(&enter)>(word->op[Slot])(word, row, offset, extra, held...);
  }

  /// An operand or a result of one turn.
  template <Source From>
  struct Place {
    std::byte* start = nullptr;
    std::int64_t row_stride = 0, extra;

    Place(const LoopWord*& word, std::int64_t row, std::int64_t offset, std::int64_t given)
        : extra(given) {
      if constexpr (From != Source::held) {
        const std::int64_t above = row * word->row_stride;
        start = word->start + (From == Source::scalar ? above : (above + offset) & word->moves);
        row_stride = word++->row_stride & extra;
      }
    }
    T* of(std::int64_t vector) const {
      T* const line = reinterpret_cast<T*>(start + vector / width * row_stride);
      return From == Source::scalar ? line : line + vector % width * lanes<T>;
    }
    V read(std::int64_t vector, V held) const {
      if constexpr (From == Source::held) return held;
      if constexpr (From == Source::scalar) return splat(*of(vector));
      return is_masked ? load_first(of(vector), extra) : load(of(vector));
    }
  };

  template <class Row, Source A>
  [[gnu::flatten]] static void unary(WEFT_TURN) {
    const LoopWord* const next = word + 1;
    const Place<A> a(word, row, offset, extra);
    enter(next, row, offset, extra, apply<Row>(a.read(I, held))...);
  }

  template <class Row, Source A, Source B>
  [[gnu::flatten]] static void binary(WEFT_TURN) {
    const Place<A> a(word, row, offset, extra);
    const Place<B> b(word, row, offset, extra);
    enter(word, row, offset, extra, apply<Row>(a.read(I, held), b.read(I, held))...);
  }

  template <class Row, Source A, Source B, Source C>
  [[gnu::flatten]] static void ternary(WEFT_TURN) {
    const Place<A> a(word, row, offset, extra);
    const Place<B> b(word, row, offset, extra);
    const Place<C> c(word, row, offset, extra);
    enter(word, row, offset, extra,
          apply<Row>(a.read(I, held), b.read(I, held), c.read(I, held))...);
  }

  template <class Row>
  [[gnu::flatten]] static void bundled(WEFT_TURN) {
    if constexpr (is_masked) {
      enter(word + 1, row, offset, extra, apply<Row>(held)...);
    } else {
      const auto first = [](V a, V b, V c, V d, auto... /*rest*/) {
        return apply<Row>(Bundle<V>(a, b, c, d));
      };
      const auto second = [&](V, V, V, V, auto... rest) { return first(rest...); };
      const Bundle<V> low = first(held...), high = second(held...);
      enter(word + 1, row, offset, extra, (I < bundle_size ? low : high).parts[I % bundle_size]...);
    }
  }

  template <bool Streams>
  [[gnu::flatten]] static void keep(WEFT_TURN) {
    const Place<Source::vectors> to(word, row, offset, extra);
    const auto misalignment = reinterpret_cast<std::uintptr_t>(to.start) | to.row_stride;
    if constexpr (is_masked) {
      store_first(held..., to.of(0), extra);
    } else if (Streams && misalignment % vector_bytes == 0) {
      (stream(held, to.of(I)), ...);
    } else {
      (store(held, to.of(I)), ...);
    }
    enter(word, row, offset, extra, held...);
  }

  [[gnu::flatten]] static void prefetch(WEFT_TURN) {
    const Place<Source::vectors> ahead(word, row, offset, extra);
    ((I * vector_bytes % 64 == 0 ? __builtin_prefetch(ahead.of(I), 0, 2) : void()), ...);
    enter(word, row, offset, extra, held...);
  }

  template <int Arity>
  [[gnu::flatten]] static void call(WEFT_TURN) {
    const LoopWord* next = word + Arity;
    const Place<Source::vectors> room(next, row, offset, extra);
    for (std::int64_t line = 0; line < (extra == 0 ? 1 : rows); ++line) {
      const void* operands[Arity];
      const LoopWord* own = word;
      for (const void*& operand : operands)
        operand = Place<Source::vectors>(own, row, offset, extra).of(line * width);
      word->callee(operands, room.of(line * width), is_masked ? extra : columns);
    }
    enter(next, row, offset, extra, room.read(I, held)...);
  }

  static void finish(const LoopWord* /*word*/, std::int64_t /*row*/, std::int64_t /*offset*/,
                     std::int64_t /*extra*/, Held<I>... /*held*/) {}
#undef WEFT_TURN

  /// Takes all the rows through as many turns as fit from a column on, and gives the next column.
  static std::int64_t take(const LoopWord* words, std::int64_t all_rows, std::int64_t first,
                           std::int64_t all_columns) {
    const std::int64_t end =
        is_masked ? all_columns : all_columns - (all_columns - first) % columns;
    for (std::int64_t row = 0; first < end && row < all_rows;) {
      const bool has_rows = row + rows <= all_rows;
      for (std::int64_t column = first; column < end; column += columns) {
        const std::int64_t extra = is_masked ? at_most(end - column, columns) : has_rows ? -1 : 0;
        enter(words, row, column * sizeof(T), extra, Held<I>{}...);
      }
      row += has_rows ? rows : 1;
    }
    return end;
  }
};

template <class T>
[[gnu::flatten]] void run_loop(const LoopWord* words, std::int64_t rows, std::int64_t columns) {
  std::int64_t column = Turn<T, 0>::take(words, rows, 0, columns);
  column = Turn<T, 1>::take(words, rows, column, columns);
  column = Turn<T, 2>::take(words, rows, column, columns);
  Turn<T, 3>::take(words, rows, column, columns);
  leave_wide_vectors();
}

/// `choose` names a function of the turn that it is given.
template <class T, class Choose>
LoopOp op_from(Choose choose) {
  using Function = LoopOp::value_type;
  return {reinterpret_cast<Function>(choose(Turn<T, 0>())),
          reinterpret_cast<Function>(choose(Turn<T, 1>())),
          reinterpret_cast<Function>(choose(Turn<T, 2>())),
          reinterpret_cast<Function>(choose(Turn<T, 3>()))};
}

template <class T, class Row, Source... From>
LoopOp op_for() {
  return op_from<T>([]<class Each>(Each /*turn*/) {
    if constexpr (is_bundled<Row>) {
      return &Each::template bundled<Row>;
    } else if constexpr (Row::arity == 1) {
      return &Each::template unary<Row, From...>;
    } else if constexpr (Row::arity == 2) {
      return &Each::template binary<Row, From...>;
    } else {
      return &Each::template ternary<Row, From...>;
    }
  });
}

/// Calls `make` with a source that isn't `held`, as a constant.
template <class Make>
LoopOp from_memory(Source source, Make make) {
  return source == Source::vectors ? make(std::integral_constant<Source, Source::vectors>())
                                   : make(std::integral_constant<Source, Source::scalar>());
}

template <class T, class Row>
LoopOp op_of_row([[maybe_unused]] Sources sources) {
  constexpr Source held = Source::held;
  [[maybe_unused]] const auto [a, b, c] = sources;
  if constexpr (!runs_in_registers<Row>) {
    return {};
  } else if constexpr (Row::arity == 1) {
    return a == held ? op_for<T, Row, held>() : LoopOp();
  } else if constexpr (Row::arity == 2) {
    // Most formulas start with one of these, which then needs no fetch before it.
    if constexpr (is_one_of<Row, ops::Add, ops::Sub, ops::Mul, GatedProduct>) {
      if (a == Source::vectors && b != held)
        return from_memory(b, [](auto y) { return op_for<T, Row, Source::vectors, y>(); });
    }
    if (a != held && b != held) return {};
    return from_memory(a == held ? b : a, [&](auto x) {
      return sources[0] == held ? op_for<T, Row, held, x>() : op_for<T, Row, x, held>();
    });
  } else {
    if (a != held && b != held && c != held) return {};
    return from_memory(a == held ? b : a, [&](auto x) {
      return from_memory(sources[2] == held ? sources[1] : sources[2], [&](auto y) {
        return sources[0] == held   ? op_for<T, Row, held, decltype(x)::value, y>()
               : sources[1] == held ? op_for<T, Row, decltype(x)::value, held, y>()
                                    : op_for<T, Row, decltype(x)::value, y, held>();
      });
    });
  }
}

template <class T>
LoopOp find_loop_op(std::size_t row, Sources sources) {
  static constexpr auto finders =
      map_table([]<class Row>(Row /*row*/) { return &op_of_row<T, Row>; });
  return row < op_count ? finders[row](sources) : LoopOp();
}

template <class T>
LoopKit kit_for() {
  return {find_loop_op<T>,
          op_of_row<T, GatedProduct>,
          op_for<T, ops::Id, Source::vectors>(),
          op_for<T, ops::Id, Source::scalar>(),
          op_from<T>([]<class Each>(Each /*turn*/) { return &Each::template keep<false>; }),
          op_from<T>([]<class Each>(Each /*turn*/) { return &Each::template keep<true>; }),
          op_from<T>([]<class Each>(Each /*turn*/) { return &Each::prefetch; }),
          {op_from<T>([]<class Each>(Each /*turn*/) { return &Each::template call<1>; }),
           op_from<T>([]<class Each>(Each /*turn*/) { return &Each::template call<2>; }),
           op_from<T>([]<class Each>(Each /*turn*/) { return &Each::template call<3>; })},
          op_from<T>([]<class Each>(Each /*turn*/) { return &Each::finish; }),
          run_loop<T>};
}

}  // namespace

const LoopKit& find_loop_kit(Type real) {
  static const LoopKit of_floats = kit_for<float>(), of_doubles = kit_for<double>();
  return real == Type::f32 ? of_floats : of_doubles;
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
