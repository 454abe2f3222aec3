#include <weft/internal/graph/inference.hpp>
#include <weft/internal/lower/lowering.hpp>
#include <weft/internal/lower/notes.hpp>
#include <weft/internal/plan/executable.hpp>
#include <weft/internal/plan/planned_call.hpp>
#include <weft/internal/plan/tracing.hpp>
#include <weft/plan/routine.hpp>

#include <algorithm>
#include <map>
#include <memory>

namespace weft {
namespace detail {

/// What the user had chosen for a tensor when a routine was compiled. Later plans follow it too.
struct TensorChoices {
  Node* node;
  Gradient need;
  Placement placement;

  void swap_with_node() {
    if (need != node->need) std::swap(need, node->need);
    if (placement != node->placement) std::swap(placement, node->placement);
  }
};

/// The code, with a plan for each binding of its inputs' named extents, traced or not.
class CompiledCode final : public Counted {
 public:
  CompiledCode(const Code& code, Device device) : code_(code), device_(device) {
    settle(steps_of(code_));
    for (Node* node : reachable(steps_of(code_))) {
      if (node->kind == Node::Kind::input) inputs_.push_back(node);
      if (node->bound) choices_.push_back({node, node->need, node->placement});
      for (const Axis& axis : node->shape.axes()) {
        if (axis.has_length()) note_capacity(axis);
      }
    }
    if (std::ranges::all_of(inputs_,
                            [](const Node* input) { return bool(input->value.storage); }) &&
        !bind())
      current(false);
  }

  void run(SweepObserver* observer = nullptr) {
    Variant& variant = current(observer == nullptr && is_tracing());
    for (Node* input : variant.read_inputs) {
      if (input->result != Node::Result::stored) fail_unset(*input);
    }
    for (const auto& [length, cell] : variant.length_cells) *cell = length->value;
    for (const Output& output : variant.outputs) output.stored->resize(output.shape);
    variant.probes ? run_traced(variant.executable, *variant.probes)
                   : variant.executable.run(observer);
    if (!std::exchange(variant.has_run, true)) mark_computed(*variant.notes);
    for (Node* node : variant.unstored)
      node->result.store(Node::Result::fused_away, std::memory_order_relaxed);
    for (Node* input : variant.written_inputs) input->result = Node::Result::stored;
    for (const Output& output : variant.outputs) publish(output);
  }

  PlannedCall planned() {
    const Variant& variant = current(false);
    return {variant.executable, *variant.notes, device_.kind() != Device::Kind::reference};
  }

  void set_length(std::string_view name, std::int64_t value) {
    const auto length = std::ranges::find(lengths_, name, &Length::name);
    if (length == lengths_.end()) fail("no axis of this routine has the run-time length {}", name);
    if (value < 1 || value > length->capacity)
      fail("the length {} must be from 1 to {}, not {}", name, length->capacity, value);
    length->value = value;
  }

 private:
  struct Length {
    std::string_view name;
    std::int64_t capacity, value;
  };

  struct Variant {
    Variant(Plan plan, Device device, const Workspace& workspace)
        : executable(std::move(plan), device, workspace) {}

    Executable executable;
    std::shared_ptr<const Notes> notes;
    std::shared_ptr<Probes> probes;
    bool has_run = false;
    std::vector<Output> outputs;
    std::vector<Node*> unstored, read_inputs, written_inputs;
    std::vector<std::pair<const Length*, std::int64_t*>> length_cells;
  };

  using Variants = std::map<Bindings, std::unique_ptr<Variant>>;

  void note_capacity(const Axis& axis) {
    const auto known = std::ranges::find(lengths_, axis.name, &Length::name);
    if (known == lengths_.end()) return lengths_.push_back({axis.name, axis.extent, axis.extent});
    known->value = known->capacity = std::min(known->capacity, axis.extent);
  }

