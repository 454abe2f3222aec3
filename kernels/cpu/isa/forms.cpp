// The list of forms, and their one loop.
#include "kernels/cpu/isa/lanes.hpp"
#include "kernels/cpu/isa_parts.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {
namespace {

/// An operand in a pattern.
struct X {
  static constexpr std::size_t operands = 1;
  static constexpr void list(Form& form) { form.pattern[form.length++] = Form::operand; }
  template <class V>
  static V evaluate(const V*& next) {
    return *next++;
  }
};

template <class Row, class... Parts>
struct Of {
  static constexpr std::size_t operands = (Parts::operands + ...);
  static constexpr void list(Form& form) {
    form.pattern[form.length++] = row_index<Row>;
    (Parts::list(form), ...);
  }
  template <class V>
  static V evaluate(const V*& next) {
    const V parts[] = {Parts::evaluate(next)...};
    if constexpr (Row::arity == 1) return Row::simd(parts[0]);
    if constexpr (Row::arity == 2) return Row::simd(parts[0], parts[1]);
    if constexpr (Row::arity == 3) return Row::simd(parts[0], parts[1], parts[2]);
  }
};

template <class T, class Tree, std::size_t... I>
[[gnu::flatten]] void form_loop(const Rows* values, const int* operands, const Rows& result,
                                std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t vectors = vector_bytes == 64 ? 2 : 4, stride = vectors * lanes<T>;
  static_assert(vectors * vector_bytes <= splat_bytes);
  const Rows sides[] = {values[operands[I]]..., result};
  const auto start = [&](std::size_t side, std::int64_t row) {
    return reinterpret_cast<T*>(sides[side].base + row * sides[side].stride);
  };
  const auto evaluate = [](auto... loaded) {
    const Vector<T> all[] = {loaded...};
    const Vector<T>* next = all;
    return Tree::evaluate(next);
  };
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* from[] = {start(I, row)...};
    T* to = start(sizeof...(I), row);
    std::int64_t left = columns;
    const bool streams =
        sides[sizeof...(I)].bypasses_cache && reinterpret_cast<std::uintptr_t>(to) % 64 == 0;
    for (; left >= stride; left -= stride, to += stride) {
      Vector<T> made[vectors];
      WEFT_UNROLLED_FOR(v, vectors) made[v] = evaluate(load(from[I] + v * lanes<T>)...);
      if (streams) [[unlikely]] {
        WEFT_UNROLLED_FOR(v, vectors) stream(made[v], to + v * lanes<T>);
        // Memory can fetch the next tile of the first operand while it takes these stores.
        const std::uintptr_t next =
            reinterpret_cast<std::uintptr_t>(from[0]) + rows * sides[0].stride;
        WEFT_UNROLLED_FOR(line, vectors * vector_bytes / 64)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the buffer's end.
        __builtin_prefetch(reinterpret_cast<const void*>(next + 64 * line), 0, 2);
      } else {
        WEFT_UNROLLED_FOR(v, vectors) store(made[v], to + v * lanes<T>);
      }
      ((from[I] += sides[I].step * stride), ...);
    }
    // What is left is shorter than a splat, so all operands move alike.
    std::int64_t i = 0;
    for (; i + lanes<T> <= left; i += lanes<T>) store(evaluate(load(from[I] + i)...), to + i);
    if (i < left) store_first(evaluate(load_first(from[I] + i, left - i)...), to + i, left - i);
  }
}

template <class Tree>
constexpr Form form = []<std::size_t... I>(std::index_sequence<I...>) {
  Form made{{}, 0, form_loop<float, Tree, I...>, form_loop<double, Tree, I...>};
  Tree::list(made);
  return made;
}(std::make_index_sequence<Tree::operands>{});

template <class A = X, class B = X>
using Sum = Of<ops::Add, A, B>;
template <class A = X, class B = X>
using Difference = Of<ops::Sub, A, B>;
template <class A = X, class B = X>
using Product = Of<ops::Mul, A, B>;
template <class A = X, class B = X>
using Quotient = Of<ops::Div, A, B>;
template <class If = X, class Then = X, class Else = X>
using Choice = Of<ops::Where, If, Then, Else>;
template <class Row>
using Binary = Of<Row, X, X>;

// The longest come first. Each costs build time, so these are the ones that layers, their
// gradients and stencils are made of.
constexpr Form all_forms[] = {
    form<Sum<Product<Product<Difference<>>>>>,
    form<Sum<Product<Product<>>>>,
    form<Sum<Product<>, Product<>>>,
    form<Difference<Product<>, Product<>>>,
    form<Product<Product<Difference<>>>>,
    form<Sum<X, Choice<X, Product<>>>>,
    form<Sum<Choice<X, Product<>>>>,
    form<Choice<X, Product<Product<>>>>,
    form<Choice<Binary<ops::LessEqual>, Product<>>>,
    form<Sum<Sum<>>>,
    form<Sum<X, Sum<>>>,
    form<Sum<Product<>>>,
    form<Sum<X, Product<>>>,
    form<Difference<Product<>>>,
    form<Difference<X, Product<>>>,
    form<Product<Sum<>>>,
    form<Product<X, Sum<>>>,
    form<Product<Difference<>>>,
    form<Product<X, Difference<>>>,
    form<Product<Product<>>>,
    form<Product<X, Product<>>>,
    form<Choice<X, Product<>>>,
    form<Choice<Binary<ops::Less>>>,
    form<Choice<Binary<ops::LessEqual>>>,
    form<Choice<Binary<ops::Equal>>>,
    form<Of<ops::Relu, Sum<>>>,
    form<Sum<>>,
    form<Difference<>>,
    form<Product<>>,
    form<Quotient<>>,
    form<Choice<>>,
    form<Binary<ops::Max>>,
    form<Binary<ops::Min>>,
    form<Binary<ops::Less>>,
    form<Binary<ops::LessEqual>>,
    form<Binary<ops::Greater>>,
    form<Binary<ops::GreaterEqual>>,
    form<Binary<ops::Equal>>,
    form<Binary<ops::ReluGate>>,
    form<Of<ops::Relu, X>>,
    form<Of<ops::Neg, X>>,
    form<Of<ops::Abs, X>>,
};

}  // namespace

std::span<const Form> list_forms() {
  static constexpr std::span<const Form> all = all_forms;
  return all;
}

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
