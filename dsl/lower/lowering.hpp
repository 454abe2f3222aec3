// Walks a graph and builds its program, for one binding of the named extents.
#pragma once
#include "dsl/graph/node.hpp"
#include "dsl/ir/builder.hpp"
#include "dsl/lower/gradient_ledger.hpp"
#include "dsl/transform/vjp.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace weft::detail {

/// A value or a gradient that the program leaves in a node.
struct Output {
  Node* node;
  Stored* stored;
  Shape shape;
};

class Lowering : public Builder {
  struct Lowered;

 public:
  /// The steps' shapes are settled, and their parameters have values. A tensor in the last place
  /// stands for `forward` of it.
  void lower_code(std::span<const NodeRef> steps);
  /// Lowers one step. One that travels with a tensor is lowered once, as a tensor is.
  void lower_step(Node& step);

  /// Lowers a node, unless that has been done.
  Value value_of(Node& node);
  /// The leaf, gradient or view of one that an assignment writes to.
  Value place_of(Node& node);
  /// Keeps the tensors that are views of this buffer as they are, before it is assigned to.
  void protect_views(int buffer);
  void define(const Node& placeholder, const Value& value) { values_[&placeholder] = {value}; }

  using PutAway = std::vector<std::pair<const Node*, Lowered>>;
  /// Forgets the values of those that have one, and gives them.
  PutAway put_away(std::span<Node* const> nodes);
  void bring_back(PutAway values);

  /// Gives the value that has just been computed a rule of its own, in the name of the present op.
  void give_gradient(const Value& result,
                     std::function<std::vector<ValueAndGradient>(const Value&)> pull_back);
  /// Gives this call's key for a node of noise, unless it is held.
  Value noise_key_for(Node& noise);

  bool wants_gradient(const Node& node) const;
  /// Where a node's gradient is stored.
  Value gradient_of(Node& node);
  /// The value that a node has been lowered to, or null.
  const Value* find(const Node& node) const;

  /// The first statement that a lowered node depends on, or else the end of the program.
  std::size_t first_statement_of(const Node& node) const;
  /// No statement before this place depends on a lowered node.
  std::size_t start_of(const Node& node) const { return values_.at(&node).start; }
  /// The buffer that a node's value is stored in for the user, or that its stored gradient has
  /// been read from. Otherwise `no_buffer`.
  int kept_buffer(const Node& node) const;
  /// Whether optimisers and clipping are to use this parameter's gradient here.
  bool has_current_gradient(Node& parameter) {
    return wants_gradient(parameter) && gradients.is_current(parameter);
  }

  GradientLedger gradients;
  std::vector<Output> outputs;
  /// The tensors that are computed and not stored.
  std::vector<Node*> unstored;
  /// Those of custom ops, loops and the library's functions, in the order of their places.
  std::vector<OwnRule> own_rules;
  /// For the statements of a custom op's gradients, where its forward code ended.
  boost::unordered_flat_map<std::size_t, std::size_t> read_at;
  /// Of each op that has several.
  boost::unordered_flat_map<const Node*, std::vector<Value>> results;
  /// The numbers of the slices and turns that the next statements are for, from the outermost on.
  std::vector<Value> open_slices;
  /// Those of the noise inside a loop, which all of its turns, and their gradients, start from.
  boost::unordered_flat_map<const Node*, Value> held_keys;
  boost::unordered_flat_map<const Node*, std::vector<Axis>> dims;
  /// While a custom op's gradients are lowered: what `grad(t)` stands for.
  boost::unordered_flat_map<const Node*, Value>* local_gradients = nullptr;

 private:
  static constexpr std::size_t no_statement = SIZE_MAX;

  struct Lowered {
    Value value;
    /// The place, in the code, of the step that computed it.
    std::size_t step = 0;
    std::size_t first_statement = no_statement;
    /// No statement before this place reads it.
    std::size_t start = 0;
  };

  // The order of a routine's steps, in steps.cpp.
  void survey(std::span<const NodeRef> steps);
  void forget_values(Node& step, std::size_t first_place, std::size_t last_place);
  bool passes_guard(const Node& step);
  void lower_carried_steps(Node& step);
  void clear_stale_gradient(const Node& step);
  void note_gradient_use(const Node& step);

  Value lower_node(Node& node);
  Value lower_leaf(Node& node);
  Value lower_dim(const Node& node);
  Value key_of_slice(Value key);
  Value keep(Node& node, const Value& value, std::size_t first_new_buffer);

  /// Array statements have none of what makes one call of a routine differ from the next.
  bool is_routine_ = false;
  bool has_carried_steps_ = false;
  std::size_t current_step_ = 0;
  /// For each node, the place of the first step that reaches it.
  boost::unordered_flat_map<const Node*, std::size_t> first_users_;
  boost::unordered_flat_map<const Node*, Lowered> values_;
  boost::unordered_flat_map<const Node*, int> kept_;
  /// Those in `values_` that are parts of an expression, and so are good for one step only.
  std::vector<const Node*> unbound_;
  boost::unordered_flat_map<int, std::vector<const Node*>> views_;
  /// The tensors whose values, and whose gradients, the code asks for.
  boost::unordered_flat_set<const Node*> roots_, mentioned_;
  /// What derivatives are taken by. Each has a buffer to itself, so that its gradient is its own.
  boost::unordered_flat_set<const Node*> variables_;
  /// The constants among those that have been copied for it, by their own buffers.
  std::vector<std::pair<int, const Node*>> copied_constants_;
};

/// Emits the statements that compute, and store, the gradients of all that `root` depends on.
void lower_backprop(Lowering& lowering, const NodeRef& root, bool accumulates);

/// Makes a finished program throw where it divides an integer by 0, unless a `where` discards that.
void check_divisions(Builder& builder);

bool is_custom_op(const Node& node);
/// What each operand receives. `end` is the place just after the op's forward statements.
std::vector<ValueAndGradient> lower_custom_gradients(Lowering& lowering, const Node& custom,
                                                     std::size_t end, const Value& incoming);
/// What stands for a custom op's result in its own code.
inline const Node& placeholder_of(const Node& custom) {
  return *custom.inputs[custom.operand_count];
}
/// A custom op's last inputs.
std::span<const NodeRef> gradient_steps(const Node& custom);

}  // namespace weft::detail
