#include <weft/run/routine.hpp>
#include "dsl/graph/inference.hpp"
#include "dsl/ir/notes.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/run/backend.hpp"
#include "dsl/run/lengths.hpp"
#include "dsl/run/plan_cache.hpp"
#include "dsl/run/planned_call.hpp"
#include "dsl/run/results.hpp"
#include "dsl/run/tracing.hpp"

#include <algorithm>
#include <memory>

namespace weft {
namespace detail {

/// The code, with a plan for each binding of its inputs' named extents, traced or not.
class CompiledCode final : public Counted {
 public:
  CompiledCode(const Code& code, Device device, const CompileOptions& options, Where where)
      : code_(code),
        device_(resolved(device)),
        precision_(options.precision),
        where_(where),
        variants_(most_plan_bytes, options.max_plans) {
    if (options.max_plans.value_or(1) < 1)
      fail_at(where, "max_plans must be at least 1, not {}", *options.max_plans);
    settle(steps_of(code_));
    for (Node* node : reachable(steps_of(code_))) {
      if (node->kind == Node::Kind::input) inputs_.push_back(node);
      if (node->is_param_or_state()) parameters_.push_back(node);
      if (node->bound) choices_.push_back({node, node->need, node->placement});
      lengths_.note_capacities(node->shape);
    }
    if (std::ranges::all_of(inputs_,
                            [](const Node* input) { return bool(input->value.storage); }) &&
        !bind())
      current(false);
  }

  void run(SweepObserver* observer = nullptr) {
    Variant& variant = ready_to_run(observer == nullptr && active_tracer != nullptr);
    for (Node* input : variant.read_inputs) {
      if (input->result != Node::Result::stored) fail_unset(*input);
    }
    lengths_.follow(variant.loaded_inputs);
    for (const auto& [length, cell] : variant.length_cells) *cell = *length;
    for (const Output& output : variant.outputs) output.stored->resize(output.shape);
    variant.executable->run(variant.arguments, variant.probes ? variant.probes.get() : observer);
    publish(variant);
  }

  PlannedCall planned() {
    const Variant& variant = current(false);
    return {*variant.executable, *variant.notes};
  }

  void set_length(std::string_view name, std::int64_t value) { lengths_.set(name, value); }

 private:
  static constexpr std::int64_t most_plan_bytes = 128'000'000;

  /// What the user had chosen for a tensor when the plans were made.
  struct Choice {
    const Node* node;
    Gradient need;
    Placement placement;
  };

  struct Variant {
    std::int64_t held_bytes() const { return executable->held_bytes() + notes->held_bytes(); }

    std::unique_ptr<Executable> executable;
    Arguments arguments;
    std::shared_ptr<const Notes> notes;
    std::unique_ptr<SweepObserver> probes;
    bool has_run = false;
    std::vector<Output> outputs;
    std::vector<Node*> unstored, written_gradients, cleared_gradients;
    /// An input that is loaded may be written too, and then needn't have been set.
    std::vector<Node*> read_inputs, written_inputs, loaded_inputs;
    /// The parameters whose stored gradients it would apply, and whether it takes each to have one.
    std::vector<std::pair<Node*, bool>> stored_gradients;
    std::vector<std::pair<const std::int64_t*, std::int64_t*>> length_cells;
  };

  struct VariantKey {
    Bindings bindings;
    bool is_traced = false;
    /// The parameters whose stored gradients it would apply, but that have none.
    std::vector<Node*> without_gradient;
    friend bool operator==(const VariantKey&, const VariantKey&) = default;
    friend std::size_t hash_value(const VariantKey& key) {
      std::size_t hash = boost::hash_value(key.without_gradient);
      for (const auto& binding : key.bindings) boost::hash_combine(hash, binding.second);
      return hash;
    }
  };

