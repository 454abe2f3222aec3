// A product's fold and the op that it folds.
#pragma once
#include <cstdint>

namespace weft::detail {

/// Those before `other` have matrix kernels.
enum class Semiring : std::uint8_t { plus_times, max_plus, min_plus, other };

}  // namespace weft::detail
