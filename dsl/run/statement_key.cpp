#include "dsl/run/statement_key.hpp"
#include "dsl/run/backend.hpp"

#include <algorithm>
#include <cmath>
#include <typeinfo>

namespace weft::detail {
namespace {

/// These bound the recursion, and the lists that are searched.
constexpr int most_depth = 256, most_listed = 256;
constexpr std::size_t most_counted = 1 << 24;

/// No node has these kinds.
constexpr int seen_before = 255, an_assignment = 254;

std::uint64_t joined(std::uint32_t high, std::uint32_t low) {
  return std::uint64_t{high} << 32U | low;
}

/// Five bytes, below a count of 24 bits.
std::uint64_t with_count(std::uint64_t count, auto... bytes) {
  static_assert(sizeof...(bytes) == 5);
  return count << 40U | Signature::packed(bytes...);
}

/// Formulas are simpler with a factor of 1 or some small powers, and a mask's 0 or infinity lets
/// blocks be skipped.
bool is_part_of_plan(const Number& number, bool is_in_power) {
  if (number.type == Type::u4x32 || (number.type == Type::c64 && number.whole[1] != 0))
    return false;
  const double value =
      is_whole(number.type) ? static_cast<double>(number.whole[0]) : number.parts[0];
  return value == 0 || value == 1 || std::isinf(value) ||
         (is_in_power && (value == 2 || value == 3 || value == -1 || std::abs(value) == 0.5));
}

/// A scalar's `shape` is null.
bool is_row_major(const ShapeData* shape, const Strides& strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = strides.size(); axis-- > 0; expected *= shape->axes[axis].extent) {
    if (strides[axis] != expected) return false;
  }
  return true;
}

std::int64_t lowest_element(const Stored& array) {
  std::int64_t lowest = array.offset;
  for (std::size_t axis = 0; axis < array.strides.size(); ++axis) {
    if (array.strides[axis] < 0 && array.shape.size() > 0)
      lowest += array.strides[axis] * (array.shape.axes()[axis].extent - 1);
  }
  return lowest;
}

}  // namespace

Device device_for(std::span<const BufferArgument> storages) {
  int home = Storage::on_no_gpu;
  for (const auto& [storage, start] : storages) {
    if (storage == nullptr || storage->home == Storage::on_no_gpu) continue;
    if (home != Storage::on_no_gpu && home != storage->home) {
      fail("one statement has arrays on gpu:{} and on gpu:{}; move one with to_device", home,
           storage->home);
    }
    home = storage->home;
  }
  return home == Storage::on_no_gpu ? default_device() : Device::gpu(home);
}

StatementKey::StatementKey(const Node& root, Where where) {
  add(root);
  finish(where);
}

StatementKey::StatementKey(const AssignmentCall& call, const Node& left,
                           std::span<const Argument> dims) {
  signature_.add(Signature::packed(dims.size(), call.assignment.fold, call.assignment.clears,
                                   call.splits, call.is_operator, an_assignment));
  signature_.add(call.logic);
  for (const Argument& dim : dims) {
    signature_.add(dim.dim);
    signature_.add(dim.extent);
    is_complete_ = is_complete_ && !dim.node;
  }
  add(left);
  add(node_in(call.right), call.assignment.fold == row_index<ops::Pow>);
  finish(call.where);
}

void StatementKey::add(const Node& node, bool is_in_power, int depth) {
  if (depth > most_depth || std::max(node.inputs.size(), storages_.size()) >= most_counted ||
      shared_.size() + numbers_.size() >= most_listed) {
    is_complete_ = false;
    return;
  }
  if (node.kind == Node::Kind::array) return add_array(node.value);
  const bool is_shared = node.is_shared();
  if (is_shared) {
    const auto known = std::ranges::find(shared_, &node);
    if (known != shared_.end())
      return signature_.add(Signature::packed(known - shared_.begin(), seen_before));
    shared_.push_back(&node);
  }
  signature_.add(with_count(node.inputs.size(), node.type, node.operand_type, node.rounded,
                            is_shared, node.kind));
  if (node.kind == Node::Kind::number) return add_number(node, is_in_power);
  if (node.kind != Node::Kind::op) {
    is_complete_ = false;
    return;
  }
  const Rule& rule = *node.rule;
  if (is_lasting(node.rule)) {
    signature_.add(&rule, node.op);
  } else {
    signature_.add(&typeid(rule), node.op);
    is_complete_ = rule.sign(signature_) && is_complete_;
  }
  for (const NodeRef& input : node.inputs) add(*input, node.op == op_of<ops::Pow>(), depth + 1);
}

void StatementKey::add_number(const Node& node, bool is_in_power) {
  const bool is_fixed = is_part_of_plan(node.number, is_in_power);
  signature_.add(is_fixed ? node.number.whole[0] : -1);
  if (!is_fixed) numbers_.push_back(&node);
}

/// The next that is free, if it has none yet.
std::size_t StatementKey::slot_of(const Storage& storage) {
  constexpr std::size_t few = 16;
  for (std::size_t slot = 0; slot < std::min(storages_.size(), few); ++slot) {
    if (storages_[slot].storage == &storage) return slot;
  }
  if (storages_.size() < few) return storages_.size();
  if (!later_slots_) later_slots_.emplace();
  return later_slots_->try_emplace(&storage, storages_.size()).first->second;
}

void StatementKey::add_array(const Stored& array) {
  Storage& storage = *array.storage;
  const std::size_t slot = slot_of(storage);
  has_borrowed_ = has_borrowed_ || storage.borrowed();
  if (has_borrowed_ && is_complete_ && slot == storages_.size()) {
    is_complete_ =
        slot <= most_listed && std::ranges::none_of(storages_, [&](BufferArgument other) {
          return storage.overlaps(*other.storage);
        });
  }
  const bool is_packed = is_row_major(data_of(array.shape), array.strides),
             is_first = slot == storages_.size();
  signature_.add(with_count(slot, storage.type, storage.read_only, is_packed,
                            storage.home != Storage::on_no_gpu, Node::Kind::array));
  signature_.add(array.shape);
  if (!is_packed) signature_.add(std::span(array.strides.data(), array.strides.size()));
  if (is_quantised(storage.type)) signature_.add(storage.memory.quantisation);

  const std::int64_t lowest = is_packed ? array.offset : lowest_element(array);
  if (is_first) {
    storages_.push_back({&storage, lowest});
    first_offsets_.push_back(array.offset);
    return;
  }
  signature_.add(array.offset - first_offsets_[slot]);
  storages_[slot].start = std::min(storages_[slot].start, lowest);
}

/// A check in the plan names the user's line.
void StatementKey::finish(Where where) {
  const Device device = device_for(storages());
  signature_.add(where.file_name(), joined(where.line(), static_cast<int>(device.kind())),
                 joined(device.threads(), device.index()));
  // A part's device may not be the whole's, so its buffers start where their storages do.
  if (!is_complete_) {
    for (BufferArgument& each : storages_) each.start = 0;
    return;
  }
  const std::int64_t alignment_bits = 8 * backend_of(device).machine().argument_alignment;
  for (auto& [storage, start] : storages_) {
    const std::int64_t bits = facts(storage->type).bits;
    if (bits >= alignment_bits) continue;
    const std::int64_t excess = start % (alignment_bits / bits);
    signature_.add(excess);
    start -= excess;
  }
}

}  // namespace weft::detail