  /// Reads the inputs' extents into `key_`. Gives an input that contradicts an earlier one.
  const Node* bind() {
    key_.bindings.clear();
    for (Node* input : inputs_) {
      const std::span<const Axis> declared = input->shape.axes();
      for (std::size_t i = 0; i < declared.size(); ++i) {
        if (declared[i].extent >= 0) continue;
        const std::int64_t extent = leaf_value(*input).shape.axes()[i].extent;
        const auto bound =
            std::ranges::find(key_.bindings, declared[i].name, &Bindings::value_type::first);
        if (bound != key_.bindings.end() && bound->second != extent) return input;
        if (bound == key_.bindings.end()) key_.bindings.emplace_back(declared[i].name, extent);
      }
    }
    return nullptr;
  }

  Variant& current(bool traced) {
    if (const Node* input = bind()) {
      std::string others;
      for (const auto& [name, extent] : key_.bindings)
        others += fmt::format(" {} = {}", name, extent);
      fail_at(input->where, "input {} of shape {} was set to shape {}, but other inputs have{}",
              input->name(), input->shape, input->value.shape, others);
    }
    follow_choices();
    key_.is_traced = traced;
    Variant* const known = variants_.find(key_);
    return known != nullptr ? *known : variants_.add(key_, plan(traced));
  }

  /// Plans take every parameter to have a gradient until a call finds otherwise, so that they can
  /// be explained before any backprop has run.
  Variant& ready_to_run(bool traced) {
    Variant& variant = current(traced);
    const auto is_as_planned = [](const std::pair<Node*, bool>& use) {
      return use.first->tensor().holds_gradient == use.second;
    };
    if (std::ranges::all_of(variant.stored_gradients, is_as_planned)) return variant;
    key_.without_gradient.clear();
    for (const auto& use : variant.stored_gradients) {
      if (!use.first->tensor().holds_gradient) key_.without_gradient.push_back(use.first);
    }
    std::ranges::sort(key_.without_gradient);
    return current(traced);
  }

  /// Drops the plans if a tensor has been frozen, thawed or placed since they were made.
  void follow_choices() {
    const std::uint64_t changes = changes_of_choice.load(std::memory_order_relaxed);
    if (std::exchange(changes_seen_, changes) == changes) return;
    for (Choice& choice : choices_) {
      if (choice.need == choice.node->need && choice.placement == choice.node->placement) continue;
      choice = {choice.node, choice.node->need, choice.node->placement};
      variants_.clear();
    }
  }

  std::unique_ptr<Variant> plan(bool traced) {
    for (Node* parameter : parameters_) leaf_value(*parameter);
    Lowering lowering;
    lowering.bindings = key_.bindings;
    lowering.gradients.without_gradient.insert(key_.without_gradient.begin(),
                                               key_.without_gradient.end());
    lowering.notes = std::make_shared<Notes>();
    lowering.notes->keeps_ops = traced;
    lowering.lower_code(steps_of(code_));
    lowering.program.has_fast_precision = precision_ == Precision::fast;
    const bool has_gradients = std::ranges::any_of(lowering.gradients.written, &Node::is_leaf);
    if (has_gradients_ && !has_gradients) {
      fail_at(where_,
              "all the parameters of this routine have been frozen since it was compiled; to hold "
              "some still in one loss only, use stop_gradient");
    }
    has_gradients_ = has_gradients;

    boost::unordered_flat_set<const Storage*> written, loaded;
    for (const Statement& statement : lowering.program.statements) {
      if (lowering.is_external(statement.target.buffer))
        written.insert(lowering.arguments[statement.target.buffer].storage);
      if (lengths_.empty()) continue;
      for_each_load(statement.formula,
                    [&](int buffer) { loaded.insert(lowering.arguments[buffer].storage); });
    }
    for (const Output& output : lowering.outputs) {
      // A result that is there stays until the call, which makes any more room that it needs.
      if (output.stored->storage->byte_count() == 0) output.stored->resize(output.shape);
      output.node->tensor();
    }

    const Backend& backend = backend_of(device_);
    ObservedPlan planned =
        traced ? active_tracer->plan(lowering)
               : ObservedPlan{make_plan(std::move(lowering.program), backend.machine())};
    auto made = std::make_unique<Variant>();
    Variant& variant = *made;
    variant.executable = backend.compile(std::move(planned.plan), device_, workspace_);
    variant.arguments = std::move(lowering.arguments);
    variant.probes = std::move(planned.observer);
    variant.notes = lowering.notes;

    variant.outputs = std::move(lowering.outputs);
    variant.unstored = std::move(lowering.unstored);
    for (Node* input : inputs_) {
      if (lowering.find(*input) == nullptr) continue;
      (written.contains(input->value.storage.get()) ? variant.written_inputs : variant.read_inputs)
          .push_back(input);
      const Storage* storage = input->value.storage.get();
      if (loaded.contains(storage) || !written.contains(storage))
        variant.loaded_inputs.push_back(input);
    }
    const GradientLedger& gradients = lowering.gradients;
    variant.written_gradients.assign(gradients.written.begin(), gradients.written.end());
    variant.cleared_gradients.assign(gradients.cleared.begin(), gradients.cleared.end());
    for (Node* used : gradients.relied_on)
      variant.stored_gradients.emplace_back(used, !gradients.without_gradient.contains(used));
    for (const LengthCell& cell : lowering.lengths) {
      void* place = variant.arguments[cell.buffer].storage->lend();
      variant.length_cells.emplace_back(&lengths_.value_of(cell.name),
                                        static_cast<std::int64_t*>(place));
    }
    return made;
  }

