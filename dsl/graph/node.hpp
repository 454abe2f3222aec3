// A node of the run-time graph, and the rule that says what it computes.
#pragma once
#include <weft/expr/handle.hpp>
#include <weft/graph/code.hpp>
#include <weft/graph/leaves.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/core/small_vector.hpp"
#include "dsl/core/storage.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weft::detail {

class Lowering;
class Signature;
struct ContextFrame;
struct Value;
using Values = std::span<const Value>;

class Rule {
 public:
  virtual ~Rule() = default;

  /// The shape that follows from the inputs' shapes, in which extents may be names.
  virtual Shape result_shape(const Node& node, std::span<const Shape> inputs) const = 0;
  /// Adds what each side, the inputs and then the result, says about the others. By default
  /// knowledge only flows forward, once the inputs are settled.
  virtual void refine(const Node& node, std::span<Sketch> sides, bool guessing) const;
  /// Emits the statements that compute the node from the values of its operands.
  virtual Value lower(Lowering& lowering, const Node& node, Values operands) const = 0;

  /// Adds all that sets it apart from other rules of its class, so that array statements can share
  /// a plan. False if lowering it does more than emit statements.
  virtual bool sign(Signature& /*signature*/) const { return false; }

  /// The inputs that it takes a derivative by.
  virtual std::span<const NodeRef> variables(const Node& /*node*/) const { return {}; }

  /// Its value may be a view of its first operand.
  virtual bool is_view() const { return false; }
  /// The same as `lower`, for an op that only ever views its one operand.
  virtual std::optional<Stored> view_directly(const Stored& /*array*/) const {
    return std::nullopt;
  }
  /// How errors name the op.
  virtual std::string title(const Node& node) const;
};

/// A rule that is never destroyed, so that no count is kept of its users, and its address is all
/// the signature that it needs.
inline std::shared_ptr<const Rule> lasting(const Rule* rule) {
  return {std::shared_ptr<const Rule>(), rule};
}

inline bool is_lasting(const std::shared_ptr<const Rule>& rule) { return rule.use_count() == 0; }

/// The one rule of a class that has no parameters.
template <class Kind>
std::shared_ptr<const Rule> lasting_rule() {
  static const Rule* const rule = new Kind;
  return lasting(rule);
}

/// What inference keeps for a node whose shape, or that of an input, isn't settled.
struct Pending {
  Sketch sketch;
  /// Inputs come before their consumers.
  std::uint64_t order = 0;
  boost::unordered_flat_set<Node*> consumers;
  bool square = false;
};

/// What a piece of state is for, where checkpoints need to know.
enum class Duty : std::uint8_t { plain, step_count, running_statistic, noise_key };

/// What only tensors need, made on first use.
struct TensorState {
  Stored gradient;
  /// The last backprop to write its gradient reached it, or its gradient has been set since.
  bool holds_gradient = false;
  /// For a step, the parameter that its guard tests. For state, the one that it is kept for.
  NodeRef parameter;
  Guard guard = Guard::has_current_gradient;
  Duty duty = Duty::plain;
  /// What state starts from when a checkpoint lacks it.
  Number first_value;
  NodeRef noise_key;
  NodeRef merged, merged_gradient;
  Init init;
  uint4x32 key{};
  /// The first use of a leaf whose shape was still open.
  Where first_use;
  /// The value's extents, cut to the last routine's run-time lengths or to what an input was set
  /// to.
  Strides lengths;
  /// The shapes that an input has been set to.
  std::vector<Shape> bound_shapes;
};

struct Node final : Counted {
  // Not defaulted, so that making one doesn't first zero all of it.
  Node() {}  // NOLINT(modernize-use-equals-default)

  // Those up to `placeholder` hold a value.
  enum class Kind : std::uint8_t {
    array,
    constant,
    param,
    state,
    input,
    placeholder,
    number,
    dim,
    gradient,
    op
  };
  enum class Result : std::uint8_t { not_yet, fused_away, stored };
  /// What a step of some `Code` does. To `accumulate` is a backprop that adds to the gradients.
  enum class Effect : std::uint8_t { none, assign, forward, backprop, accumulate };

  Kind kind = Kind::op;
  Effect effect = Effect::none;
  Type type = Type::f32;
  /// The type that a pointwise op computes in.
  Type operand_type = Type::none;
  Type gradient_type = Type::none;
  /// Its value has `type`. Otherwise it is inside an expression, and has the compute type.
  bool rounded = false;
  /// Its shapes have been checked, as far as they are known.
  bool sealed = false;
  /// A Tensor is, or was, a handle to it.
  bool bound = false;
  /// It is made of numbers alone, and says nothing about other operands' shapes.
  bool weak = false;
  /// Its values are random, and new in each call of a routine.
  bool is_noise = false;
  /// Its values are random, and others for each slice of a `vmap`. Its last operand is the key.
  bool differs_by_slice = false;
  /// Its inputs after the first are steps, which run wherever it is computed.
  bool carries_steps = false;

  Gradient need = Gradient::prohibited;
  Placement placement = Placement::automatic;
  std::atomic<Result> result = Result::not_yet, gradient_result = Result::not_yet;

