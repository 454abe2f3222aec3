#include "dsl/run/lengths.hpp"

#include <algorithm>

namespace weft::detail {

void RunTimeLengths::note_capacities(const Shape& shape) {
  for (const Axis& axis : shape.axes()) {
    if (!axis.has_length()) continue;
    const auto known = std::ranges::find(lengths_, axis.name, &Length::name);
    if (known == lengths_.end()) {
      lengths_.push_back({axis.name, axis.extent, axis.extent});
    } else {
      known->value = known->capacity = std::min(known->capacity, axis.extent);
    }
  }
}

void RunTimeLengths::set(std::string_view name, std::int64_t value) {
  const auto length = std::ranges::find(lengths_, name, &Length::name);
  if (length == lengths_.end()) fail("no axis of this routine has the run-time length {}", name);
  if (value < 1 || value > length->capacity)
    fail("the length {} must be from 1 to {}, not {}", name, length->capacity, value);
  length->value = value;
  length->is_set = true;
}

void RunTimeLengths::follow(std::span<Node* const> inputs) {
  if (empty()) return;
  for (Length& length : lengths_) length.source = nullptr;
  for (const Node* input : inputs) {
    const TensorState* state = input->tensor_if_made();
    for (std::size_t i = 0; state != nullptr && i < state->lengths.size(); ++i) {
      const Axis& axis = input->shape.axes()[i];
      if (axis.has_length()) follow(*input, axis.name, state->lengths[i]);
    }
  }
}

void RunTimeLengths::follow(const Node& input, std::string_view name, std::int64_t extent) {
  Length& length = *std::ranges::find(lengths_, name, &Length::name);
  if (length.is_set) {
    if (length.value <= extent) return;
    fail_at(input.where,
            "the length {} is {}, but input {} was set with only {}; set more, or call set_length",
            name, length.value, input.name(), extent);
  }
  if (length.source != nullptr && length.value != extent) {
    fail_at(
        input.where,
        "input {} was set with {} = {}, but input {} with {}; set them alike, or call set_length",
        input.name(), name, extent, length.source->name(), length.value);
  }
  if (extent < 1 || extent > length.capacity) {
    fail_at(input.where, "input {} was set with {} = {}, but that length must be from 1 to {}",
            input.name(), name, extent, length.capacity);
  }
  length.value = extent;
  length.source = &input;
}

const std::int64_t& RunTimeLengths::value_of(std::string_view name) const {
  return std::ranges::find(lengths_, name, &Length::name)->value;
}

void RunTimeLengths::cut(Node& node, const Shape& shape) const {
  if (empty() || !has_lengths(shape)) return;
  Strides& extents = node.tensor().lengths;
  extents.clear();
  for (const Axis& axis : shape.axes())
    extents.push_back(axis.has_length() ? value_of(axis.name) : axis.extent);
}

}  // namespace weft::detail
