#include "dsl/view/buffer_names.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/node.hpp"

namespace weft::detail {

BufferNames::BufferNames(const Notes& notes, std::span<const Buffer> buffers,
                         std::span<const LengthCell> lengths)
    : notes_(notes), names_(buffers.size()) {
  for (const LengthCell& cell : lengths) names_[cell.buffer] = printable(cell.name);
  for (const BufferNote& note : notes.buffers) {
    const Node* node = note.origin.node;
    if (node == nullptr || node->label.empty()) continue;
    const Node*& owner = labels_.emplace(node->label, node).first->second;
    if (owner != node) owner = nullptr;
  }
}

std::string BufferNames::node_name(const Node& node) const {
  const auto found = labels_.find(node.label);
  const bool is_unique = found != labels_.end() && found->second == &node;
  return printable(is_unique || node.id == 0 ? std::string(node.name())
                                             : fmt::format("{}#{}", node.name(), node.id));
}

const Node* BufferNames::gradient_owner(int buffer) const {
  return buffer < std::ssize(notes_.buffers) ? notes_.buffers[buffer].gradient_owner : nullptr;
}

std::string BufferNames::stem(int buffer) {
  if (buffer >= std::ssize(notes_.buffers) || notes_.buffers[buffer].origin.node == nullptr)
    return "scratch";
  const BufferNote& note = notes_.buffers[buffer];
  const Node& node = *note.origin.node;
  if (note.gradient_of != no_buffer) return "∇" + (*this)(note.gradient_of);
  if (const Node* owner = gradient_owner(buffer)) return fmt::format("grad({})", node_name(*owner));
  if (note.is_result || node.kind != Node::Kind::op) return node_name(node);
  const std::string prefix = node_name(node) + ".t";
  return fmt::format("{}{}", prefix, ++uses_[prefix]);
}

std::string BufferNames::operator()(int buffer) {
  if (names_[buffer].empty()) {
    const std::string name = stem(buffer);
    const int use = ++uses_[name];
    names_[buffer] = use == 1 ? name : fmt::format("{}.{}", name, use);
  }
  return names_[buffer];
}

}  // namespace weft::detail
