#include <weft/internal/lower/notes.hpp>

namespace weft::detail {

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
