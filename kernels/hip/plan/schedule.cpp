#include "kernels/hip/plan/methods.hpp"

#include <algorithm>

namespace weft::detail::hip {
namespace {

/// Leaves few enough for an AxisSet, in the order that they had.
void drop_unit_axes(Kernel& kernel) {
  rearrange_axes(kernel.space, kernel.accesses(),
                 stride_order({.strides = Strides(kernel.space.size(), 0)}));
}

/// Kept axes go as the target is laid out, and reduced ones as the largest operand is.
void tidy(Task& task) {
  Kernel& kernel = task.kernel;
  drop_unit_axes(kernel);
  if (method_of(task) == Method::ordered) return;
  const Access& target = *targets_of(kernel).front();
  std::vector<int> order = stride_order(target);
  const Access* largest =
      kernel.head ? largest_load(kernel.space, kernel.head->formula, kernel.head->operand())
                  : nullptr;
  if (largest != nullptr) {
    const auto is_reduced = [&](int axis) { return target.strides[axis] == 0; };
    std::erase_if(order, is_reduced);
    std::ranges::copy_if(stride_order(*largest), std::back_inserter(order), is_reduced);
  }
  rearrange_axes(kernel.space, kernel.accesses(), order);
}

/// A check is a maximum, in which negative indices count as the largest.
Kernel kernel_of_check(Statement check, int verdicts, int number) {
  const Strides still(check.space.size(), 0);
  check.value = check.formula.cast(check.value, Type::u64);
  check.target = {verdicts, 2 * number, still};
  const std::int64_t limit = check.as<kind::Check>()->limit;
  check.kind = kind::Reduce{op_of<ops::Max>(), true};
  Kernel kernel = kernel_headed_by(std::move(check));
  Formula& formula = kernel.formula;
  const int fails = formula.apply<ops::GreaterEqual>(
      {formula.load(kernel.head->target, Type::u64), formula.number(limit, Type::u64)});
  kernel.stores.push_back({{verdicts, 2 * number + 1, still}, fails});
  return kernel;
}

std::vector<Kernel> kernels_for(Kernel kernel, const std::vector<Buffer>& buffers) {
  if (!kernel.head) return with_few_stores(std::move(kernel), buffers);
  drop_unit_axes(kernel);
  Write& head = *kernel.head;
  if (head.is<kind::Windows>()) return without_collisions(kernel).value_or(std::vector{kernel});
  if (head.is<kind::Map>() && head.bounds.empty()) {
    kernel.formula = std::move(head.formula);
    kernel.stores = {{head.target, head.value}};
    kernel.head.reset();
  }
  return {std::move(kernel)};
}

std::vector<Task> tasks_of(const Plan& plan, int verdicts) {
  std::vector<Task> tasks;
  int checked = 0;
  for (std::size_t at = 0; at <= plan.kernels.size(); ++at) {
    for (; checked < std::ssize(plan.checks) && plan.checks[checked].position == at; ++checked) {
      tasks.push_back({kernel_of_check(plan.checks[checked].statement, verdicts, checked), at,
                       checked - 1, checked});
    }
    if (at == plan.kernels.size()) break;
    for (Kernel& kernel : kernels_for(plan.kernels[at], plan.buffers))
      tasks.push_back({std::move(kernel), at, checked - 1});
  }
  std::ranges::for_each(tasks, tidy);
  return tasks;
}

std::vector<Lifetime> lifetimes_in(const std::vector<Task>& tasks, std::size_t buffers) {
  std::vector<Lifetime> lifetimes(buffers, {tasks.size(), 0});
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    for (const Access* access : tasks[at].kernel.accesses()) {
      if (access->buffer != no_buffer)
        lifetimes[access->buffer] = {std::min(lifetimes[access->buffer].first, at), at};
    }
  }
  return lifetimes;
}

}  // namespace

Schedule schedule_of(Plan& plan) {
  Schedule schedule;
  if (!plan.checks.empty()) {
    const Stored cells = Stored::zeros(Type::u64, Shape{2 * std::ssize(plan.checks)});
    schedule.verdicts = plan.add_own_buffer(cells.storage, cells.shape.size());
  }
  std::vector<Task> tasks = tasks_of(plan, schedule.verdicts);
  const std::vector<Lifetime> lifetimes = lifetimes_in(tasks, plan.buffers.size());
  for (std::size_t at = 0; plan.is_fused && at < tasks.size(); ++at) {
    const std::optional<Write>& head = tasks[at].kernel.head;
    if (!head || !head->clears() || !head->reduces()) continue;
    for (const Store& part : head->parts()) {
      const int buffer = part.target.buffer;
      if (!plan.buffers[buffer].is_argument && lifetimes[buffer] == Lifetime(at, at))
        tasks[at].unstored.push_back(buffer);
    }
  }

  for (std::size_t at = 0; at < tasks.size();) {
    std::optional<Bundle> rows;
    if (plan.is_fused) rows = find_row_blocks(tasks, at, plan.buffers, lifetimes);
    if (rows) {
      at += rows->tasks.size();
      schedule.bundles.push_back(std::move(*rows));
      continue;
    }
    for (Task& task : split_if_long(std::move(tasks[at++]), plan.buffers))
      schedule.bundles.push_back({{std::move(task)}});
  }
  return schedule;
}

std::vector<const Access*> targets_of(const Kernel& kernel) {
  std::vector<const Access*> targets;
  if (kernel.head) {
    for (const Store& part : kernel.head->parts())
      targets.push_back(kernel.head->target_in(part.target.buffer));
  }
  for (const Store& store : kernel.stores) targets.push_back(&store.target);
  return targets;
}

}  // namespace weft::detail::hip
