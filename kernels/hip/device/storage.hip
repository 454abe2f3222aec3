// From stored elements to the types that they compute in, and back, with the CPU's rounding.
namespace weft_kernels {

// Floats saturate as integers (NaN is 0), and complex numbers give their real part.
template <class To, class From>
WEFT_DEVICE To convert(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (is_same<From, uint4x32>) {
    return convert<To>(value.low());
  } else if constexpr (is_same<To, uint4x32>) {
    return convert<u64>(value);
  } else if constexpr (is_complex<From> && is_complex<To>) {
    return To(value.re, value.im);
  } else if constexpr (is_complex<From>) {
    return convert<To>(value.re);
  } else if constexpr (is_real<From> && is_whole<To>) {
    constexpr To highest = To(~Unsigned<To>(0) >> (is_signed<To> ? 1 : 0)), lowest = ~highest;
    if (value >= From(highest)) return highest;
    return value > From(lowest) ? To(value) : value == value ? lowest : 0;
  } else {
    return To(value);
  }
}

// Rounding this float again, to a narrow type, gives what one rounding of the value would.
template <class From>
WEFT_DEVICE f32 round_to_odd(From value) {
  if constexpr (is_whole<From>) {
    // Past 53 bits, a double keeps only whether any of the lowest 11 is set.
    const bool is_negative = is_signed<From> && i64(value) < 0;
    u64 size = is_negative ? 0 - u64(value) : u64(value);
    if (size >> 53 != 0) size = (size | ((size & 0x7ff) + 0x7ff)) & ~u64(0x7ff);
    return round_to_odd(is_negative ? -f64(size) : f64(size));
  } else {
    const f32 nearest = f32(value);
    if (From(nearest) == value || value != value) return nearest;
    const bool overshot = value < 0 ? nearest < value : nearest > value;
    return same_bits<f32>((same_bits<u32>(nearest) - overshot) | 1);
  }
}

WEFT_DEVICE c32 round_to_odd(c64 value) {
  return c32(round_to_odd(value.re), round_to_odd(value.im));
}

// A float of one byte. With 4 bits of exponent it has no infinity, and all ones are NaN.
template <u32 Exponent>
struct ByteFloat {
  static constexpr u32 dropped = 16 + Exponent, smallest_normal = 128 >> Exponent;
  static constexpr u32 rebias = (128 - (1 << (Exponent - 1))) << 23;
  static constexpr u32 overflow = Exponent == 4 ? 0x7f : 0x7c;
  // Its last place is the smallest subnormal, so adding it rounds to one.
  static constexpr u32 unit = rebias + ((dropped + 1) << 23);

