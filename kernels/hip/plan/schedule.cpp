#include "dsl/plan/blocks.hpp"
#include "kernels/hip/plan/blas.hpp"
#include "kernels/hip/plan/methods.hpp"
#include "kernels/hip/plan/sheets.hpp"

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

/// The same for the axes of a block, which keep their run-time lengths only if blocks differ.
Task task_of_block(BlockKernel block, const Region& region, bool keeps_rows) {
  const auto outer = static_cast<int>(BlockAxes(region).count), kept = outer + (keeps_rows ? 1 : 0);
  Task task{std::move(block.kernel)};
  Space& space = task.kernel.space;
  for (const BlockedAxis& cut : {region.rows, region.column_axis()}) {
    for (SpaceAxis& axis : space)
      axis.length = axis.length == cut.cell && cut.has_equal_blocks() ? no_buffer : axis.length;
  }
  const Space leading(space.begin(), space.begin() + kept);
  space.erase(space.begin(), space.begin() + kept);
  std::vector<Strides> steps;
  for (Access* access : task.kernel.accesses()) {
    Strides& strides = access->strides;
    steps.emplace_back(strides.begin(), strides.begin() + kept);
    strides.erase(strides.begin(), strides.begin() + kept);
  }
  if (!keeps_rows && task.kernel.head && !task.kernel.head->is<kind::Tuples>())
    task.kernel.head->classify(space);
  tidy(task);
  space.insert(space.begin(), leading.begin(), leading.end());
  for (auto step = steps.begin(); Access * access : task.kernel.accesses()) {
    access->strides.insert(access->strides.begin(), step->begin(), step->end());
    ++step;
  }
  task.outer = outer;
  task.stage = block.stage;
  return task;
}

Bundle bundle_of(Plan& plan, const Region& region) {
  const std::span<const Kernel> whole = plan.kernels_of(region);
  Bundle bundle{{}, region, {whole.begin(), whole.end()}};
  std::vector<Task> by_rows;
  for (const BlockKernel& block : cut_into_blocks(plan, region)) {
    for (std::vector<Task>* tasks : {&bundle.tasks, &by_rows}) {
      Task& task = tasks->emplace_back(task_of_block(block, region, tasks == &by_rows));
      task.position = region.first;
      task.has_fast_precision = plan.has_fast_precision;
    }
  }
  if (std::optional<HeldBlock> held = hold_in_registers(std::move(by_rows), region, plan.buffers))
    bundle.held = std::make_shared<HeldBlock>(std::move(*held));
  if (!region.columns || region.columns->visible.empty()) return bundle;
  const Stored table = Stored::zeros(Type::i64, Shape{2 * region.rows.blocks()});
  auto* entry = static_cast<std::int64_t*>(table.storage->on_host(Intent::write).base);
  for (const auto [begin, end] : region.columns->visible) {
    *entry++ = begin / region.columns->block;
    *entry++ = divide_up(end, region.columns->block);
  }
  bundle.visible = plan.add_own_buffer(table.storage, table.shape.size());
  return bundle;
}

/// A check is a maximum, in which negative indices count as the largest.
Kernel kernel_of_check(Statement check, const Schedule& schedule, int number) {
  const Strides still(check.space.size(), 0);
  check.value = check.formula.cast(check.value, Type::u64);
  check.target = {schedule.verdict, VerdictCell::index, still};
  const std::int64_t limit = check.as<kind::Check>()->limit;
  check.kind = kind::Reduce{op_of<ops::Max>(), true};
  Kernel kernel = kernel_headed_by(std::move(check));
  Formula& formula = kernel.formula;
  const int fails = formula.apply<ops::GreaterEqual>(
      {formula.load(kernel.head->target, Type::u64), formula.number(limit, Type::u64)});
  const int ticket = formula.load({schedule.tickets, number, still}, Type::u64);
  kernel.stores.push_back({{schedule.verdict, VerdictCell::ticket, still}, ticket});
  kernel.stores.push_back({{schedule.verdict, VerdictCell::has_failed, still}, fails});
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

std::vector<Bundle> bundles_of(Plan& plan, const Schedule& schedule) {
  std::vector<Bundle> bundles;
  const auto add = [&](Task task) {
    task.has_fast_precision = plan.has_fast_precision;
    tidy(task);
    bundles.push_back({{std::move(task)}});
  };
  int checked = 0;
  const auto add_checks_before = [&](std::size_t at) {
    for (; checked < std::ssize(plan.checks) && plan.checks[checked].position == at; ++checked)
      add({kernel_of_check(plan.checks[checked].statement, schedule, checked), at});
  };
  for (const Sweep& sweep : plan.sweeps()) {
    add_checks_before(sweep.first);
    if (sweep.region != nullptr) {
      bundles.push_back(bundle_of(plan, *sweep.region));
      continue;
    }
    if (plan.kernels[sweep.first].call() != nullptr) {
      bundles.push_back({{{plan.kernels[sweep.first], sweep.first}}});
      continue;
    }
    for (Kernel& kernel : kernels_for(plan.kernels[sweep.first], plan.buffers))
      add({std::move(kernel), sweep.first});
  }
  add_checks_before(plan.kernels.size());
  return bundles;
}

/// What a head folds and only its own epilogue reads stays in a register.
void mark_unstored(std::vector<Bundle>& bundles, const std::vector<Buffer>& buffers) {
  std::vector<std::pair<const Task*, const Task*>> users(buffers.size());
  for (const Bundle& bundle : bundles) {
    for (const Task& task : bundle.tasks) {
      for (const Access* access : task.kernel.accesses()) {
        if (access->buffer == no_buffer) continue;
        auto& [first, last] = users[access->buffer];
        first = first != nullptr ? first : &task;
        last = &task;
      }
    }
  }
  for (Bundle& bundle : bundles) {
    for (Task& task : bundle.tasks) {
      const std::optional<Write>& head = task.kernel.head;
      if (!head || !head->clears() || !head->reduces()) continue;
      for (const Store& part : head->parts()) {
        const int buffer = part.target.buffer;
        if (!buffers[buffer].is_argument && users[buffer].first == users[buffer].second)
          task.unstored.push_back(buffer);
      }
    }
  }
}

std::vector<Task> in_steps(Task task, Plan& plan, const Blas& blas) {
  if (method_of(task) == Method::ordered) return sort_if_large(std::move(task), plan.buffers);
  std::vector<Task> steps = through_blas(task, plan, blas);
  if (steps.empty()) return split_if_long(std::move(task), plan.buffers);
  std::ranges::for_each(steps, tidy);
  return steps;
}

}  // namespace

Schedule schedule_of(Plan& plan, const Blas& blas) {
  Schedule schedule;
  const auto add_cells = [&](std::int64_t count) {
    return plan.add_own_buffer(Stored::zeros(Type::u64, Shape{count}).storage, count);
  };
  schedule.verdict = add_cells(VerdictCell::count);
  if (!plan.checks.empty()) schedule.tickets = add_cells(std::ssize(plan.checks));
  std::vector<Bundle> bundles = bundles_of(plan, schedule);
  if (plan.is_fused) mark_unstored(bundles, plan.buffers);
  for (Bundle& bundle : bundles) {
    if (bundle.region || bundle.is_call()) {
      schedule.bundles.push_back(std::move(bundle));
      continue;
    }
    for (Task& task : in_steps(std::move(bundle.tasks[0]), plan, blas)) {
      if (task.call != nullptr && is_kept(plan.buffers[task.call->product.d.start.buffer]))
        schedule.needs_verdicts_first = true;
      schedule.bundles.push_back({{std::move(task)}});
    }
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
