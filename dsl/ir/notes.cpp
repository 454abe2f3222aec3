#include "dsl/ir/notes.hpp"

namespace weft::detail {

std::int64_t Notes::held_bytes() const {
  // A buffer's note shares its shape with few others.
  constexpr std::size_t of_a_shape = 256;
  const std::size_t nodes =
      unbound.capacity() + differentiated.capacity() + stored_gradients.capacity();
  return buffers.capacity() * sizeof(BufferNote) + buffers.size() * of_a_shape +
         ops.capacity() * sizeof(OpNote) + nodes * sizeof(void*);
}

void Notes::note_buffer(int buffer, BufferNote note) {
  if (buffer >= std::ssize(buffers)) buffers.resize(buffer + 1);
  buffers[buffer] = std::move(note);
}

void Notes::note_op(const Builder& builder, std::span<const Value> operands, const Value& result) {
  if (result.buffer != no_buffer && buffers[result.buffer].origin.node == builder.origin.node) {
    buffers[result.buffer].is_result = true;
    // A reduction's buffer was made with the reduced axes still in it.
    if (result.shape.size() == buffers[result.buffer].shape.size() && result.offset == 0 &&
        are_packed(result.shape, result.strides))
      buffers[result.buffer].shape = result.shape;
  }
  if (!keeps_ops) return;
  std::vector<Shape> shapes;
  for (const Value& operand : operands) shapes.push_back(operand.shape);
  ops.push_back({builder.origin, builder.program.statements.size(), std::move(shapes), result});
}

}  // namespace weft::detail
