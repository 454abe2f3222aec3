// Groups statements into kernels. A pointwise one joins the last kernel that it depends on, if it
// depends on it point by point: as an epilogue, or as one more store.
#include <weft/internal/plan/plan.hpp>

#include <algorithm>

namespace weft::detail {
namespace {

constexpr int max_steps = 320;
constexpr std::size_t max_stores = 48;

bool finishes_elements(const Kernel& kernel) {
  if (!kernel.head) return true;
  const Write& head = *kernel.head;
  return head.fold != nullptr && head.fold->reassociates && head.index == no_step &&
         (head.clears || (head.bounds.empty() && !may_collide(kernel.space, head.target)));
}

class Merger {
 public:
  explicit Merger(Plan& plan) : plan_(plan), groups_(plan.buffers.size()) {
    // Scalars that wait for nothing, such as an optimiser's corrections, are computed first, so
    // that what needs them can still join earlier kernels.
    plan_.kernels.emplace_back();
  }

  void add(Statement statement) {
    int latest = 0;
    for_each_load(statement.formula,
                  [&](int buffer) { latest = std::max(latest, group(buffer).written); });
    if (statement.role == Statement::Role::check) return add_check(std::move(statement));
    const Accessed& target = group(statement.target.buffer);
    latest = std::max({latest, target.written, target.read, first_after_checks_});
    const bool pointwise = statement.is_pointwise();
    if (pointwise) statement.tidy_axes();
    if (pointwise && latest < std::ssize(plan_.kernels) && try_to_join(statement, latest)) return;

    const auto at = static_cast<int>(plan_.kernels.size());
    note(statement, at);
    if (!pointwise) return plan_.kernels.push_back(kernel_headed_by(std::move(statement)));
    plan_.kernels.push_back(pointwise_kernel(statement.space, std::move(statement.formula),
                                             {{statement.target, statement.value}}));
    plan_.kernels.back().origins.assign(statement.origins.begin(), statement.origins.end());
  }

 private:
  struct Accessed {
    int written = -1, read = -1;
  };

  Accessed& group(int buffer) { return groups_[plan_.buffers[buffer].group]; }
  bool overlap(const Access& a, const Access& b) const {
    return plan_.buffers[a.buffer].group == plan_.buffers[b.buffer].group;
  }

  void note(const Statement& statement, int kernel) {
    for_each_load(statement.formula,
                  [&](int buffer) { group(buffer).read = std::max(group(buffer).read, kernel); });
    if (statement.target.buffer != no_buffer) group(statement.target.buffer).written = kernel;
  }

  void add_check(Statement check) {
    int position = 0;
    for_each_load(check.formula,
                  [&](int buffer) { position = std::max(position, group(buffer).written + 1); });
    note(check, position);
    first_after_checks_ = std::max(first_after_checks_, position);
    plan_.checks.push_back({static_cast<std::size_t>(position), std::move(check)});
  }

  /// What the kernel has last written to a buffer's group, if anything.
  const Access* written_by(const Kernel& kernel, const Access& access) const {
    const auto store = std::ranges::find_if(
        kernel.stores, [&](const Store& each) { return overlap(each.target, access); });
    if (store != kernel.stores.end()) return &store->target;
    return kernel.head && overlap(kernel.head->target, access) ? &kernel.head->target : nullptr;
  }

  std::optional<AxisMap> find_map(const Statement& statement, const Kernel& kernel,
                                  const Space& space) const {
    if (point_count(statement.space) != point_count(space)) return std::nullopt;
    if (point_count(space) == 1) return AxisMap::trivial(statement.space, space);
    for (const Step& step : statement.formula.steps) {
      const Access* written = step.is_plain_load() ? written_by(kernel, step.access) : nullptr;
      if (written == nullptr) continue;
      if (stands_still(statement.space, step.access) || may_collide(statement.space, step.access))
        break;
      return AxisMap::between(statement.space, step.access, space, *written);
    }
    return std::nullopt;
  }

  bool keeps_order(const Statement& statement, const Kernel& kernel, const Space& space,
                   const AxisMap& map) const {
    for (const Step& step : statement.formula.steps) {
      const Access* written = step.kind == Step::load ? written_by(kernel, step.access) : nullptr;
      if (written != nullptr &&
          (is_quantised(step.stored) || !same_elements(space, *written, map(step.access))))
        return false;
    }
    const Access target = map(statement.target);
    const Access* written = written_by(kernel, target);
    const auto reads_target = [&](const Step& step) {
      return step.kind == Step::load && overlap(step.access, target);
    };
    const auto reads_elsewhere = [&](const Step& step) {
      return reads_target(step) && !same_elements(space, step.access, target);
    };
    return (written == nullptr || same_elements(space, *written, target)) &&
           std::ranges::none_of(kernel.formula.steps, reads_elsewhere) &&
           !(kernel.head && std::ranges::any_of(kernel.head->formula.steps, reads_target));
  }

