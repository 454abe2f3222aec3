// What a Shape is a handle to. A scalar's has none.
#pragma once
#include <weft/core/ref.hpp>
#include <weft/shape/shape.hpp>
#include "dsl/core/small_vector.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

struct ShapeData final : Counted {
  SmallVector<Axis, 4> axes;
  std::size_t batch_rank = 0, output_rank = 0;
  /// Negative while an extent is only a name.
  std::int64_t size = 1;
  /// Some axis has a label or a name.
  bool has_texts = false;
  /// The rows and the extents in one word, whose lowest byte is 255. It is 0 if they don't fit.
  std::uint64_t code = 0;
};

inline const ShapeData* data_of(const Shape& shape) { return shape.data_.get(); }

}  // namespace weft::detail
