// Binding an expression: to a tensor it adds nodes, and to an array it runs them. Each thread keeps
// the plans of its array statements, so one that comes again only gives them new arguments.
#include <weft/expr/pointwise.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/ir/notes.hpp"
#include "dsl/lower/binding.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/lower/rules/assignment.hpp"
#include "dsl/run/backend.hpp"
#include "dsl/run/plan_cache.hpp"
#include "dsl/run/statement_key.hpp"
#include "dsl/run/tracing.hpp"

#include <cstring>

namespace weft::detail {
namespace {

class StatementPlan {
 public:
  /// Makes the key's storages and numbers the first arguments of a lowering.
  StatementPlan(const StatementKey& key, Lowering& lowering) {
    if (active_tracer != nullptr) {
      lowering.notes = std::make_shared<Notes>();
      lowering.notes->keeps_ops = true;
    }
    lowering.starts = key.storages();
    for (const Node* number : key.numbers()) {
      const Stored cell = Stored::allocate(number->type, {});
      lowering.define(*number, lowering.external(cell));
      numbers_.push_back(cell.storage.get());
    }
  }

  bool holds_number(int buffer) const { return buffer < std::ssize(numbers_); }

  /// Each call puts this value, which fills a temporary, in a new array.
  void give_result(Lowering& lowering, const Value& value) {
    lowering.program.buffers[value.buffer].is_argument = true;
    lowering.program.buffers[value.buffer].is_new = true;
    result_ = value;
    quantisation_ = lowering.program.buffers[value.buffer].quantisation;
  }

  void compile(const StatementKey& key, Lowering& lowering, const Ref<Storage>& scratch) {
    check_divisions(lowering);
    const Device device = device_for(lowering.arguments.all());
    note_placement(lowering);
    const Backend& backend = backend_of(device);
    ObservedPlan planned =
        active_tracer != nullptr
            ? active_tracer->plan(lowering)
            : ObservedPlan{make_plan(std::move(lowering.program), backend.machine())};
    planned.plan.is_eager = true;
    executable_ = backend.compile(std::move(planned.plan), device, {.scratch = scratch});
    probes_ = std::move(planned.observer);

    arguments_ = std::move(lowering.arguments);
    for (const BufferArgument& given : key.storages()) {
      buffers_.push_back(lowering.buffer_of(*given.storage));
      arguments_.let_go(given.storage);
    }
  }

  /// Gives the result, if there is one.
  NodeRef run(const StatementKey& key) {
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (buffers_[i] != no_buffer) arguments_.lend(buffers_[i], key.storages()[i]);
    }
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      std::memcpy(numbers_[i]->bytes(Intent::overwrite), &key.numbers()[i]->number.bits,
                  numbers_[i]->byte_count());
    }
    NodeRef result;
    if (result_.buffer != no_buffer) {
      result = new_array(result_.type, result_.shape, result_.strides);
      result->value.storage->memory.quantisation = quantisation_;
      arguments_.lend(result_.buffer, {result->value.storage.get()});
    }
    for (const int buffer : placed_) arguments_[buffer].storage->home = home_;
    executable_->run(arguments_, probes_.get());
    return result;
  }

  std::int64_t arena_bytes() const { return executable_->plan().arena_bytes; }
  std::int64_t held_bytes() const { return executable_->held_bytes() + arena_bytes(); }
  bool is_outdated() const { return executable_->is_outdated(); }

 private:
  /// What is written from an array that has been put on a GPU is put there too.
  void note_placement(const Lowering& lowering) {
    for (const auto& [storage, start] : lowering.arguments.all()) {
      if (storage != nullptr && storage->home != Storage::on_no_gpu) home_ = storage->home;
    }
    if (home_ == Storage::on_no_gpu) return;
    for (const Statement& statement : lowering.program.statements) {
      if (lowering.is_external(statement.target.buffer)) placed_.push_back(statement.target.buffer);
    }
  }

  std::unique_ptr<Executable> executable_;
  std::unique_ptr<SweepObserver> probes_;
  Arguments arguments_;
  /// For each of the key's storages, and for each of its numbers.
  std::vector<int> buffers_;
  std::vector<Storage*> numbers_;
  Value result_;
  Quantisation quantisation_;
  int home_ = Storage::on_no_gpu;
  std::vector<int> placed_;
};

/// What one thread keeps for its statements.
class ThreadPlans {
 public:
  /// Lends a thread's plans to one statement. Another that runs inside it, in the rule of a user's
  /// op, gets none; nor does one that runs after the thread's variables have been destroyed.
  class Loan {
   public:
    Loan() : plans_(std::exchange(is_available, false) ? &own() : nullptr) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { is_available = is_available || plans_ != nullptr; }

