// Puts in words the reason that the planner has recorded for each value that it stores.
#include "dsl/graph/node.hpp"
#include "dsl/view/sweeps.hpp"

#include <fmt/ranges.h>

#include <set>

namespace weft::detail {
namespace {

/// Sweeps, counted from 1.
struct BufferUse {
  std::set<std::size_t> writers, readers;
  bool is_private = false;
};

std::vector<BufferUse> survey_uses(const Plan& plan, std::span<const Sweep> sweeps) {
  std::vector<BufferUse> uses(plan.buffers.size());
  for (std::size_t sweep = 1; sweep <= sweeps.size(); ++sweep) {
    for (std::size_t at = sweeps[sweep - 1].first; at < sweeps[sweep - 1].end; ++at) {
      const Kernel& kernel = plan.kernels[at];
      if (kernel.is_head_private) uses[kernel.head->target.buffer].is_private = true;
      for (const Access* access : kernel.accesses()) {
        if (access->buffer == no_buffer) continue;
        BufferUse& use = uses[access->buffer];
        if (kernel.write_to(access->buffer) != nullptr) use.writers.insert(sweep);
        if (!use.writers.contains(sweep)) use.readers.insert(sweep);
      }
    }
  }
  return uses;
}

/// Each of a value's writers repeats it, so it is kept short.
std::string readers_text(const std::set<std::size_t>& readers) {
  constexpr std::size_t most_listed = 16;
  if (readers.empty()) return {};
  if (readers.size() > most_listed)
    return fmt::format(" for {} kernels, {} to {}", readers.size(), *readers.begin(),
                       *readers.rbegin());
  return fmt::format(" for kernel{} {}", readers.size() > 1 ? "s" : "", fmt::join(readers, ", "));
}

std::string_view reason_for_tensor(const Node& node, const Notes& notes) {
  if (node.is_leaf()) return "it is assigned to";
  if (notes.roots.contains(&node)) return "it is an argument of forward or backprop";
  return node.placement == Placement::materialised ? "it was materialised"
                                                   : "its gradient is wanted";
}

std::string_view in_words(Reason reason) {
  switch (reason) {
    case Reason::unfused: return "this device fuses nothing";
    case Reason::written_in_parts: return "it is written in parts";
    case Reason::reduced: return "it comes from a reduction, which must end first";
    case Reason::quantised: return "only a store quantises it";
    case Reason::gathered: return "it is read at indices that are data";
    case Reason::called: return "a loop or a function of the library works on it";
    case Reason::long_formula: return "its reader's formula would be too long";
    case Reason::other_order: return "it is read in another order";
    case Reason::operands_change: return "what it is made of changes before it is read";
    case Reason::product_operand: return "a contraction reads each element many times";
    case Reason::epilogue: return "it is computed in passing, after a reduction";
    case Reason::read_repeatedly: return "each element is read many times";
    case Reason::needed_backward: return "the backward pass needs it";
    case Reason::several_readers: break;
  }
  return "computing it for each reader would cost more";
}

}  // namespace

std::vector<std::vector<std::string>> reasons_to_store(const PlannedCall& call,
                                                       BufferNames& names) {
  const Plan& plan = call.executable.plan();
  const std::vector<BufferUse> uses = survey_uses(plan, call.executable.sweeps());
  std::vector<std::vector<std::string>> sentences(call.executable.sweeps().size());
  for (int buffer = 0; buffer < std::ssize(uses); ++buffer) {
    const BufferUse& use = uses[buffer];
    const bool has_memory = plan.buffers[buffer].is_argument || plan.places[buffer] >= 0;
    if (use.writers.empty() || !has_memory || plan.buffers[buffer].is_per_block) continue;
    const Node* const node =
        buffer < std::ssize(call.notes.buffers) ? call.notes.buffers[buffer].origin.node : nullptr;
    std::string sentence = "stores " + names(buffer);
    if (names.gradient_owner(buffer) != nullptr) {
      sentence += ": grad() may read it";
    } else if (plan.own_arguments[buffer].storage != nullptr) {
      sentence += ": the host reads the verdicts of checks";
    } else if (plan.buffers[buffer].is_argument && node != nullptr) {
      sentence += fmt::format(": {}", reason_for_tensor(*node, call.notes));
    } else if (use.is_private) {
      sentence = fmt::format("has room for {}, which only this kernel reads", names(buffer));
    } else {
      sentence +=
          fmt::format("{}: {}", readers_text(use.readers), in_words(plan.buffers[buffer].reason));
    }
    for (const std::size_t sweep : use.writers) sentences[sweep - 1].push_back(sentence);
  }
  return sentences;
}

}  // namespace weft::detail
