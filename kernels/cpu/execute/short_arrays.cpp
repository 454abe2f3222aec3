#include "kernels/cpu/execute/short_arrays.hpp"
#include <weft/graph/assign.hpp>
#include <weft/run/device.hpp>
#include "dsl/lower/rules/rules.hpp"
#include "dsl/run/tracing.hpp"
#include "kernels/cpu/execute/tile_code.hpp"

#include <algorithm>
#include <cstring>

namespace weft::detail {
namespace {

/// Only a plan looks for an integer division by 0.
bool needs_check(const Op& op, Type type, const Node& divisor) {
  return divides_integers(op, type) &&
         (divisor.kind != Node::Kind::number || cell_of(divisor.number, type) == Cell());
}

class ShortStatement {
 public:
  /// `target`, if any, is written while the operands are read.
  ShortStatement(Type type, const Node* target) : type_(type), target_(target) {}

  bool suits(const Node& root) {
    const bool is_plain =
        type_ == Type::f32 || type_ == Type::f64 || type_ == Type::i32 || type_ == Type::i64;
    return is_plain && (target_ == nullptr || admits_array(*target_, true)) && admits(root) &&
           model_ != nullptr && count_ <= longest && !is_tracing() &&
           default_device().kind() == Device::Kind::cpu;
  }

  /// An array with the shape of the result.
  const Node& model() const { return *model_; }

  void run(const Node& root, const Op* fold, std::byte* result) const {
    for (std::int64_t at = 0; at < count_; at += tile_elements) {
      const std::int64_t count = std::min(tile_elements, count_ - at);
      std::byte* const place = result + at * size_;
      if (fold == nullptr) {
        const void* value = evaluate(root, at, count, place);
        if (value != place) std::memcpy(place, value, count * size_);
        continue;
      }
      Room room;
      const void* const operands[] = {place, evaluate(root, at, count, room.bytes)};
      cpu::tile_function(*fold, type_)(operands, place, count);
    }
  }

  static std::byte* start_of(const Stored& value) {
    return static_cast<std::byte*>(value.storage->memory.base) +
           value.offset * size_of(value.storage->type);
  }

 private:
  /// Beyond this, a plan's fused loops and threads make up for their cost.
  static constexpr std::int64_t longest = 1 << 14, tile_elements = 256;
  /// Bounds the recursion, and the work that shared nodes repeat.
  static constexpr int most_nodes = 32;

  struct Room {
    alignas(64) std::byte bytes[tile_elements * sizeof(double)];
  };

  bool admits(const Node& node) {
    if (++nodes_ > most_nodes) return false;
    if (node.kind == Node::Kind::array) return admits_array(node, node.shape.rank() > 0);
    if (node.kind == Node::Kind::number) return true;
    // A plan multiplies out small powers, and computes numbers alone in their own type.
    return node.op != nullptr && node.type == type_ && node.operand_type == type_ && !node.weak &&
           node.op != op_of<ops::Pow>() && !needs_check(*node.op, type_, *node.inputs.back()) &&
           std::ranges::all_of(node.inputs, [&](const NodeRef& input) {
             // A number that is a condition keeps its own type.
             return admits(*input) &&
                    !(node.op->selects && input.get() == node.inputs[0].get() && input->weak);
           });
  }

  bool admits_array(const Node& node, bool is_whole) {
    const Stored& value = node.value;
    const Storage& storage = *value.storage;
    if (node.type != type_ || storage.mirror.load(std::memory_order_acquire) != nullptr ||
        storage.home != Storage::on_no_gpu)
      return false;
    if (target_ != nullptr && &node != target_ && storage.overlaps(*target_->value.storage))
      return false;
    if (!is_whole && model_ != nullptr) return true;
    if (model_ == nullptr || (model_ != target_ && model_->value.strides.empty())) {
      model_ = &node;
      count_ = node.shape.size();
    } else if (value.strides == model_->value.strides) {
      return node.shape == model_->shape;
    }
    return node.shape == model_->shape && are_packed(node.shape, value.strides);
  }

  /// The node's elements from `at` on: in `room`, or where they lie.
  const void* evaluate(const Node& node, std::int64_t at, std::int64_t count,
                       std::byte* room) const {
    if (node.kind == Node::Kind::op) {
      Room rooms[3];
      const void* operands[3];
      for (std::size_t i = 0; i < node.inputs.size(); ++i)
        operands[i] = evaluate(*node.inputs[i], at, count, rooms[i].bytes);
      cpu::tile_function(*node.op, type_)(operands, room, count);
      return room;
    }
    if (node.kind == Node::Kind::array && !node.value.strides.empty())
      return start_of(node.value) + at * size_;
    Cell number = node.kind == Node::Kind::number ? cell_of(node.number, type_) : Cell();
    void* const one =
        node.kind == Node::Kind::number ? static_cast<void*>(&number) : start_of(node.value);
    cpu::instruction_set().load(type_)({one, {}}, {0, 1, count, 0, 0}, room);
    return room;
  }

  Type type_;
  std::int64_t size_ = size_of(type_), count_ = 0;
  const Node *target_, *model_ = nullptr;
  int nodes_ = 0;
};

}  // namespace

NodeRef cpu::compute_short_array(const Node& root, Type type) {
  ShortStatement statement(type, nullptr);
  if (root.kind != Node::Kind::op || !statement.suits(root)) return {};
  NodeRef result = new_array(type, statement.model().shape);
  statement.run(root, nullptr, ShortStatement::start_of(result->value));
  return result;
}

bool assign_to_short_array(std::size_t fold, const NodeRef& left, const NodeRef& right) {
  const Node &target = node_in(left), &root = node_in(right);
  ShortStatement statement(target.type, &target);
  if (target.kind != Node::Kind::array || fold == row_index<ops::Pow> || !statement.suits(root))
    return false;
  const Op* const op = fold == op_count ? nullptr : &builtin_ops[fold];
  if (target.value.storage->read_only || (op != nullptr && needs_check(*op, target.type, root)))
    return false;
  if (root.kind == Node::Kind::number) check_constant(root.number, target.type);
  statement.run(root, op, ShortStatement::start_of(target.value));
  return true;
}

}  // namespace weft::detail
