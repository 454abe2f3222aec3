#include "dsl/core/numbers.hpp"
#include "dsl/core/terminal.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/view/sweeps.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace weft::detail {
namespace {

std::string list_origins(std::vector<Origin> origins) {
  std::erase_if(origins, [](const Origin& origin) { return origin.node == nullptr; });
  // Forward ops in the order of their ids, then backward ones in reverse, then assignments.
  const auto rank = [](const Origin& origin) {
    return std::tuple(origin.node->effect == Node::Effect::assign, origin.backward,
                      origin.backward ? -origin.node->id : origin.node->id, origin.node);
  };
  std::ranges::sort(origins, {}, rank);
  origins.erase(std::ranges::unique(origins, {}, rank).begin(), origins.end());
  std::vector<std::string> names;
  names.reserve(origins.size());
  for (const Origin& origin : origins)
    names.push_back(fmt::format("{}{}", origin.backward ? "∇" : "", origin.node->name()));
  return printable(fmt::to_string(fmt::join(names, ", ")));
}

double count_ops(const Formula& formula) {
  return static_cast<double>(std::ranges::count(formula.steps, Step::apply, &Step::kind));
}

double count_operations(const Kernel& kernel) {
  const double stored = point_count(kernel.store_space()) * count_ops(kernel.formula);
  if (!kernel.head) return stored;
  return stored + point_count(kernel.space) *
                      (count_ops(kernel.head->formula) +
                       (kernel.head->reduces() || kernel.head->fold() != nullptr ? 1 : 0));
}

std::string list_loops(const Kernel& kernel) {
  std::vector<std::string> loops;
  for (std::size_t axis = 0; axis < kernel.space.size(); ++axis) {
    const bool reduced = kernel.call() == nullptr && kernel.folds_along(axis);
    if (kernel.space[axis].extent != 1)
      loops.push_back(fmt::format("{}{}", reduced ? "Σ" : "", kernel.space[axis].extent));
  }
  return fmt::format("[{}]", fmt::join(loops, ", "));
}

/// `(a * (b * c))`, without the outermost brackets.
std::string order_text(const OrderNote& order, BufferNames& names) {
  std::vector<std::string> factors;
  for (const int buffer : order.factors)
    factors.push_back(buffer == no_buffer ? "number" : names(buffer));
  for (const auto& [first, second] : order.pairs) {
    factors[first] = fmt::format("({} * {})", factors[first], factors[second]);
    factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(second));
  }
  return fmt::to_string(fmt::join(factors, " * "));
}

/// The orders of products, found from the kernels that work on them.
class OrderIndex {
 public:
  explicit OrderIndex(std::span<const OrderNote> orders) {
    for (const OrderNote& order : orders) by_node_.emplace(order.origin.node, &order);
  }

  /// In the order of the notes.
  std::set<const OrderNote*> in_sweep(const Plan& plan, const Sweep& sweep) const {
    std::set<const OrderNote*> orders;
    for (std::size_t at = sweep.first; at < sweep.end; ++at) {
      for (const Origin& origin : plan.kernels[at].origins) {
        for (auto [entry, end] = by_node_.equal_range(origin.node); entry != end; ++entry) {
          if (entry->second->origin.backward == origin.backward) orders.insert(entry->second);
        }
      }
    }
    return orders;
  }

 private:
  std::multimap<const Node*, const OrderNote*> by_node_;
};

Space at_lengths(Space space, const Lengths& lengths) {
  for (SpaceAxis& axis : space) {
    if (lengths.contains(axis.length)) axis.extent = lengths.at(axis.length);
  }
  return space;
}

/// What one of its points takes.
SweepSummary summarise_call(const Plan& plan, const Kernel& kernel) {
  SweepSummary each;
  if (const LibraryCall* library = kernel.call()->library.get()) {
    each.flops = library->operations();
    for (auto block = library->blocks.begin(); const Access* access : call_accesses(*kernel.head)) {
      each.bytes += static_cast<double>(
          bytes_for(plan.buffers[access->buffer].type, block->rows * block->columns));
      ++block;
    }
    return each;
  }
  const Plan& body = *kernel.call()->loop->plan;
  for (const Sweep& sweep : body.sweeps()) {
    const SweepSummary summary = summarise(body, sweep);
    each.flops += summary.flops;
    each.bytes += summary.bytes;
  }
  return each;
}

