// A stage: a subtree of cheap ops, compiled in the user's file to one loop that stays in registers.
// The CPU back end uses it wherever a kernel has that pattern; the graph means the same without it.
#pragma once
#include <weft/expr/handle.hpp>
#include <weft/expr/tree.hpp>
#include <weft/ops/loops.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <utility>

namespace weft::detail {

struct Stage {
  /// The ops, each before its operands. A null one stands for the stage's next operand.
  std::span<const Op* const> pattern;
  Type type;
  std::size_t vector_bytes;
  TileFunction function;
};

void attach_stage(const NodeRef& node, const Stage* stage);

template <class Tree>
inline constexpr bool is_stage = false;
template <HasSimdRule Op, class... Operands>
inline constexpr bool is_stage<Apply<Op, Operands...>> =
    Apply<Op, Operands...>::family != Family::number &&
    (compute_type(Apply<Op, Operands...>::type) == Type::f32 ||
     compute_type(Apply<Op, Operands...>::type) == Type::f64) &&
    Apply<Op, Operands...>::type == Apply<Op, Operands...>::operand_type;

inline namespace WEFT_DETAIL_ISA {

template <class Tree>
struct StageRule {
  static constexpr void list(const Op**& next) { *next++ = nullptr; }
  template <class Vector>
  static Vector evaluate(const Vector*& next) {
    return *next++;
  }
};

template <class Row, class... Operands>
struct StageRule<Apply<Row, Operands...>> {
  static constexpr void list(const Op**& next) {
    *next++ = op_of<Row>();
    (StageRule<Operands>::list(next), ...);
  }

  template <class Vector>
  static Vector evaluate(const Vector*& next) {
    const Vector operands[] = {StageRule<Operands>::evaluate(next)...};
    Vector result = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Row::simd(operands[I]...);
    }(std::index_sequence_for<Operands...>{});
    // Keeps a product from fusing with a sum: a value must be the same whoever computes it.
#if defined(__x86_64__)
    asm("" : "+v"(result));
#elif defined(__aarch64__)
    asm("" : "+w"(result));
#endif
    return result;
  }

  template <class Vector, class... Rest>
  static Vector simd(Vector first, Rest... rest) {
    const Vector operands[] = {first, rest...};
    const Vector* next = operands;
    return evaluate(next);
  }
};

template <class Tree>
inline constexpr auto stage_pattern = [] {
  std::array<const Op*, Tree::operand_count + Tree::op_count> pattern{};
  const Op** next = pattern.data();
  StageRule<Tree>::list(next);
  return pattern;
}();

template <class Tree>
inline constexpr Stage stage_of{
    stage_pattern<Tree>, compute_type(Tree::type), vector_bytes,
    make_vector_loop<ElementOf<compute_type(Tree::type)>, StageRule<Tree>>(
        std::make_index_sequence<Tree::operand_count>{})};

}  // namespace WEFT_DETAIL_ISA
}  // namespace weft::detail
