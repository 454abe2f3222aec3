// Groups statements into kernels. A pointwise one joins the last kernel that it depends on, if it
// depends on it point by point: as an epilogue, or as one more store.
//
//   v0[i] =:+ a1[i,j];  a2[i] =: sqrt(v0[i])    ->    for i: { for j: v0 =+ a1;  a2 =: sqrt(v0) }
#include "dsl/plan/passes.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

bool finishes_elements(const Kernel& kernel) {
  if (!kernel.head) return true;
  // Bounds cut a kernel into boxes, by its extents.
  return kernel.head->reduces() &&
         (kernel.head->bounds.empty() || (kernel.head->clears() && !has_lengths(kernel.space)));
}

class Merger {
 public:
  explicit Merger(Plan& plan) : plan_(plan), groups_(plan.buffers.size()) {
    // For scalars that wait for nothing, so that what needs them can still join earlier kernels.
    plan_.kernels.emplace_back();
  }

  void add(Statement statement) {
    if (statement.is<kind::Check>()) return add_check(std::move(statement));
    const Accessed& target = group(statement.target.buffer);
    int latest = std::max({target.written, target.read, first_after_checks_});
    for_each_load(statement.formula,
                  [&](int buffer) { latest = std::max(latest, group(buffer).written); });
    const auto next = static_cast<int>(plan_.kernels.size());
    // In an earlier kernel, it would be stored until now after all.
    if (statement.phase == Statement::Phase::recomputed) latest = std::max(latest, next - 1);
    // A call may throw too.
    if (statement.is<kind::Call>()) first_after_checks_ = next;
    if (!statement.is_pointwise()) {
      note_reads(statement.formula, next);
      for (const Store& part : statement.parts()) note_write(part.target, next, no_store);
      return plan_.kernels.push_back(kernel_headed_by(std::move(statement)));
    }
    statement.tidy_axes();
    if (latest < next && try_to_join(statement, latest)) return;
    if (latest < next - 1 && try_to_join(statement, next - 1)) return;
    plan_.kernels.push_back(pointwise_kernel(statement.space, {}, {}));
    join(statement, next, [](const Access& access) { return access; });
  }

 private:
  static constexpr int no_store = -1;

  /// The last kernels to write and to read a group of buffers.
  struct Accessed {
    int written = -1, read = -1;
    /// Which of that kernel's stores writes it, if its head doesn't.
    int store = no_store;
    /// The access that all of that kernel's reads share, if its head has none.
    std::optional<Access> only_read;
  };

  Accessed& group(int buffer) { return groups_[plan_.buffers[buffer].group]; }

  void note_reads(const Formula& formula, int kernel) {
    for_each_load(formula, [&](int buffer) {
      if (group(buffer).read > kernel) return;
      group(buffer).read = kernel;
      group(buffer).only_read.reset();
    });
  }

  void note_pointwise_read(const Access& access, int kernel) {
    Accessed& accessed = group(access.buffer);
    if (accessed.read < kernel) accessed.only_read = access;
    if (accessed.read == kernel && accessed.only_read != access) accessed.only_read.reset();
    accessed.read = std::max(accessed.read, kernel);
  }

  void note_write(const Access& target, int kernel, int store) {
    group(target.buffer).written = kernel;
    group(target.buffer).store = store;
  }

  void add_check(Statement check) {
    int position = 0;
    for_each_load(check.formula,
                  [&](int buffer) { position = std::max(position, group(buffer).written + 1); });
    note_reads(check.formula, position);
    first_after_checks_ = std::max(first_after_checks_, position);
    plan_.checks.push_back({static_cast<std::size_t>(position), std::move(check)});
  }

  /// What a kernel has last written to a buffer's group, if anything.
  const Access* written_by(int at, int buffer) {
    const Accessed& accessed = group(buffer);
    if (accessed.written != at) return nullptr;
    const Kernel& kernel = plan_.kernels[at];
    if (accessed.store != no_store) return &kernel.stores[accessed.store].target;
    // If the head writes another buffer of the group, its access matches none to this one.
    const Access* const own = kernel.head->target_in(buffer);
    return own != nullptr ? own : &kernel.head->target;
  }

