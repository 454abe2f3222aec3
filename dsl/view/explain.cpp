#include <weft/internal/graph/node.hpp>
#include <weft/internal/plan/executable.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace weft::detail {
namespace {

std::string list_origins(std::vector<Origin> origins) {
  std::erase_if(origins, [](const Origin& origin) { return origin.node == nullptr; });
  // Forward ops in the order of their ids, then backward ones in reverse, then assignments.
  const auto rank = [](const Origin& origin) {
    return std::tuple(origin.node->op_name == "assign", origin.backward,
                      origin.backward ? -origin.node->id : origin.node->id, origin.node);
  };
  std::ranges::sort(origins, {}, rank);
  origins.erase(std::ranges::unique(origins, {}, rank).begin(), origins.end());
  std::vector<std::string> names;
  names.reserve(origins.size());
  for (const Origin& origin : origins)
    names.push_back(fmt::format("{}{}", origin.backward ? "∇" : "", origin.node->name()));
  return fmt::format("{}", fmt::join(names, ", "));
}

double count_ops(const Formula& formula) {
  return static_cast<double>(std::ranges::count(formula.steps, Step::apply, &Step::kind));
}

double count_operations(const Kernel& kernel) {
  const double stored = point_count(kernel.store_space()) * count_ops(kernel.formula);
  if (!kernel.head) return stored;
  return stored + point_count(kernel.space) *
                      (count_ops(kernel.head->formula) + (kernel.head->fold != nullptr ? 1 : 0));
}

std::string list_loops(const Kernel& kernel) {
  std::vector<std::string> loops;
  for (std::size_t axis = 0; axis < kernel.space.size(); ++axis) {
    const bool reduced = kernel.head && kernel.head->target.strides[axis] == 0;
    if (kernel.space[axis].extent != 1)
      loops.push_back(fmt::format("{}{}", reduced ? "Σ" : "", kernel.space[axis].extent));
  }
  return fmt::format("[{}]", fmt::join(loops, ", "));
}

std::string explain_sweep(const Plan& plan, const Sweep& sweep, const Executor& executor) {
  double operations = 0, bytes = 0;
  std::vector<Origin> origins;
  std::vector<std::string> loops;
  std::set<int> counted;
  for (std::size_t at = sweep.first; at < sweep.end; ++at) {
    Kernel kernel = plan.kernels[at];
    operations += count_operations(kernel);
    origins.insert(origins.end(), kernel.origins.begin(), kernel.origins.end());
    loops.push_back(list_loops(kernel));
    for (const Access* access : kernel.accesses()) {
      if (access->buffer == no_buffer || plan.buffers[access->buffer].is_per_block ||
          !counted.insert(access->buffer).second)
        continue;
      bytes += static_cast<double>(
          bytes_for(plan.buffers[access->buffer].type, footprint(kernel.space, *access)));
    }
  }
  const double blocks = sweep.chain != nullptr ? static_cast<double>(sweep.chain->blocks) : 1;
  return fmt::format("{}\n    loops {}, {:.3g} operations, {:.3g} bytes\n    {}\n",
                     list_origins(origins), fmt::join(loops, " "), blocks * operations,
                     blocks * bytes, executor.describe());
}

}  // namespace

std::string explain(const Executable& executable) {
  const std::vector<Sweep>& sweeps = executable.sweeps();
  std::string text = fmt::format("{} kernel{}, {} bytes of temporaries\n", sweeps.size(),
                                 sweeps.size() == 1 ? "" : "s", executable.plan().arena_bytes);
  for (std::size_t at = 0; at < sweeps.size(); ++at) {
    text += fmt::format("{:>2}. {}", at + 1,
                        explain_sweep(executable.plan(), sweeps[at], executable.executor(at)));
  }
  return text;
}

}  // namespace weft::detail
