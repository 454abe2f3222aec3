// Rows of the op table: bitwise ops and the Threefry generator.
#pragma once
#include <weft/ops/row.hpp>

#include <bit>
#include <cstdint>
#include <type_traits>

namespace weft::detail::ops {

/// Threefry-4x32 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3").
/// It turns the counter `x` into the result. A word may be a vector, with a lane for each counter.
template <unsigned Rounds, class Word>
constexpr void run_threefry(const Word (&key)[4], Word (&x)[4]) {
  constexpr int rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                   {6, 20},  {17, 11}, {25, 10}, {18, 20}};
  const auto rotated = [](Word word, int by) { return word << by | word >> (32 - by); };
  const Word schedule[5] = {key[0], key[1], key[2], key[3],
                            0x1BD11BDAU ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
#pragma GCC unroll 4
  for (unsigned i = 0; i < 4; ++i) x[i] += key[i];
#pragma GCC unroll 20
  for (unsigned round = 0; round < Rounds; ++round) {
    const unsigned first = round % 2 == 0 ? 1 : 3, second = 4 - first;
    x[0] += x[first];
    x[first] = rotated(x[first], rotations[round % 8][0]) ^ x[0];
    x[2] += x[second];
    x[second] = rotated(x[second], rotations[round % 8][1]) ^ x[2];
    if (round % 4 != 3) continue;
    const unsigned injection = round / 4 + 1;
    x[0] += schedule[injection % 5];
    x[1] += schedule[(injection + 1) % 5];
    x[2] += schedule[(injection + 2) % 5];
    x[3] += schedule[(injection + 3) % 5] + injection;
  }
}

template <unsigned Rounds>
constexpr uint4x32 threefry(uint4x32 key, uint4x32 counter) {
  std::uint32_t x[4] = {counter[0], counter[1], counter[2], counter[3]};
  run_threefry<Rounds, std::uint32_t>({key[0], key[1], key[2], key[3]}, x);
  return {x[0], x[1], x[2], x[3]};
}

struct ThreefryCrypto : Row<2, on::bits> {
  static constexpr std::string_view name = "threefry4x32_crypto", symbol = "^^^^", assigns = "^^^^",
                                    hip = "threefry<20>(a, b)";
  static constexpr unsigned rounds = 20;
  static constexpr auto scalar = [](auto a, auto b) { return threefry<rounds>(a, b); };
};

struct ThreefryLight : Row<2, on::bits> {
  static constexpr std::string_view name = "threefry4x32_light", symbol = "^^",
                                    hip = "threefry<13>(a, b)";
  static constexpr unsigned rounds = 13;
  static constexpr auto scalar = [](auto a, auto b) { return threefry<rounds>(a, b); };
};

struct BitAnd : Row<2, on::integers> {
  static constexpr std::string_view name = "bit_and", symbol = "&", hip = "a & b";
  static constexpr auto scalar = [](auto a, auto b) { return a & b; };
};

struct BitOr : Row<2, on::integers> {
  static constexpr std::string_view name = "bit_or", symbol = "|", hip = "a | b";
  static constexpr auto scalar = [](auto a, auto b) { return a | b; };
};

struct BitXor : Row<2, on::integers> {
  static constexpr std::string_view name = "bit_xor", symbol = "^", hip = "a ^ b";
  static constexpr auto scalar = [](auto a, auto b) { return a ^ b; };
};

/// Divides by a power of 2 and rounds down, so a count that is negative or past the width leaves
/// only the sign. Threefry's 128 bits take the count modulo 128.
struct ShiftRight : Row<2, on::integers | on::bits> {
  static constexpr std::string_view name = "shift_right", symbol = ">>", hip = "shift_right(a, b)";
  static constexpr auto scalar = []<class T>(T a, T b) -> T {
    if constexpr (std::is_integral_v<T>) {
      constexpr unsigned top = 8 * sizeof(T) - 1;
      return static_cast<std::make_unsigned_t<T>>(b) <= top ? a >> b : a >> top >> 1;
    } else {
      return std::bit_cast<T>(std::bit_cast<__uint128_t>(a) >> (b[0] % 128));
    }
  };
};

}  // namespace weft::detail::ops
