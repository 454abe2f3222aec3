// What a Shape is a handle to. A scalar's has none.
#pragma once
#include <weft/core/ref.hpp>
#include <weft/shape/axis.hpp>
#include "dsl/core/small_vector.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

struct ShapeData final : Counted {
  SmallVector<Axis, 4> axes;
  std::size_t batch_rank = 0, output_rank = 0;
  /// Negative while an extent is only a name.
  std::int64_t size = 1;
};

}  // namespace weft::detail