    StatementPlan* find(const StatementKey& key) const {
      StatementPlan* const plan = may_keep(key) ? plans_->cache_.find(key.signature()) : nullptr;
      return plan != nullptr && !plan->is_outdated() ? plan : nullptr;
    }

    NodeRef run_new(const StatementKey& key, std::unique_ptr<StatementPlan> plan,
                    Lowering& lowering) const {
      plan->compile(key, lowering, plans_ != nullptr ? plans_->scratch_ : Workspace().scratch);
      NodeRef result = plan->run(key);
      if (may_keep(key) && plan->arena_bytes() <= most_arena_bytes &&
          plan->held_bytes() <= most_bytes / 4)
        plans_->cache_.add(key.signature(), std::move(plan));
      return result;
    }

   private:
    bool may_keep(const StatementKey& key) const {
      return plans_ != nullptr && key.is_complete() && active_tracer == nullptr;
    }

    ThreadPlans* plans_;
  };

  ~ThreadPlans() { is_available = false; }

 private:
  static ThreadPlans& own() {
    thread_local ThreadPlans plans;
    return plans;
  }

  /// With more temporaries than this, a statement runs for far longer than it is planned.
  static constexpr std::int64_t most_arena_bytes = 1 << 20;
  static constexpr std::int64_t most_bytes = 16 << 20;
  static inline thread_local constinit bool is_available = true;

  PlanCache<Signature, StatementPlan> cache_{most_bytes};
  Ref<Storage> scratch_ = make_ref<Storage>(Type::u8, 0);
};

/// A view of an array needs no plan.
NodeRef try_to_view(Node& node, Where where) {
  if (!node.rule || !node.rule->is_view() || node.inputs[0]->kind != Node::Kind::array ||
      active_tracer != nullptr)
    return {};
  node.where = where;
  std::optional<Stored> view =
      blaming(node, [&] { return node.rule->view_directly(node.inputs[0]->value); });
  return view ? array_node(std::move(*view)) : NodeRef();
}

NodeRef plan_and_compute(const ThreadPlans::Loan& plans, const StatementKey& key, Node& node,
                         Where where) {
  seal(node, Family::array, where);
  Lowering lowering;
  auto plan = std::make_unique<StatementPlan>(key, lowering);
  Value value = lowering.value_of(node);
  if (lowering.is_external(value.buffer) && !plan->holds_number(value.buffer) &&
      node.rule->is_view()) {
    const auto [storage, start] = lowering.arguments[value.buffer];
    NodeRef view = array_node(
        {Ref<Storage>::share(storage), value.shape, start + value.offset, value.strides});
    if (active_tracer != nullptr) plans.run_new(key, std::move(plan), lowering);
    return view;
  }
  lowering.origin = {&node};
  if (!lowering.fills_temporary(value) || value.type != node.type)
    value = lowering.copy_as(node.type, value);
  require_no_lengths(value.shape);
  value.strides = packed_strides(value.shape);
  plan->give_result(lowering, value);
  return plans.run_new(key, std::move(plan), lowering);
}

}  // namespace

NodeRef bind_node(const NodeRef& node, Family family, Type type, Where where) {
  if (family != Family::array) return bind_lazily(node, family, type, where);
  NodeRef typed = rounded_to(type, node);
  if (typed->kind == Node::Kind::array) return typed;
  if (NodeRef view = try_to_view(*typed, where)) return view;
  const StatementKey key(*typed, where);
  const ThreadPlans::Loan plans;
  StatementPlan* const plan = plans.find(key);
  return plan != nullptr ? plan->run(key) : plan_and_compute(plans, key, *typed, where);
}

void assign_to_array(const AssignmentCall& call, const NodeRef& left, bool is_temporary,
                     std::initializer_list<Argument> dims) {
  const bool is_lost = is_temporary && is_lost_with_temporary(node_in(left));
  const StatementKey key(call, node_in(left), dims);
  check_assigned_number(call, *left);
  const ThreadPlans::Loan plans;
  if (StatementPlan* const plan = is_lost ? nullptr : plans.find(key)) {
    plan->run(key);
    return;
  }
  const NodeRef step = step_for(call, left, dims, is_lost);
  Lowering lowering;
  auto plan = std::make_unique<StatementPlan>(key, lowering);
  lowering.lower_step(*step);
  plans.run_new(key, std::move(plan), lowering);
}

}  // namespace weft::detail
