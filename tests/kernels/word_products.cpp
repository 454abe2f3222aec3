// Products whose lanes take two or four narrow terms at once, against the reference.
#include "kernels/cpu/execute/executors.hpp"
#include "support/exact.hpp"

using namespace weft;
using namespace checks;

namespace {

/// Integers take their whole range, and floats whole numbers whose sums are exact.
template <class T>
Tensor<T> drawn_factor(const Shape& shape) {
  if constexpr (std::is_integral_v<T>) {
    return constant(Array<T>(cast<T>(cast<int>(1e6 * random_array(shape, pick(0, 1000))))));
  } else {
    return exact_constant<T>(shape);
  }
}

constexpr int word_product_kinds = 7;

template <class A, class B>
std::string demand_exact_in_words(int kind) {
  const auto demand_of = [](const char* spec, const Shape& first, const Shape& second) {
    using Sum = std::conditional_t<std::is_integral_v<A>, int, float>;
    // The view starts within a word.
    const Tensor<A> longer = drawn_factor<A>({first.size() + 1});
    const Tensor<A> a = reshape(slice(longer, 0, {1}), first);
    const Tensor<B> b = drawn_factor<B>(second);
    const Tensor<Sum> sums = einsum(spec, cast<Sum>(a), cast<Sum>(b));
    return demand_as_reference(pick(0, 1) == 0 ? sums : Tensor<Sum>(sums + sums));
  };
  const int m = pick(8, 30), n = pick(8, 70), k = pick(0, 1) == 0 ? pick(16, 50) : 4 * pick(4, 12);
  switch (kind) {
    case 0: return demand_of("ik,kj->ij", {m, k}, {k, n});
    case 1: return demand_of("ik,jk->ij", {m, k}, {n, k});
    case 2: return demand_of("ki,kj->ji", {k, m}, {k, n});
    case 3: return demand_of("bike,bejk->bij", {2, m, k, 3}, {2, 3, 9, k});
    case 4: return demand_of("y=+i,x=+j,c;o,i,j,c=>y,x,o", {4, 5, k}, {m, 3, 3, k});
    case 5: return demand_of("2*x=+j,c;j,c,o=>x,o", {2 * m, k}, {3, k, n});
    default: return demand_of("ik,k->i", {n, 9 * k}, {9 * k});
  }
}

template <class A, class B>
void check_word_products(detail::Type a, detail::Type b, const char* words) {
  for (int kind = 0; kind < word_product_kinds; ++kind) {
    CAPTURE(kind);
    for_all(5, [&] {
      const std::string listing = demand_exact_in_words<A, B>(kind);
      if (kind < 4)
        demand(mentions(listing, words) == detail::cpu::multiplies_words(a, b), listing);
    });
  }
}

}  // namespace

TEST_CASE("products of bytes of either sign are exact, four terms at a time where they can be") {
  using detail::Type;
  check_word_products<std::int8_t, std::int8_t>(Type::u8, Type::i8, "4 terms in a lane");
  check_word_products<std::uint8_t, std::int8_t>(Type::u8, Type::i8, "4 terms in a lane");
  check_word_products<std::uint8_t, std::uint8_t>(Type::u8, Type::i8, "4 terms in a lane");
}

TEST_CASE("products of 16-bit numbers are exact, two terms at a time where they can be") {
  using detail::Type;
  check_word_products<std::int16_t, std::int16_t>(Type::i16, Type::i16, "2 terms in a lane");
  check_word_products<std::uint8_t, std::int16_t>(Type::i16, Type::i16, "2 terms in a lane");
  check_word_products<bf16, bf16>(Type::bf16, Type::bf16, "2 terms in a lane");
}

TEST_CASE("a product of 16-bit integers wraps where a pair of terms overflows") {
  const Tensor<std::int16_t> lowest =
      constant(Array<std::int16_t>(full<std::int16_t>({18, 18}, -32768)));
  CHECK(eval(einsum<"ik,jk->ij">(lowest, lowest))(3, 17) == std::numeric_limits<int>::min());
}

TEST_CASE("a product of bf16 keeps subnormal terms and sums, and its other rows keep their bits") {
  const auto product_of = [](const Array<double>& a, const Array<double>& b) {
    const auto narrow = [](const Array<double>& x) { return constant(Array<bf16>(cast<bf16>(x))); };
    return Array<float>(eval(einsum<"ik,jk->ij">(cast<float>(narrow(a)), cast<float>(narrow(b)))));
  };
  const Array<double> units = ones<double>({40, 32});
  CHECK(product_of(units * 0x1p-130, units * 0x1p100)(7, 9) == 0x1p-25F);
  CHECK(product_of(units * 0x1p100, units * 0x1p-130)(7, 9) == 0x1p-25F);
  CHECK(product_of(units * 0x1p-70, units * 0x1p-70)(39, 39) == 0x1p-135F);

  const Array<double> a = random_array({40, 32}, 1), b = exp(4 * random_array({40, 32}, 2));
  const Array<double> with_tiny_row =
      join({slice(a, 0, {0, 39}), slice(units, 0, {39}) * 1e-30}, 0);
  const auto first_rows = [&](const Array<double>& x) {
    return Array<float>(slice(product_of(x, b), 0, {0, 39})).to_vector();
  };
  CHECK(first_rows(with_tiny_row) == first_rows(a));
}

TEST_CASE("only fast precision rounds a float that meets bf16, and only where that gains") {
  // In bf16, 1 + 2⁻¹⁰ is 1.
  const Tensor<float> x = constant(full<float>({64, 64}, 1 + 0x1p-10F));
  const Tensor<float> y = einsum<"ik,jk->ij">(x, constant(ones<bf16>({64, 64})));
  const auto sum_under = [&](Precision precision) {
    compile(forward(y), Device::cpu(), {.precision = precision})();
    return y.value()(5, 7);
  };
  const bool has_words = detail::cpu::multiplies_words(detail::Type::bf16, detail::Type::bf16);
  CHECK(sum_under(Precision::exact) == 64.0625F);
  CHECK(sum_under(Precision::fast) == (has_words ? 64 : 64.0625F));
}
