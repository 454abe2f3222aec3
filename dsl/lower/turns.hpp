// Inside a loop: reads and writes the slice that belongs to the present turn.
#pragma once
#include "dsl/lower/indexed.hpp"
#include "dsl/transform/batch.hpp"

namespace weft::detail {

struct Turns {
  Builder& builder;
  Dimension along;
  Value counter;

  /// A copy of the slice along the first axis.
  Value slice_of(const Value& whole) const {
    Value read = read_indexed(builder, indexed(whole));
    if (read.type == whole.type && read.buffer != no_buffer) return read;
    Value slice = builder.temporary(whole.type, read.shape, builder.quantisation_of(whole));
    builder.copy(read, slice);
    return slice;
  }

  /// Stores it, and gives all turns' slices.
  Value stack(const Value& slice) const {
    Value whole =
        builder.temporary(slice.type, shape_from(stacked_dimensions(slice.dimensions(), along)),
                          builder.quantisation_of(slice));
    write_indexed(builder, indexed(whole), slice, nullptr);
    return whole;
  }

  Indexed indexed(const Value& whole) const {
    return {whole.first_slice(), counter, whole.dimensions().front()};
  }
};

}  // namespace weft::detail