  static WEFT_DEVICE f32 decode(u32 bits) {
    const u32 size = bits & 0x7f;
    u32 wide = (size << dropped) + rebias;
    if (size >= overflow) wide = Exponent == 4 || size > overflow ? 0x7fc00000 : 0x7f800000;
    if (size < smallest_normal)
      wide = same_bits<u32>(same_bits<f32>(unit + size) - same_bits<f32>(unit));
    return same_bits<f32>(wide | bits >> 7 << 31);
  }
  static WEFT_DEVICE u8 encode(f32 value) {
    const u32 wide = same_bits<u32>(value), size = wide & 0x7fffffff;
    u32 bits = (size - rebias + (1 << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    if (size < rebias + (1 << 23))
      bits = same_bits<u32>(same_bits<f32>(size) + same_bits<f32>(unit)) - unit;
    return u8((size > 0x7f800000 ? 0x7f : bits > overflow ? overflow : bits) | wide >> 31 << 7);
  }
};

template <class T> WEFT_DEVICE T decode(T value) { return value; }
WEFT_DEVICE i32 decode(boolean value) { return value.bits != 0; }
WEFT_DEVICE i32 decode(u4 value) { return value.bits & 15; }
WEFT_DEVICE i32 decode(i4 value) { return ((value.bits & 15) ^ 8) - 8; }
WEFT_DEVICE f32 decode(f8e4m3 value) { return ByteFloat<4>::decode(value.bits); }
WEFT_DEVICE f32 decode(f8e5m2 value) { return ByteFloat<5>::decode(value.bits); }
WEFT_DEVICE f32 decode(f16 value) { return from_half(value); }
WEFT_DEVICE f32 decode(bf16 value) { return same_bits<f32>(u32(value.bits) << 16); }
WEFT_DEVICE c32 decode(c16 value) { return {from_half(value.re), from_half(value.im)}; }

template <class Stored, class T>
WEFT_DEVICE Stored encode(T value) {
  if constexpr (is_same<Stored, boolean>) {
    return {u8(value != 0)};
  } else if constexpr (is_same<Stored, u4> || is_same<Stored, i4>) {
    return {u8(value & 15)};
  } else if constexpr (is_same<Stored, f8e4m3> || is_same<Stored, f8e5m2>) {
    return {ByteFloat<is_same<Stored, f8e4m3> ? 4 : 5>::encode(value)};
  } else if constexpr (is_same<Stored, f16>) {
    return to_half(value);
  } else if constexpr (is_same<Stored, bf16>) {
#if defined(WEFT_MMA)
    return to_bf16(value);
#else
    const u32 wide = same_bits<u32>(value);
    return {u16((value != value ? wide | 0x7fff0000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
#endif
  } else if constexpr (is_same<Stored, c16>) {
    return {to_half(value.re), to_half(value.im)};
  } else {
    return Stored(value);
  }
}

// A quantisation is the bits of its scale, and above them its zero point.
template <class Code>
WEFT_DEVICE f32 decode(Code code, u64 quantisation) {
  return f32(code.bits - i32(quantisation >> 32)) * same_bits<f32>(u32(quantisation));
}
template <class Code>
WEFT_DEVICE Code encode(f32 value, u64 quantisation) {
  constexpr f32 lowest = is_same<Code, qi8> ? -128 : 0, highest = lowest + 255;
  const f32 scale = same_bits<f32>(u32(quantisation)), zero = f32(i32(quantisation >> 32));
  const f32 code = ::rintf(value / scale) + zero;
  return {decltype(Code::bits)(code > highest ? highest : code > lowest ? code : lowest)};
}

// An element of a frozen matrix. After a line of 64 bytes come panels of 16 rows, which hold for each
// group the rows' scales and then their codes, with four bytes of each row side by side.
template <i64 RowLength, i64 GroupLength, class Code, class Index>
WEFT_DEVICE f32 load_grouped(const Code* storage, Index element) {
  constexpr bool has_nibbles = is_same<Code, g4>;
  constexpr i64 group_bytes = 32 + (GroupLength + 7) / 8 * (has_nibbles ? 64 : 128);
  constexpr i64 panel_bytes = (RowLength + GroupLength - 1) / GroupLength * group_bytes;
  const Index row = element / Index(RowLength), column = element % Index(RowLength);
  const u32 lane = u32(row) % 16, place = u32(column % Index(GroupLength));
  const Code* const group =
      storage + 64 + row / 16 * panel_bytes + column / Index(GroupLength) * group_bytes;
  const u8 byte = group[32 + place / (has_nibbles ? 8 : 4) * 64 + lane * 4 + place % 4].bits;
  const i32 code = has_nibbles ? (byte >> (place & 4) & 15) - 8 : i8(byte);
  return f32(code) * decode(reinterpret_cast<const bf16*>(group)[lane]);
}

// Of two 4-bit elements, the first is the low half of the byte.
template <class Nibble>
WEFT_DEVICE Nibble load_nibble(const Nibble* bytes, i64 place) {
  return {u8(bytes[place >> 1].bits >> (place & 1) * 4)};
}
// Atomic only because other threads store the rest of the word.
template <class Nibble>
WEFT_DEVICE void store_nibble(Nibble* bytes, i64 place, Nibble value) {
  u32* const word = reinterpret_cast<u32*>(bytes) + (place >> 3);
  const u32 shift = u32(place & 7) * 4;
  atomicAnd(word, ~(15u << shift));
  atomicOr(word, u32(value.bits) << shift);
}

}  // namespace weft_kernels