  std::optional<AxisMap> find_map(const Statement& statement, int at, const Space& space) {
    if (point_count(statement.space) != point_count(space)) return std::nullopt;
    if (point_count(space) == 1) return AxisMap::trivial(statement.space, space);
    for (const Step& step : statement.formula.steps) {
      const Access* written = step.is_plain_load() ? written_by(at, step.access.buffer) : nullptr;
      if (written == nullptr) continue;
      if (stands_still(statement.space, step.access) || may_collide(statement.space, step.access))
        return std::nullopt;
      return AxisMap::between(statement.space, step.access, space, *written);
    }
    // With nothing in common, two statements that write alike can still share a loop. What is
    // computed again joins the product whose result it is about to meet.
    if (plan_.kernels[at].head && statement.phase != Statement::Phase::recomputed)
      return std::nullopt;
    Access like = plan_.kernels[at].first_target();
    like.offset = statement.target.offset;
    return AxisMap::between(statement.space, statement.target, space, like);
  }

  bool keeps_order(const Statement& statement, int at, const Space& space, const AxisMap& map) {
    const auto reads_elsewhere = [&](const Step& step) {
      const Access* written =
          step.kind == Step::load ? written_by(at, step.access.buffer) : nullptr;
      return written != nullptr &&
             (is_quantised(step.stored) || !same_elements(space, *written, map(step.access)));
    };
    const Access target = map(statement.target);
    const Access* written = written_by(at, target.buffer);
    const Accessed& accessed = group(target.buffer);
    return std::ranges::none_of(statement.formula.steps, reads_elsewhere) &&
           (written == nullptr || same_elements(space, *written, target)) &&
           (accessed.read != at ||
            (accessed.only_read && same_elements(space, *accessed.only_read, target)));
  }

  bool try_to_join(const Statement& statement, int at) {
    const Kernel& kernel = plan_.kernels[at];
    if (!finishes_elements(kernel)) return false;
    // Two 4-bit elements share a byte, which threads can't share.
    if (kernel.head && is_nibble(plan_.buffers[statement.target.buffer].type)) return false;
    const Space space = kernel.store_space();
    const std::optional<AxisMap> map = find_map(statement, at, space);
    if (!map || !same_lengths(statement.space, statement.target, space, (*map)(statement.target)) ||
        !keeps_order(statement, at, space, *map))
      return false;
    join(statement, at, *map);
    return true;
  }

  template <class Map>
  void join(const Statement& statement, int at, const Map& map) {
    Kernel& kernel = plan_.kernels[at];
    const auto store_to = [&](int buffer) {
      return group(buffer).written == at ? group(buffer).store : no_store;
    };
    FormulaCopy copy(statement.formula, kernel.formula, [&](const Step& step) {
      const int store = step.kind == Step::load ? store_to(step.access.buffer) : no_store;
      if (store != no_store) return kernel.formula.cast(kernel.stores[store].value, step.stored);
      const Access access = map(step.access);
      if (step.kind == Step::load) note_pointwise_read(access, at);
      return copy_access(kernel.formula, step, access);
    });
    const Store store{map(statement.target), copy(statement.value)};
    if (store_to(store.target.buffer) == no_store) {
      note_write(store.target, at, static_cast<int>(kernel.stores.size()));
      kernel.stores.emplace_back();
    }
    kernel.stores[store_to(store.target.buffer)] = store;
    kernel.origins.insert(kernel.origins.end(), statement.origins.begin(), statement.origins.end());
  }

  Plan& plan_;
  std::vector<Accessed> groups_;
  int first_after_checks_ = 0;
};

Plan without_kernels(Program& program) {
  Plan plan;
  plan.buffers = std::move(program.buffers);
  return plan;
}

}  // namespace

Plan one_kernel_each(Program program) {
  Plan plan = without_kernels(program);
  for (Statement& statement : program.statements) {
    if (statement.is<kind::Check>()) {
      plan.checks.push_back({plan.kernels.size(), std::move(statement)});
    } else {
      plan.kernels.push_back(kernel_headed_by(std::move(statement)));
    }
  }
  return plan;
}

Plan merge_into_kernels(Program program) {
  Plan plan = without_kernels(program);
  plan.is_fused = true;
  Merger merger(plan);
  for (Statement& statement : program.statements) merger.add(std::move(statement));
  std::ranges::stable_sort(plan.checks, {}, &Check::position);
  return plan;
}

}  // namespace weft::detail