  /// Reads the inputs' extents into `bindings_`. Gives an input that contradicts an earlier one.
  const Node* bind() {
    bindings_.clear();
    for (Node* input : inputs_) {
      const std::span<const Axis> declared = input->shape.axes();
      for (std::size_t i = 0; i < declared.size(); ++i) {
        if (declared[i].extent >= 0) continue;
        const std::int64_t extent = leaf_value(*input).shape.axes()[i].extent;
        const auto bound =
            std::ranges::find(bindings_, declared[i].name, &Bindings::value_type::first);
        if (bound != bindings_.end() && bound->second != extent) return input;
        if (bound == bindings_.end()) bindings_.emplace_back(declared[i].name, extent);
      }
    }
    return nullptr;
  }

  Variant& current(bool traced) {
    if (const Node* input = bind()) {
      std::string others;
      for (const auto& [name, extent] : bindings_) others += fmt::format(" {} = {}", name, extent);
      fail_at(input->where, "input {} of shape {} was set to shape {}, but other inputs have{}",
              input->name(), input->shape, input->value.shape, others);
    }
    Variants& variants = traced ? traced_variants_ : variants_;
    auto known = variants.find(bindings_);
    if (known == variants.end()) known = variants.emplace(bindings_, plan(traced)).first;
    return *known->second;
  }

  void lower(Lowering& lowering) {
    std::ranges::for_each(choices_, &TensorChoices::swap_with_node);
    try {
      lowering.lower_code(steps_of(code_));
    } catch (...) {
      std::ranges::for_each(choices_, &TensorChoices::swap_with_node);
      throw;
    }
    std::ranges::for_each(choices_, &TensorChoices::swap_with_node);
  }

  std::unique_ptr<Variant> plan(bool traced) {
    Lowering lowering;
    lowering.bindings = bindings_;
    lowering.notes = std::make_shared<Notes>();
    lowering.notes->keeps_ops = traced;
    lower(lowering);
    boost::unordered_flat_set<const Storage*> written;
    for (const Statement& statement : lowering.program.statements) {
      if (lowering.is_external(statement.target.buffer))
        written.insert(lowering.program.buffers[statement.target.buffer].storage.get());
    }
    for (const Output& output : lowering.outputs) {
      // A result that is there stays until the call, which makes any more room that it needs.
      if (output.stored->storage->byte_count() == 0) output.stored->resize(output.shape);
      output.node->tensor();
    }

    std::shared_ptr<Probes> probes;
    auto made = std::make_unique<Variant>(
        traced ? plan_with_probes(lowering, probes)
               : plan_for(device_, std::move(lowering.program), lowering.virtual_buffers),
        device_, workspace_);
    Variant& variant = *made;
    variant.probes = std::move(probes);
    variant.notes = lowering.notes;

    variant.outputs = std::move(lowering.outputs);
    variant.unstored = std::move(lowering.unstored);
    for (Node* input : inputs_) {
      if (lowering.find(*input) == nullptr) continue;
      (written.contains(input->value.storage.get()) ? variant.written_inputs : variant.read_inputs)
          .push_back(input);
    }
    for (const LengthCell& cell : lowering.lengths) {
      void* place = variant.executable.plan().buffers[cell.buffer].storage->lend();
      variant.length_cells.emplace_back(&*std::ranges::find(lengths_, cell.name, &Length::name),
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

  void publish(const Output& output) const {
    Node& node = *output.node;
    if (output.stored == &node.value)
      node.result.store(Node::Result::stored, std::memory_order_relaxed);
    if (lengths_.empty() || !has_lengths(output.shape)) return;
    Strides& extents = node.tensor().lengths;
    extents.clear();
    for (const Axis& axis : output.shape.axes()) {
      extents.push_back(axis.has_length()
                            ? std::ranges::find(lengths_, axis.name, &Length::name)->value
                            : axis.extent);
    }
  }

  Code code_;
  Device device_;
  std::vector<Node*> inputs_;
  std::vector<TensorChoices> choices_;
  std::vector<Length> lengths_;
  Bindings bindings_;
  Workspace workspace_;
  Variants variants_, traced_variants_;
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

Routine compile(const Code& code, Device device) {
  Routine routine;
  routine.compiled_ = detail::make_ref<detail::CompiledCode>(code, device);
  return routine;
}

void run(const Code& code, Device device) { compile(code, device)(); }

}  // namespace weft