/// Its number, ops and costs, how it runs, and the same for each sweep of a loop's body.
std::string sweep_text(const Executable& executable, std::size_t sweep) {
  const auto count = [](double value) { return format_count(convert<std::int64_t>(value)); };
  const SweepSummary summary = summarise(executable.plan(), executable.sweeps()[sweep]);
  std::string text = fmt::format("{:>2}. {}\n    loops {}, {} FLOPs, {} bytes\n    {}\n", sweep + 1,
                                 summary.ops, summary.loops, count(summary.flops),
                                 count(summary.bytes), executable.describe(sweep));
  const Executable* const body = executable.body_of(sweep);
  for (std::size_t at = 0; body != nullptr && at < body->sweeps().size(); ++at)
    text += indented(sweep_text(*body, at), "    ");
  return text;
}

}  // namespace

Origin main_origin(const Plan& plan, const Sweep& sweep) {
  const std::span<const Kernel> kernels =
      std::span(plan.kernels).subspan(sweep.first, sweep.end - sweep.first);
  const auto& origins = std::ranges::max_element(kernels, {}, count_operations)->origins;
  // A product outweighs what is fused with it, which may belong to the next layer.
  const auto weight = [](const Origin& origin) {
    const Node* const node = origin.node;
    if (node == nullptr || !node->rule) return 0;
    const bool is_pointwise = node->op != nullptr || node->rule->is_view() || is_step(*node);
    return is_pointwise ? 1 : node->inputs.size() == 1 ? 2 : 3;
  };
  return origins.empty() ? Origin() : *std::ranges::max_element(origins, {}, weight);
}

SweepSummary summarise(const Plan& plan, const Sweep& sweep, const Lengths& lengths) {
  if (const Kernel& kernel = plan.kernels[sweep.first]; kernel.call() != nullptr) {
    const SweepSummary each = summarise_call(plan, kernel);
    const double points = point_count(at_lengths(kernel.space, lengths));
    return {list_origins(kernel.origins), list_loops(kernel), points * each.flops,
            points * each.bytes};
  }
  double operations = 0, bytes = 0;
  std::vector<Origin> origins;
  std::vector<std::string> loops;
  std::set<int> counted;
  for (std::size_t at = sweep.first; at < sweep.end; ++at) {
    Kernel kernel = plan.kernels[at];
    kernel.space = at_lengths(kernel.space, lengths);
    operations += count_operations(kernel);
    origins.insert(origins.end(), kernel.origins.begin(), kernel.origins.end());
    loops.push_back(list_loops(kernel));
    for (const Access* access : kernel.accesses()) {
      if (access->buffer == no_buffer || plan.buffers[access->buffer].is_per_block ||
          !counted.insert(access->buffer).second)
        continue;
      // Windows that overlap reach each element more than once.
      const Buffer& buffer = plan.buffers[access->buffer];
      const std::int64_t elements = std::min(footprint(kernel.space, *access), buffer.size);
      bytes += static_cast<double>(bytes_for(buffer.type, elements));
    }
  }
  return {list_origins(origins), fmt::to_string(fmt::join(loops, " ")), operations, bytes};
}

}  // namespace weft::detail

std::string weft::explain(const Routine& routine) {
  using namespace detail;
  const PlannedCall call = planned_call(routine);
  const Plan& plan = call.executable.plan();
  const std::vector<Sweep>& sweeps = call.executable.sweeps();
  BufferNames names(call.notes, plan.buffers);
  const std::vector<std::vector<std::string>> reasons = reasons_to_store(call, names);
  const OrderIndex orders(call.notes.orders);
  std::string text = fmt::format("{} kernel{}, {} bytes of temporaries\n", sweeps.size(),
                                 sweeps.size() == 1 ? "" : "s", plan.arena_bytes);
  for (std::size_t at = 0; at < sweeps.size(); ++at) {
    text += sweep_text(call.executable, at);
    for (const OrderNote* order : orders.in_sweep(plan, sweeps[at]))
      text += fmt::format("    contraction order: {}\n", order_text(*order, names));
    for (const std::string& reason : reasons[at]) text += fmt::format("    {}\n", reason);
    if (const std::string source = call.executable.source(at); !source.empty())
      text += "    source:\n" + indented(source, "      ");
  }
  return text;
}
