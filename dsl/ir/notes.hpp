// What a lowering knows of its program beyond how to run it, for printers and the tracer.
#pragma once
#include "dsl/ir/builder.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace weft::detail {

struct BufferNote {
  /// What was being lowered when it was first needed.
  Origin origin;
  Shape shape;
  /// The buffer holds `shape` row-major from its start.
  bool packed = true;
  /// It has the value of its origin, not a step towards it.
  bool is_result = false;
  int gradient_of = no_buffer;
  /// The tensor whose stored gradient it is.
  const Node* gradient_owner = nullptr;
};

/// A node that has been lowered, or an assignment.
struct OpNote {
  Origin origin;
  /// The statements before this place compute it.
  std::size_t end;
  std::vector<Shape> operands;
  Value result;
};

/// The order of a product of more than two factors.
struct OrderNote {
  Origin origin;
  /// Each factor's buffer.
  std::vector<int> factors;
  /// Each product takes the place of its first factor in the list, and the second is erased.
  std::vector<std::pair<std::size_t, std::size_t>> pairs{};
};

struct Notes {
  std::vector<BufferNote> buffers;
  std::vector<OrderNote> orders;
  /// The ops inside expressions, the nodes that a backprop goes through, and those whose stored
  /// gradient is used.
  std::vector<Node*> unbound, differentiated, stored_gradients;
  /// The arguments of `forward` and `backprop`.
  boost::unordered_flat_set<const Node*> roots;
  /// Only the tracer needs `ops`.
  bool keeps_ops = false;
  std::vector<OpNote> ops;

  std::int64_t held_bytes() const;
  void note_buffer(int buffer, BufferNote note);
  /// Of the builder's origin, which has just been lowered.
  void note_op(const Builder& builder, std::span<const Value> operands, const Value& result);
};

}  // namespace weft::detail
