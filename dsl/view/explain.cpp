#include <weft/internal/graph/node.hpp>
#include <weft/internal/plan/executable.hpp>

#include <fmt/ranges.h>

#include <algorithm>

namespace weft::detail {
namespace {

std::string list_origins(std::vector<Origin> origins) {
  std::erase_if(origins, [](const Origin& origin) { return origin.node == nullptr; });
  // Forward ops in the order of their ids, then backward ones in reverse, then assignments.
  const auto rank = [](const Origin& origin) {
    return std::tuple(origin.node->op_name == "assign", origin.backward, origin.backward ? -origin.node->id : origin.node->id, origin.node);
  };
  std::ranges::sort(origins, {}, rank);
  origins.erase(std::ranges::unique(origins, {}, rank).begin(), origins.end());
  std::vector<std::string> names;
  names.reserve(origins.size());
  for (const Origin& origin : origins) names.push_back(fmt::format("{}{}", origin.backward ? "∇" : "", origin.node->name()));
  return fmt::format("{}", fmt::join(names, ", "));
}

double count_ops(const Formula& formula) {
  return static_cast<double>(std::ranges::count(formula.steps, Step::apply, &Step::kind));
}

std::string explain_kernel(const Plan& plan, Kernel kernel, const Executor& executor) {
  double stored_points = point_count(kernel.space), operations = 0, bytes = 0;
  if (kernel.head) {
    operations = stored_points * (count_ops(kernel.head->formula) + (kernel.head->fold != nullptr ? 1 : 0));
    stored_points = static_cast<double>(footprint(kernel.space, kernel.head->target));
  }
  operations += stored_points * count_ops(kernel.formula);
  std::vector<int> counted;
  for (const Access* access : kernel.accesses()) {
    if (access->buffer == no_buffer || std::ranges::count(counted, access->buffer) > 0) continue;
    counted.push_back(access->buffer);
    bytes += static_cast<double>(bytes_for(plan.buffers[access->buffer].type, footprint(kernel.space, *access)));
  }
  std::vector<std::string> loops;
  for (std::size_t axis = 0; axis < kernel.space.size(); ++axis) {
    const bool reduced = kernel.head && kernel.head->target.strides[axis] == 0;
    if (kernel.space[axis].extent != 1) loops.push_back(fmt::format("{}{}", reduced ? "Σ" : "", kernel.space[axis].extent));
  }
  return fmt::format("{}\n    loops [{}], {:.3g} operations, {:.3g} bytes\n    {}\n", list_origins(kernel.origins),
                     fmt::join(loops, ", "), operations, bytes, executor.describe());
}

}  // namespace

std::string explain(const Executable& executable) {
  const Plan& plan = executable.plan();
  std::string text = fmt::format("{} kernel{}, {} bytes of temporaries\n", plan.kernels.size(),
                                 plan.kernels.size() == 1 ? "" : "s", plan.arena_bytes);
  for (std::size_t at = 0; at < plan.kernels.size(); ++at) {
    text += fmt::format("{:>2}. {}", at + 1, explain_kernel(plan, plan.kernels[at], executable.executor(at)));
  }
  return text;
}

}  // namespace weft::detail
