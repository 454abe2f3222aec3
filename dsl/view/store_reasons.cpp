// Why each value is stored, as far as the finished plan shows it.
#include "dsl/graph/node.hpp"
#include "dsl/view/sweeps.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace weft::detail {
namespace {

struct BufferUse {
  /// Sweeps, counted from 1.
  std::set<std::size_t> writers, readers;
  bool is_reduced = false, feeds_contraction = false, is_gathered = false, is_broadcast = false;
  bool is_read_backward = false, is_checked = false, is_epilogue = false;
};

std::vector<BufferUse> survey_uses(const Plan& plan, std::span<const Sweep> sweeps) {
  std::vector<BufferUse> uses(plan.buffers.size());
  const auto note_reads = [&](const Kernel& kernel, std::size_t sweep, bool in_head) {
    const Space space = in_head ? kernel.space : kernel.store_space();
    for (const Step& step : (in_head ? kernel.head->formula : kernel.formula).steps) {
      if (step.kind != Step::load || uses[step.access.buffer].writers.contains(sweep)) continue;
      BufferUse& use = uses[step.access.buffer];
      use.readers.insert(sweep);
      use.feeds_contraction |= in_head && is_contraction(space, *kernel.head);
      use.is_gathered |= !step.is_plain_load();
      use.is_broadcast |= stands_still(space, step.access);
      use.is_read_backward |= std::ranges::any_of(kernel.origins, &Origin::backward);
    }
  };
  for (std::size_t sweep = 1; sweep <= sweeps.size(); ++sweep) {
    for (std::size_t at = sweeps[sweep - 1].first; at < sweeps[sweep - 1].end; ++at) {
      const Kernel& kernel = plan.kernels[at];
      for (const Store& store : kernel.stores) {
        uses[store.target.buffer].writers.insert(sweep);
        uses[store.target.buffer].is_epilogue |= kernel.head.has_value();
      }
      if (kernel.head) {
        uses[kernel.head->target.buffer].writers.insert(sweep);
        uses[kernel.head->target.buffer].is_reduced |= kernel.head->fold != nullptr;
        note_reads(kernel, sweep, true);
      }
      note_reads(kernel, sweep, false);
    }
  }
  for (const Check& check : plan.checks)
    for_each_load(check.statement.formula, [&](int buffer) { uses[buffer].is_checked = true; });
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

std::string_view reason_for_temporary(const BufferUse& use, bool is_differentiated) {
  if (use.is_checked) return "its indices are checked first";
  if (use.writers.size() > 1) return "it is written in parts";
  if (use.readers.empty()) return "the kernel works in it";
  if (use.feeds_contraction) return "a contraction reads each element many times";
  if (use.is_gathered) return "it is read at indices that are data";
  if (is_differentiated && use.is_read_backward) return "the backward pass needs it";
  if (use.is_reduced) return "it comes from a reduction, which must end first";
  if (use.is_epilogue) return "it is computed in passing, after a reduction";
  if (use.readers.size() > 1) return "computing it for each would cost more";
  if (use.is_broadcast) return "each element is read many times";
  return "it is read in another order, or its formula is too long or can't wait";
}

}  // namespace

std::vector<std::vector<std::string>> reasons_to_store(const PlannedCall& call,
                                                       BufferNames& names) {
  const Plan& plan = call.executable.plan();
  const std::vector<BufferUse> uses = survey_uses(plan, call.executable.sweeps());
  const std::set<const Node*> differentiated(call.notes.differentiated.begin(),
                                             call.notes.differentiated.end());
  std::vector<std::vector<std::string>> sentences(call.executable.sweeps().size());
  for (int buffer = 0; buffer < std::ssize(uses); ++buffer) {
    const BufferUse& use = uses[buffer];
    if (use.writers.empty() || plan.buffers[buffer].is_per_block) continue;
    const Origin origin =
        buffer < std::ssize(call.notes.buffers) ? call.notes.buffers[buffer].origin : Origin();
    std::string sentence = "stores " + names(buffer);
    if (names.gradient_owner(buffer) != nullptr) {
      sentence += ": grad() may read it";
    } else if (plan.buffers[buffer].storage && origin.node != nullptr) {
      sentence += fmt::format(": {}", reason_for_tensor(*origin.node, call.notes));
    } else {
      sentence += readers_text(use.readers);
      sentence += fmt::format(
          ": {}", call.is_fused ? reason_for_temporary(
                                      use, !origin.backward && differentiated.contains(origin.node))
                                : "this device fuses nothing");
    }
    for (const std::size_t sweep : use.writers) sentences[sweep - 1].push_back(sentence);
  }
  return sentences;
}

}  // namespace weft::detail
