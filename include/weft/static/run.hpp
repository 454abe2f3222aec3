// Runs a plan's nests as straight-line code, with the rules of the op table's rows.
#pragma once
#include <weft/ops/loops.hpp>
#include <weft/static/elements.hpp>
#include <weft/static/nest.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace weft::detail::statics {
inline namespace WEFT_DETAIL_ISA {

/// A loop is written out if it has no more points than an 8×8 matrix product. Beyond that, the code
/// would outgrow the instruction cache and be slow to compile.
inline constexpr std::int64_t max_unrolled_points = 512;

template <class T, int Width>
struct LanesOf {
  using type [[gnu::vector_size(Width * sizeof(T))]] = T;
  using unaligned [[gnu::vector_size(Width * sizeof(T)), gnu::aligned(alignof(T))]] = T;
};
template <class T>
struct LanesOf<T, 1> {
  using type = T;
  using unaligned = T;
};

/// A row's rule on scalars or on vectors.
template <class Row, class V, class... Vs>
[[gnu::always_inline]] constexpr V apply_row(V first, Vs... rest) {
  if constexpr (Row::wraps && std::is_integral_v<V>) {
    using Unsigned = std::make_unsigned_t<V>;
    return static_cast<V>(
        Row::scalar(static_cast<Unsigned>(first), static_cast<Unsigned>(rest)...));
  } else if constexpr (Element<V>) {
    return static_cast<V>(Row::scalar(first, rest...));
  } else {
    return Row::simd(first, rest...);
  }
}

/// What a pointwise op makes of a point's operands.
template <class Row>
struct Applied {
  static constexpr bool has_simd = HasSimdRule<Row>;
  template <class... Vs>
  [[gnu::always_inline]] static constexpr auto of(Vs... values) {
    return apply_row<Row>(values...);
  }
};

/// What a spec makes of them: a binary row, from left to right.
template <class Row>
struct Chained {
  static constexpr bool has_simd = HasSimdRule<Row>;
  template <class V, class... Vs>
  [[gnu::always_inline]] static constexpr V of(V value, Vs... rest) {
    ((value = apply_row<Row>(value, rest)), ...);
    return value;
  }
};

template <class Plan, std::size_t N, class C, class Fold, class Point, class Sides>
struct NestRunner;

/// Runs nest `N` of a plan on the compute type `C`. `Sides` are the operands that take part, and
/// `at...` is each one's place, followed by the result's.
template <class Plan, std::size_t N, class C, class Fold, class Point, std::size_t... Sides>
struct NestRunner<Plan, N, C, Fold, Point, std::index_sequence<Sides...>> {
  static constexpr const auto& nest = Plan::value.nests.items[N];
  static constexpr int loops = nest.extents.count, kept = nest.kept;
  template <std::size_t>
  using Source = const C*;
  template <std::size_t Side, int Loop>
  static constexpr std::int64_t step = Loop < 0 ? 0 : nest.walks[Side].steps[Loop < 0 ? 0 : Loop];
  template <int Loop>
  static constexpr std::int64_t extent = nest.extents[Loop];
  template <int Loop>
  static constexpr bool unrolls = nest.points_from(Loop) <= max_unrolled_points;
  template <std::int64_t Count>
  using Steps = std::make_integer_sequence<std::int64_t, Count>;
  template <int Width>
  using Lanes = typename LanesOf<C, Width>::type;

  /// Vectors lie along the result's last axis.
  static constexpr int row = kept - 1;
  static constexpr bool has_vectors = std::is_floating_point_v<C> && Point::has_simd &&
                                      HasSimdRule<Fold> && step<nest.result, row> == 1;

  /// In a matrix times a vector, the matrix lies along the reduced loop and is read only once.
  /// Vectors along that loop then save putting each one together from single elements.
  static constexpr bool lies_along_reduced = kept < loops && ((step<Sides, loops - 1> <= 1) && ...),
                        has_matrix =
                            ((step<Sides, row> > 1 && (kept == 1 || step<Sides, row - 1> != 0)) ||
                             ...),
                        reduces_in_lanes = lies_along_reduced && has_matrix;

  /// For a direct plan: computes each element in a register, and stores it once.
  template <int Widest, int Loop = 0>
  [[gnu::always_inline]] static constexpr void store(C* out, Source<Sides>... at) {
    if constexpr (kept == 0) {
      *out = reduce<1, kept>(at...);
    } else if constexpr (Loop == row) {
      store_row<Widest, extent<row>>(out, at...);
    } else if constexpr (unrolls<Loop>) {
      store_each<Widest, Loop>(Steps<extent<Loop>>{}, out, at...);
    } else {
      for (std::int64_t i = 0; i < extent<Loop>; ++i) store_at<Widest, Loop>(i, out, at...);
    }
  }

  /// For any plan: folds each point that is inside its padded axes into the result.
  template <int Loop = 0>
  [[gnu::always_inline]] static constexpr void accumulate(std::int64_t (&index)[max_loops], C* out,
                                                          Source<Sides>... at) {
    if constexpr (Loop < loops) {
      for (index[Loop] = 0; index[Loop] < extent<Loop>; ++index[Loop])
        accumulate<Loop + 1>(index, out, at...);
    } else if (is_inside(index, std::make_index_sequence<nest.bounds>{})) {
      C& element = out[place<nest.result>(index, Steps<loops>{})];
      element = apply_row<Fold>(element, Point::of(at[place<Sides>(index, Steps<loops>{})]...));
    }
  }

 private:
  template <std::size_t Side, std::int64_t... Loop>
  static constexpr std::int64_t place([[maybe_unused]] const std::int64_t* index,
                                      std::integer_sequence<std::int64_t, Loop...> /*loops*/) {
    return (nest.walks[Side].start + ... + (index[Loop] * step<Side, Loop>));
  }
  template <std::size_t... Bound>
  static constexpr bool is_inside([[maybe_unused]] const std::int64_t* index,
                                  std::index_sequence<Bound...> /*bounds*/) {
    // A negative place becomes a huge one.
    return ((static_cast<std::uint64_t>(place<nest.first_bound + Bound>(index, Steps<loops>{})) <
             static_cast<std::uint64_t>(nest.walks[nest.first_bound + Bound].limit)) &&
            ...);
  }

  template <int Widest, int Loop>
  [[gnu::always_inline]] static constexpr void store_at(std::int64_t i, C* out,
                                                        Source<Sides>... at) {
    store<Widest, Loop + 1>(out + i * step<nest.result, Loop>, at + i * step<Sides, Loop>...);
  }
  template <int Widest, int Loop, std::int64_t... I>
  [[gnu::always_inline]] static constexpr void store_each(
      std::integer_sequence<std::int64_t, I...> /*steps*/, C* out, Source<Sides>... at) {
    (store_at<Widest, Loop>(I, out, at...), ...);
  }

  /// The last `Left` elements of a row, in the widest vectors that fit: 7 is 4, 2 and 1.
  template <int Width, std::int64_t Left>
  [[gnu::always_inline]] static constexpr void store_row(C* out, Source<Sides>... at) {
    constexpr std::int64_t first = extent<row> - Left, count = Left / Width;
    if constexpr (unrolls<row> && count <= 16) {
      store_pieces<Width>(Steps<count>{}, first, out, at...);
    } else {
      for (std::int64_t i = 0; i < count; ++i) store_piece<Width>(first + i * Width, out, at...);
    }
    if constexpr (Left % Width != 0) store_row<Width / 2, Left % Width>(out, at...);
  }
  template <int Width, std::int64_t... I>
  [[gnu::always_inline]] static constexpr void store_pieces(
      std::integer_sequence<std::int64_t, I...> /*pieces*/, [[maybe_unused]] std::int64_t first,
      [[maybe_unused]] C* out, [[maybe_unused]] Source<Sides>... at) {
    (store_piece<Width>(first + I * Width, out, at...), ...);
  }
  template <int Width>
  [[gnu::always_inline]] static constexpr void store_piece(std::int64_t i, C* out,
                                                           Source<Sides>... at) {
    const Lanes<Width> value = reduce<Width, kept>(at + i * step<Sides, row>...);
    if constexpr (Width == 1) {
      out[i * step<nest.result, row>] = value;
    } else {
      *reinterpret_cast<typename LanesOf<C, Width>::unaligned*>(out + i) = value;
    }
  }

  template <std::int64_t Step, std::int64_t... I>
  [[gnu::always_inline]] static constexpr Lanes<sizeof...(I)> load(
      const C* at, std::integer_sequence<std::int64_t, I...> /*lanes*/) {
    if constexpr (sizeof...(I) == 1) {
      return *at;
    } else if constexpr (Step == 1) {
      return *reinterpret_cast<const typename LanesOf<C, sizeof...(I)>::unaligned*>(at);
    } else {
      return Lanes<sizeof...(I)>{at[I * Step]...};
    }
  }

  /// The totals of `Width` neighbours in a row, over this reduced loop and those inside it.
  template <int Width, int Loop>
  [[gnu::always_inline]] static constexpr Lanes<Width> reduce(Source<Sides>... at) {
    if constexpr (Loop == loops) {
      return Point::of(load<step<Sides, row>>(at, Steps<Width>{})...);
    } else if constexpr (Width > 1 && Loop == loops - 1 && reduces_in_lanes &&
                         extent<Loop> >= Width) {
      return reduce_from<Width, Loop, extent<Loop> / Width * Width>(across<Width, Width>(at...),
                                                                    at...);
    } else {
      return reduce_from<Width, Loop, 1>(reduce<Width, Loop + 1>(at...), at...);
    }
  }
  template <int Width, int Loop, std::int64_t First>
  [[gnu::always_inline]] static constexpr Lanes<Width> reduce_from(Lanes<Width> total,
                                                                   Source<Sides>... at) {
    if constexpr (unrolls<Loop>) {
      return reduce_each<Width, Loop, First>(Steps<extent<Loop> - First>{}, total, at...);
    } else {
      for (std::int64_t i = First; i < extent<Loop>; ++i)
        total = fold_in<Width, Loop>(i, total, at...);
      return total;
    }
  }
  template <int Width, int Loop, std::int64_t First, std::int64_t... I>
  [[gnu::always_inline]] static constexpr Lanes<Width> reduce_each(
      std::integer_sequence<std::int64_t, I...> /*steps*/, Lanes<Width> total,
      [[maybe_unused]] Source<Sides>... at) {
    ((total = fold_in<Width, Loop>(First + I, total, at...)), ...);
    return total;
  }
  template <int Width, int Loop>
  [[gnu::always_inline]] static constexpr Lanes<Width> fold_in(std::int64_t i, Lanes<Width> total,
                                                               Source<Sides>... at) {
    return apply_row<Fold>(total, reduce<Width, Loop + 1>(at + i * step<Sides, Loop>...));
  }

  /// Partial totals of `Count` neighbours, over the last loop's whole vectors. Lane i is of
  /// neighbour i % Count, so once `Count` is `Width` each has one lane.
  template <int Width, int Count>
  [[gnu::always_inline]] static Lanes<Width> across(Source<Sides>... at) {
    if constexpr (Count > 1) {
      return fold_halves<Count / 2>(across<Width, Count / 2>(at...),
                                    across<Width, Count / 2>(at + Count / 2 * step<Sides, row>...),
                                    Steps<Width>{});
    } else {
      constexpr int last = loops - 1;
      Lanes<Width> total = Point::of(load<step<Sides, last>>(at, Steps<Width>{})...);
      for (std::int64_t i = Width; i + Width <= extent<last>; i += Width) {
        total = apply_row<Fold>(total, Point::of(load<step<Sides, last>>(at + i * step<Sides, last>,
                                                                         Steps<Width>{})...));
      }
      return total;
    }
  }
  /// Folds lanes that are `Apart`, and takes runs of that many from `a` and `b` in turn. Only the
  /// last steps so cross the 128-bit blocks of a vector, which is slow before AVX-512.
  template <int Apart, class V, std::int64_t... I>
  [[gnu::always_inline]] static V fold_halves(V a, V b,
                                              std::integer_sequence<std::int64_t, I...> /*lanes*/) {
    constexpr std::int64_t width = sizeof...(I);
    const V low = __builtin_shufflevector(a, b, ((I & Apart) == 0 ? I : width + I - Apart)...);
    const V high = __builtin_shufflevector(a, b, ((I & Apart) == 0 ? I + Apart : width + I)...);
    return apply_row<Fold>(low, high);
  }
};

template <class Plan, std::size_t N, std::size_t Side = 0, std::size_t... Present>
constexpr auto present_sides() {
  constexpr const auto& nest = Plan::value.nests.items[N];
  if constexpr (Side == nest.result) {
    return std::index_sequence<Present...>{};
  } else if constexpr (nest.absent[Side]) {
    return present_sides<Plan, N, Side + 1, Present...>();
  } else {
    return present_sides<Plan, N, Side + 1, Present..., Side>();
  }
}

template <class Plan, std::size_t N, class Fold, class Point, bool Direct, class C,
          std::size_t... Sides>
[[gnu::always_inline]] constexpr void run_nest(std::index_sequence<Sides...> sides, C* out,
                                               const C* const* operands) {
  using Runner = NestRunner<Plan, N, C, Fold, Point, decltype(sides)>;
  constexpr const auto& nest = Runner::nest;
  if constexpr (!Direct) {
    std::int64_t index[max_loops]{};
    Runner::accumulate(index, out, operands[Sides]...);
  } else if (constexpr int lanes = Runner::has_vectors ? vector_bytes / sizeof(C) : 1;
             lanes > 1 && !std::is_constant_evaluated()) {
    Runner::template store<lanes>(out + nest.walks[nest.result].start,
                                  operands[Sides] + nest.walks[Sides].start...);
  } else {
    Runner::template store<1>(out + nest.walks[nest.result].start,
                              operands[Sides] + nest.walks[Sides].start...);
  }
}

template <class Plan, class Fold, class Point, bool Direct, class C, std::size_t... N>
[[gnu::always_inline]] constexpr void run_nests(std::index_sequence<N...> /*nests*/,
                                                [[maybe_unused]] C* out,
                                                [[maybe_unused]] const C* const* operands) {
  (run_nest<Plan, N, Fold, Point, Direct>(present_sides<Plan, N>(), out, operands), ...);
}

/// Elements that no point reaches hold `neutral`. Without `Direct`, all start from it.
template <class Plan, class Fold, class Point, bool Direct = true, class C, Layout... Layouts>
[[gnu::always_inline]] constexpr auto run_plan(C neutral, const Elements<C, Layouts>&... operands) {
  constexpr const auto& first = Plan::value.nests.items[0];
  constexpr std::size_t nests = Plan::value.nests.count;
  Elements<C, Plan::value.layout> result;
  if constexpr (!Direct || nests != 1 ||
                first.points_from(0) != result.count * first.points_from(first.kept)) {
    for (C& element : result.at) element = neutral;
  } else if (std::is_constant_evaluated()) {
    result = {};
  }
  const C* const sources[] = {operands.at...};
  run_nests<Plan, Fold, Point, Direct>(std::make_index_sequence<nests>{}, result.at, sources);
  return result;
}

}  // namespace WEFT_DETAIL_ISA
}  // namespace weft::detail::statics