  bool try_to_join(const Statement& statement, int at) {
    Kernel& kernel = plan_.kernels[at];
    if (!finishes_elements(kernel) || has_lengths(kernel.space) || has_lengths(statement.space))
      return false;
    if (kernel.formula.size() + statement.formula.size() > max_steps ||
        kernel.stores.size() >= max_stores)
      return false;
    // Two 4-bit elements share a byte, which threads can't share.
    if (kernel.head && facts(plan_.buffers[statement.target.buffer].type).bits < 8) return false;
    const Space space = kernel.store_space();
    const std::optional<AxisMap> map = find_map(statement, kernel, space);
    if (!map || !keeps_order(statement, kernel, space, *map)) return false;

    const auto store_to = [&](int buffer) {
      return std::ranges::find(kernel.stores, buffer,
                               [](const Store& store) { return store.target.buffer; });
    };
    FormulaCopy copy(statement.formula, kernel.formula, [&](const Step& step) {
      const auto store = store_to(step.access.buffer);
      if (store != kernel.stores.end()) return kernel.formula.cast(store->value, step.stored);
      return copy_access(kernel.formula, step, (*map)(step.access));
    });
    Store store{(*map)(statement.target), copy(statement.value)};
    const auto earlier = store_to(store.target.buffer);
    (earlier != kernel.stores.end() ? *earlier : kernel.stores.emplace_back()) = std::move(store);
    kernel.origins.insert(kernel.origins.end(), statement.origins.begin(), statement.origins.end());
    note(statement, at);
    return true;
  }

  Plan& plan_;
  std::vector<Accessed> groups_;
  int first_after_checks_ = 0;
};

/// Lets a reduction whose result only its epilogue reads write where the epilogue will store.
void reduce_in_place(Kernel& kernel, const std::vector<Buffer>& buffers) {
  Write& head = *kernel.head;
  const auto is_free = [&](const Store& store) {
    const Buffer& buffer = buffers[store.target.buffer];
    const auto reads = [&](const Step& step) {
      return step.kind == Step::load && buffers[step.access.buffer].group == buffer.group;
    };
    return buffer.type == buffers[head.target.buffer].type &&
           std::ranges::none_of(kernel.formula.steps, reads);
  };
  const auto store = std::ranges::find_if(kernel.stores, is_free);
  if (store == kernel.stores.end()) return;
  for (Step& step : kernel.formula.steps) {
    if (step.kind == Step::load && step.access.buffer == head.target.buffer)
      step.access = store->target;
  }
  head.target = store->target;
  const Step& value = kernel.formula[store->value];
  if (value.kind == Step::load && value.access == head.target) kernel.stores.erase(store);
}

}  // namespace

void merge_into_kernels(std::vector<Statement> statements, Plan& plan) {
  Merger merger(plan);
  for (Statement& statement : statements) merger.add(std::move(statement));
  std::ranges::stable_sort(plan.checks, {}, &Check::position);
}

void remove_dead_stores(Plan& plan) {
  std::vector<bool> needed(plan.buffers.size());
  for (std::size_t buffer = 0; buffer < needed.size(); ++buffer)
    needed[buffer] = bool(plan.buffers[buffer].storage);
  const auto need = [&](int buffer) { needed[buffer] = true; };
  for (const Check& check : plan.checks) for_each_load(check.statement.formula, need);
  for (std::size_t at = plan.kernels.size(); at-- > 0;) {
    Kernel& kernel = plan.kernels[at];
    std::erase_if(kernel.stores, [&](const Store& store) { return !needed[store.target.buffer]; });
    if (kernel.head && kernel.head->clears && !needed[kernel.head->target.buffer])
      reduce_in_place(kernel, plan.buffers);
    kernel.prune();
    for_each_load(kernel.formula, need);
    if (!kernel.head) continue;
    for_each_load(kernel.head->formula, need);
    need(kernel.head->target.buffer);
  }

  std::vector<Kernel> kept;
  auto check = plan.checks.begin();
  for (std::size_t at = 0; at <= plan.kernels.size(); ++at) {
    for (; check != plan.checks.end() && check->position == at; ++check)
      check->position = kept.size();
    if (at < plan.kernels.size() && (plan.kernels[at].head || !plan.kernels[at].stores.empty()))
      kept.push_back(std::move(plan.kernels[at]));
  }
  plan.kernels = std::move(kept);
}

}  // namespace weft::detail
