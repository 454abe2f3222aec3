// The tensors that exist: their ids, and the list of them.
#include "dsl/core/locks.hpp"
#include "dsl/graph/context.hpp"
#include "dsl/graph/node.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

std::atomic<std::int64_t> last_id = 0;
std::atomic<Type> default_gradient_type = Type::none;

Node* newest_tensor = nullptr;

void list_tensor(Node& node) {
  const auto lock = lock_global(Global::tensors);
  node.older = std::exchange(newest_tensor, &node);
  if (node.older != nullptr) node.older->newer = &node;
}

}  // namespace

void unlist_tensor(Node& node) {
  const auto lock = lock_global(Global::tensors);
  if (node.older != nullptr) node.older->newer = node.newer;
  (node.newer != nullptr ? node.newer->older : newest_tensor) = node.older;
}

void register_tensor(Node& node, Where where) {
  const Type chosen = default_gradient_type;
  node.gradient_type = chosen == Type::none || is_complex(node.type) ? node.type : chosen;
  node.id = ++last_id;
  node.where = where;
  if (node.is_leaf()) node.context = Ref<ContextFrame>::share(innermost_context);
  if (innermost_context != nullptr) innermost_context->has_tensors = true;
  list_tensor(node);
}

void with_all_tensors(const std::function<void(std::span<Node* const>)>& work) {
  const auto lock = lock_global(Global::tensors);
  std::vector<Node*> tensors;
  for (Node* node = newest_tensor; node != nullptr; node = node->older) tensors.push_back(node);
  std::ranges::reverse(tensors);
  work(tensors);
}

void store_gradients_as(Type type) { default_gradient_type = type; }

}  // namespace weft::detail

void weft::reset_ids() { detail::last_id = 0; }
