// Sums of products whose lanes hold two or four narrow terms. The instructions are written out,
// since a processor that has this instruction set may still lack them.
#include "kernels/cpu/isa/microkernels.hpp"
#include "kernels/cpu/isa_parts.hpp"

#include <limits>

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

#ifdef __AVX2__
namespace {

using Words = Vector<std::uint32_t>;

struct ShortPairs : Sums {
  static Words step(Words total, Words a, Words b) { return add_pairs(total, a, b); }
};

/// The other operand is unsigned. Sums wrap.
template <bool AIsSigned>
struct Bytes : Sums {
  static Words step(Words total, Words a, Words b) {
    return AIsSigned ? add_quads(total, b, a) : add_quads(total, a, b);
  }
};

template <class Ring>
constexpr SemiringKernels<std::uint32_t> integer_kernels{
    multiply_tiles<std::uint32_t, Ring, tile_rows, 2, 1>, multiply_dots<std::uint32_t, Ring>};

}  // namespace

template <>
const SemiringKernels<std::uint32_t>* find_word_kernels(Type a, Type b) {
  if (a == Type::i16 && b == Type::i16) return &integer_kernels<ShortPairs>;
  if (!has_extension(vector_bytes == 64 ? Extension::avx512_vnni : Extension::avx_vnni))
    return nullptr;
  if (a == Type::i8 && b == Type::u8) return &integer_kernels<Bytes<true>>;
  return a == Type::u8 && b == Type::i8 ? &integer_kernels<Bytes<false>> : nullptr;
}
#else
template <>
const SemiringKernels<std::uint32_t>* find_word_kernels(Type /*a*/, Type /*b*/) {
  return nullptr;
}
#endif

#ifdef __AVX512F__
namespace {

using Floats = Vector<float>;

/// It takes subnormal operands and sums as 0.
struct FlushedBf16Pairs : Sums {
  static Floats step(Floats total, Floats a, Floats b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
    return total;
  }
};

/// The same roundings in the same order, so it has the same bits where nothing is flushed.
struct Bf16Pairs : Sums {
  static Floats step(Floats total, Floats a, Floats b) {
    const auto high = [](Floats x) { return bits_as<Floats>(bits_as<Words>(x) & 0xffff0000U); };
    const auto low = [](Floats x) { return bits_as<Floats>(bits_as<Words>(x) << 16U); };
    return mul_add(low(a), low(b), mul_add(high(a), high(b), total));
  }
};

/// NaN if some element lies between 0 and 2⁻⁵⁶. Otherwise every product is a multiple of 2⁻¹²⁶, and
/// so no sum is subnormal.
[[gnu::flatten]] float screen_for_tiny(const Lines<float>& lines) {
  using Halves = Vector<std::uint16_t>;
  constexpr std::uint16_t least_exponent = 127 - 56;
  // Doubling drops the sign, and taking 1 away makes 0 the largest.
  const auto rank = [](Halves x) { return x + x - 1; };
  Halves least = rank(Halves{});
  for_each_vector(lines, [&](Floats pairs, std::int64_t /*chain*/) {
    least = smaller(least, rank(bits_as<Halves>(pairs)));
  });
  const auto is_tiny = least < rank(splat<std::uint16_t>(least_exponent << 7U));
  return any(bits_as<Words>(is_tiny) != 0) ? std::numeric_limits<float>::quiet_NaN() : 0;
}

}  // namespace

template <>
const SemiringKernels<float>* find_word_kernels(Type a, Type b) {
  // Unpacking takes registers, which leaves room for 4 rows.
  static constexpr SemiringKernels<float> kernels{
      multiply_tiles<float, Bf16Pairs, 4, 1>, multiply_dots<float, Bf16Pairs>, screen_for_tiny,
      multiply_tiles<float, FlushedBf16Pairs, tile_rows, 4, 2, 1>};
  const bool has_them = a == Type::bf16 && b == a && has_extension(Extension::avx512_bf16);
  return has_them ? &kernels : nullptr;
}
#else
template <>
const SemiringKernels<float>* find_word_kernels(Type /*a*/, Type /*b*/) {
  return nullptr;
}
#endif

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
