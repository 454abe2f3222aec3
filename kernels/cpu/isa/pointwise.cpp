// The rows of the op table, and the conversions, as loops over tiles.
#include "kernels/cpu/isa/vector_math.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

template <class Row>
concept HasLibraryRule = requires { Row::library; };

template <class Row, class T>
concept IsVectorised =
    (Row::domain & on::reals) != 0 && (HasSimdRule<Row> || HasLibraryRule<Row> ||
                                       (std::is_same_v<Row, ops::Pow> && std::is_same_v<T, float>));

template <class Row>
auto apply(auto... operands) {
  if constexpr (HasSimdRule<Row>) {
    return Row::simd(operands...);
  } else if constexpr (HasLibraryRule<Row>) {
    return Row::library(VectorMath{}, operands...);
  } else {
    return VectorMath::pow(operands...);
  }
}

template <class Row, class... Rows>
constexpr bool is_one_of = (std::is_same_v<Row, Rows> || ...);

/// The long chains that networks spend their time in.
template <class Row>
constexpr bool is_bundled = is_one_of<Row, ops::Exp, ops::Log, ops::Tanh, ops::Sigmoid, ops::Erf>;

/// The tail is a masked vector, so results don't depend on where a tile ends.
template <class T, class Row, std::size_t... I>
[[gnu::flatten]] void real_loop(const void* const* operands, void* result, std::int64_t count) {
  const T* const from[] = {static_cast<const T*>(operands[I])...};
  T* const to = static_cast<T*>(result);
  constexpr std::int64_t width = lanes<T>, stride = bundle_size * width;
  std::int64_t i = 0;
  if constexpr (is_bundled<Row>) {
    for (; i + stride <= count; i += stride) {
      Bundle<Vector<T>> values;
      WEFT_UNROLLED_FOR(v, bundle_size) values.parts[v] = load(from[0] + i + v * width);
      values = apply<Row>(values);
      WEFT_UNROLLED_FOR(v, bundle_size) store(values.parts[v], to + i + v * width);
    }
  } else if constexpr (HasSimdRule<Row> || std::is_same_v<Row, ops::Fma>) {
    // The loop's own instructions would slow these rules.
    for (; i + stride <= count; i += stride) {
      WEFT_UNROLLED_FOR(v, bundle_size) {
        store(apply<Row>(load(from[I] + i + v * width)...), to + i + v * width);
      }
    }
  }
  for (; i < count; i += width) {
    const std::int64_t used = at_most(count - i, width);
    store_first(apply<Row>(load_first(from[I] + i, used)...), to + i, used);
  }
}

/// Null where the shared scalar loop is as good.
template <class T, class Row, std::size_t... I>
constexpr TileFunction loop_for(std::index_sequence<I...> operands) {
  if constexpr (std::is_floating_point_v<T> && IsVectorised<Row, T>) {
    return real_loop<T, Row, I...>;
  } else if constexpr (std::is_floating_point_v<T> ||
                       is_one_of<Row, ops::Div, ops::Mod, ops::Pow> || vector_bytes == 16) {
    return nullptr;
  } else {
    return make_scalar_loop<T, Row>(operands);
  }
}

template <class T>
constexpr auto loops = map_table([]<class Row>(Row /*row*/) {
  return loop_for<T, Row>(std::make_index_sequence<Row::arity>{});
});

template <class From, class To>
[[gnu::flatten]] void convert_loop(const void* const* operands, void* result, std::int64_t count) {
  const From* __restrict from = static_cast<const From*>(operands[0]);
  To* __restrict to = static_cast<To*>(result);
  for (std::int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
}

template <class... Ts, class Find>
TileFunction find_among(TypeList<Ts...> /*list*/, Type type, Find find) {
  TileFunction found = nullptr;
  ((found = type == type_of<Ts> ? find(Ts{}) : found), ...);
  return found;
}

using Numbers = TypeList<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double>;

}  // namespace

[[gnu::flatten]] TileFunction find_op(std::size_t row, Type compute) {
  if (row >= op_count) return nullptr;
  const auto find = [&]<class T>(T /*type*/) { return loops<T>[row]; };
  const TileFunction found =
      compute == Type::u4x32 ? find(uint4x32{}) : find_among(Numbers{}, compute, find);
  return found != nullptr ? found : find_plain_op(row, compute);
}

TileFunction find_convert(Type from, Type to) {
  const TileFunction found = find_among(Numbers{}, from, [&]<class From>(From /*type*/) {
    return find_among(Numbers{}, to, []<class To>(To /*type*/) { return &convert_loop<From, To>; });
  });
  return found != nullptr ? found : find_plain_convert(from, to);
}

constinit const InstructionSet instructions{vector_bytes == 64   ? "avx512"
                                            : vector_bytes == 32 ? "avx2"
                                                                 : "baseline",
                                            vector_bytes,
                                            find_op,
                                            find_convert,
                                            find_load,
                                            find_store,
                                            find_stream,
                                            find_plain_gather,
                                            find_row_fold,
                                            find_column_fold,
                                            find_row_dot,
                                            find_tuple_function,
                                            list_forms,
                                            &matrix_kernels};

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
