// Gives each stored temporary a place in one block of memory, which it holds only while it is live.
#include "dsl/plan/gaps.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::detail {
namespace {

template <class Visit>
void for_each_temporary(const Plan& plan, const Kernel& kernel, Visit visit) {
  for (const Access* access : kernel.accesses()) {
    if (access->buffer == no_buffer) continue;
    const Buffer& buffer = plan.buffers[access->buffer];
    if (!buffer.is_argument && !buffer.is_per_block) visit(access->buffer);
  }
}

/// For each temporary, the last kernel that needs it.
std::vector<std::size_t> find_last_uses(const Plan& plan) {
  std::vector<std::size_t> last_use(plan.buffers.size());
  for (std::size_t at = 0; at < plan.kernels.size(); ++at)
    for_each_temporary(plan, plan.kernels[at], [&](int buffer) { last_use[buffer] = at; });
  for (const Check& check : plan.checks) {
    for_each_load(check.statement.formula, [&](int buffer) {
      last_use[buffer] = std::max(last_use[buffer], check.position);
    });
  }
  return last_use;
}

}  // namespace

int find_overwritable(const Plan& plan, const Kernel& kernel, const Store& store,
                      const std::function<bool(int buffer)>& is_dead) {
  const Buffer& stored = plan.buffers[store.target.buffer];
  const Space space = kernel.store_space();
  if (is_quantised(stored.type) ||
      (kernel.head && kernel.head->target_in(store.target.buffer) != nullptr))
    return no_buffer;
  for (const Step& step : kernel.formula.steps) {
    if (step.kind != Step::load) continue;
    Access moved = store.target;
    moved.buffer = step.access.buffer;
    const Buffer& read = plan.buffers[moved.buffer];
    const auto stays_clear = [&](const Access* other) {
      return other->buffer != moved.buffer || same_elements(space, *other, moved);
    };
    if (read.type == stored.type && read.size == stored.size && !kernel.write_to(moved.buffer) &&
        is_dead(moved.buffer) && std::ranges::all_of(kernel.accesses(), stays_clear) &&
        (!kernel.head ||
         std::ranges::count(kernel.head->accesses(), moved.buffer, &Access::buffer) == 0))
      return moved.buffer;
  }
  return no_buffer;
}

void overwrite_dead_values(Plan& plan, const Caches& caches) {
  // A smaller value is in the cache either way.
  const std::int64_t least_bytes = caches.own_bytes / 8;
  const auto is_large = [&](const Buffer& buffer) {
    return !buffer.is_argument && !buffer.is_per_block && room_for(buffer) > least_bytes;
  };
  if (std::ranges::none_of(plan.buffers, is_large)) return;
  std::vector<std::size_t> last_use = find_last_uses(plan);
  std::vector<int> names(plan.buffers.size());
  std::iota(names.begin(), names.end(), 0);
  std::vector<bool> is_taken(plan.buffers.size());
  for (const Check& check : plan.checks)
    for_each_load(check.statement.formula, [&](int buffer) { is_taken[buffer] = true; });
  for (const Sweep& sweep : plan.sweeps()) {
    for (std::size_t at = sweep.first; at < sweep.end; ++at) {
      Kernel& kernel = plan.kernels[at];
      for (Access* access : kernel.accesses())
        access->buffer = access->buffer == no_buffer ? no_buffer : names[access->buffer];
      for (Store& store : kernel.stores) {
        const int old = store.target.buffer;
        if (sweep.region != nullptr || is_taken[old] || !is_large(plan.buffers[old])) continue;
        const int heir = find_overwritable(plan, kernel, store, [&](int buffer) {
          return is_large(plan.buffers[buffer]) && last_use[buffer] == at;
        });
        if (heir == no_buffer) continue;
        store.target.buffer = names[old] = heir;
        last_use[heir] = last_use[old];
      }
      for_each_temporary(plan, kernel, [&](int buffer) { is_taken[buffer] = true; });
    }
  }
}

void lay_out_arena(Plan& plan) {
  const auto room = [&](int buffer) { return room_for(plan.buffers[buffer]); };
  const std::vector<std::size_t> last_use = find_last_uses(plan);
  Gaps gaps;
  std::multimap<std::size_t, int> live;
  plan.places.assign(plan.buffers.size(), -1);
  for (const Sweep& sweep : plan.sweeps()) {
    for (std::size_t at = sweep.first; at < sweep.end; ++at) {
      for_each_temporary(plan, plan.kernels[at], [&](int buffer) {
        if (plan.places[buffer] >= 0) return;
        plan.places[buffer] = gaps.take(room(buffer));
        live.emplace(last_use[buffer], buffer);
      });
    }
    for (; !live.empty() && live.begin()->first < sweep.end; live.erase(live.begin())) {
      gaps.give_back(plan.places[live.begin()->second], room(live.begin()->second));
    }
  }
  plan.arena_bytes = gaps.end;
}

}  // namespace weft::detail