  /// Only printers read these marks, and they never change back.
  static void mark_computed(const Notes& notes) {
    for (Node* node : notes.unbound) {
      if (node->result == Node::Result::not_yet) node->result = Node::Result::fused_away;
    }
    for (Node* node : notes.differentiated) {
      if (node->gradient_result == Node::Result::not_yet)
        node->gradient_result = Node::Result::fused_away;
    }
    for (Node* node : notes.stored_gradients) node->gradient_result = Node::Result::stored;
  }

  void publish(Variant& variant) const {
    if (!std::exchange(variant.has_run, true)) mark_computed(*variant.notes);
    for (Node* node : variant.written_gradients) node->tensor().holds_gradient = true;
    for (Node* node : variant.cleared_gradients) node->tensor().holds_gradient = false;
    for (Node* node : variant.unstored)
      node->result.store(Node::Result::fused_away, std::memory_order_relaxed);
    for (Node* input : variant.written_inputs) {
      input->result = Node::Result::stored;
      lengths_.cut(*input, input->value.shape);
    }
    for (const Output& output : variant.outputs) {
      if (output.stored == &output.node->value)
        output.node->result.store(Node::Result::stored, std::memory_order_relaxed);
      lengths_.cut(*output.node, output.shape);
    }
  }

  Code code_;
  Device device_;
  Precision precision_;
  Where where_;
  std::vector<Node*> inputs_, parameters_;
  std::uint64_t changes_seen_ = changes_of_choice;
  std::vector<Choice> choices_;
  bool has_gradients_ = false;
  RunTimeLengths lengths_;
  VariantKey key_;
  Workspace workspace_;
  PlanCache<VariantKey, Variant> variants_;
};

CompiledCode& compiled_of(const Routine& routine) {
  if (!routine.compiled_) fail("this Routine holds nothing: make one with compile(code)");
  return *routine.compiled_;
}

PlannedCall planned_call(const Routine& routine) { return compiled_of(routine).planned(); }

void run_observed(const Routine& routine, SweepObserver& observer) {
  compiled_of(routine).run(&observer);
}

}  // namespace detail

void Routine::operator()() const { detail::compiled_of(*this).run(); }

int Routine::kernel_count() const {
  return static_cast<int>(detail::planned_call(*this).executable.sweeps().size());
}

void Routine::set_length(std::string_view name, std::int64_t length) const {
  detail::compiled_of(*this).set_length(name, length);
}

Routine compile(const Code& code, Device device, const CompileOptions& options,
                std::source_location where) {
  Routine routine;
  routine.compiled_ = detail::make_ref<detail::CompiledCode>(code, device, options, where);
  return routine;
}

void run(const Code& code, Device device) { compile(code, device)(); }

}  // namespace weft
