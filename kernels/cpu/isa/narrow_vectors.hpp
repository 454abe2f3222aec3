// Vectors of a compute type, read from and written to the narrow types that compute in it.
#pragma once
#include "dsl/core/convert.hpp"
#include "kernels/cpu/isa/lanes.hpp"

namespace weft::detail::cpu::WEFT_DETAIL_ISA {

/// Reads a stored type. A compute type is read as it is.
template <class Stored>
class WideReader {
 public:
  using Wide = ComputeOf<Stored>;

  explicit WideReader(const Quantisation& codes = {}) : codes_(codes) {}

  Vector<Wide> operator()(const Stored* from) const {
    if constexpr (std::is_same_v<Stored, Wide>) {
      return load(from);
    } else if constexpr (is_quantised(type_of<Stored>)) {
      using Code = std::conditional_t<std::is_same_v<Stored, qi8>, std::int8_t, std::uint8_t>;
      const auto codes = promoted<std::int32_t>(reinterpret_cast<const Code*>(from));
      return __builtin_convertvector(codes - codes_.zero_point, Vector<float>) * codes_.scale;
    } else if constexpr (std::is_same_v<Stored, bf16>) {
      return bits_as<Vector<float>>(
          promoted<std::uint32_t>(reinterpret_cast<const std::uint16_t*>(from)) << 16U);
    } else {
      return promoted<Wide>(from);
    }
  }

  /// Reads `count` elements and nothing beyond. The other lanes are 0.
  Vector<Wide> first(const Stored* from, std::int64_t count) const {
    if constexpr (std::is_same_v<Stored, Wide>) {
      return load_first(from, count);
    } else {
      if (count == lanes<Wide>) return (*this)(from);
      Stored padded[lanes<Wide>] = {};
      __builtin_memcpy(static_cast<void*>(padded), from, count * sizeof(Stored));
      return first_lanes<Wide>(count) ? (*this)(padded) : Vector<Wide>{};
    }
  }

 private:
  template <class To, class From>
  static Vector<To> promoted(const From* from) {
#ifdef __AVX2__
    using Lane = std::conditional_t<std::is_same_v<From, f16>, hwy::float16_t, From>;
    const hn::ScalableTag<To> wide;
    return bits_as<Vector<To>>(hn::PromoteTo(
        wide, hn::LoadU(hn::Rebind<Lane, decltype(wide)>(), reinterpret_cast<const Lane*>(from))));
#else
    return Vector<To>{from[0], from[1], from[2], from[3]};
#endif
  }

  Quantisation codes_;
};

#ifdef __AVX2__
/// Rounds as the scalar types do.
inline void store_rounded(Vector<float> value, f16* to) {
  const hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;
  hn::StoreU(hn::DemoteTo(halves, to_highway(value)), halves,
             reinterpret_cast<hwy::float16_t*>(to));
}

inline void store_rounded(Vector<float> value, bf16* to) {
  const auto bits = bits_as<Vector<std::uint32_t>>(value);
  const auto nearest_even = bits + 0x7fffU + (bits >> 16U & 1U);
  // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN.
  const auto rounded = (value != value ? bits | 0x7fff0000U : nearest_even) >> 16U;
  const hn::Rebind<std::uint16_t, hn::ScalableTag<float>> halves;
  hn::StoreU(hn::DemoteTo(halves, to_highway(bits_as<Vector<std::int32_t>>(rounded))), halves,
             reinterpret_cast<std::uint16_t*>(to));
}
#endif

}  // namespace weft::detail::cpu::WEFT_DETAIL_ISA