  /// The first `operand_count` inputs are lowered before it; its rule sees to the others.
  std::uint32_t operand_count = 0;
  SmallVector<NodeRef, 3> inputs;
  std::shared_ptr<const Rule> rule;
  const Op* op = nullptr;
  Number number;
  /// What a `Dim` has captured.
  Axis captured;

  /// Valid once it is sealed and nothing is pending.
  Shape shape;
  std::unique_ptr<Pending> pending;
  Stored value;

  std::string_view op_name;
  std::string label;
  std::int64_t id = 0;
  Where where;
  Ref<ContextFrame> context;
  /// The tensors that exist are a list, so that the roots can be found.
  Node *older = nullptr, *newer = nullptr;

  std::span<const NodeRef> all_inputs() const { return {inputs.data(), inputs.size()}; }
  std::span<const NodeRef> operands() const { return all_inputs().first(operand_count); }
  bool is_leaf() const { return kind <= Kind::placeholder; }
  /// Its shape may be inferred, and its first values are then made when they are needed.
  bool is_param_or_state() const { return kind == Kind::param || kind == Kind::state; }
  Type value_type() const { return rounded ? type : compute_type(type); }
  std::string_view name() const { return label.empty() ? op_name : label; }
  TensorState& tensor();
  const TensorState* tensor_if_made() const { return tensor_.get(); }
  /// Null if its gradient has no place.
  const Stored* stored_gradient() const {
    return tensor_ && tensor_->gradient.storage ? &tensor_->gradient : nullptr;
  }

 private:
  void dispose() noexcept override;
  std::unique_ptr<TensorState> tensor_;
  Node* next_disposed_ = nullptr;
};

/// Whether it is a step of some `Code`, which has no value.
inline bool is_step(const Node& node) { return node.effect != Node::Effect::none; }
inline bool is_backprop(const Node& node) { return node.effect >= Node::Effect::backprop; }

/// The leaf or the gradient that an assignment writes to, through any views. Null for other steps.
Node* assigned_by(const Node& step);

/// Counts the changes of any tensor's need or placement, so that routines know when to look.
inline std::atomic<std::uint64_t> changes_of_choice = 0;

[[noreturn]] void fail_without_gradient(const Node& node, Where where = {});

[[noreturn]] void fail_unset(const Node& input);
/// Zeros at first.
Stored& gradient_storage(Node& node, const Shape& shape);

/// Throws if the handle holds nothing.
Node& node_in(const NodeRef& handle);

/// An unsealed node whose inputs are all operands.
NodeRef make_op(std::string_view name, Type type, std::shared_ptr<const Rule> rule,
                std::span<const NodeRef> inputs);
NodeRef make_op(std::string_view name, Type type, std::shared_ptr<const Rule> rule,
                std::initializer_list<Borrowed> inputs);
/// Throws unless an array can have this shape.
void require_no_lengths(const Shape& shape);
NodeRef array_node(Stored stored);
/// Whether a temporary handle is all that holds this array's memory, so that a write would be lost.
bool is_held_only_here(const Node& array);
inline constexpr std::string_view lost_write =
    "this writes to a temporary copy, and so would change nothing; write to the array that it was "
    "made from, or to a view of that, or name the copy first. A tensor takes set(...)";
/// The state that holds the key of a noise node's next values.
Node& noise_key_of(Node& noise);
/// Not yet written. The strides are packed, and the shape has no run-time length.
NodeRef new_array(Type type, const Shape& shape, const Strides& strides);

/// Gives a tensor its id and its line.
void register_tensor(Node& node, Where where);
void unlist_tensor(Node& node);
/// Calls `work` with every tensor that exists, oldest first. Other threads wait to make or drop
/// one, and `work` must neither do so nor take a reference to one.
void with_all_tensors(const std::function<void(std::span<Node* const>)>& work);

/// Runs `work`, and makes its errors name the node's op and line.
template <class Work>
auto blaming(const Node& node, Work work) {
  try {
    return work();
  } catch (const LocatedError&) {
    throw;
  } catch (const Error& error) {
    fail_at(node.where, "{}: {}", node.rule ? node.rule->title(node) : std::string(node.name()),
            error.what());
  }
}

/// Visits, inputs first and without recursion, each node that `enter` accepts. `enter` gives how
/// many of the node's inputs to go into, or -1 to skip it, and must skip a node already visited.
template <class Enter, class Visit>
void walk(Node& root, Enter enter, Visit visit) {
  struct Frame {
    Node* node;
    std::int64_t next, count;
  };
  SmallVector<Frame, 16> stack;
  const auto push = [&](Node& node) {
    const std::int64_t count = enter(node);
    if (count >= 0) stack.push_back({&node, 0, count});
  };
  for (push(root); !stack.empty();) {
    Frame& top = stack.back();
    if (top.next < top.count) {
      push(*top.node->inputs[top.next++]);
    } else {
      Node& node = *top.node;
      stack.pop_back();
      visit(node);
    }
  }
}

/// Every node that the roots reach, once each.
std::vector<Node*> reachable(std::span<const NodeRef> roots);

}  // namespace weft::detail
