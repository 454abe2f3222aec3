// An optimiser's update is one kernel for all the parameters of a shape, and hipRTC's time grows
// with the square of a kernel's stores. Parts of it compile quickly, and alike ones only once.
#include "kernels/hip/plan/schedule.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include <map>
#include <utility>

namespace weft::detail::hip {
namespace {

/// hipRTC 5.2 takes about half a second for 75, and 17 s for 300.
constexpr std::size_t most_stores = 48;

/// Loads see memory as it is before any of the stores, so a store stays with all those whose values
/// read what it writes. Gives a number for each store, which is the same for such a family.
std::vector<std::size_t> families_of(const Kernel& kernel, const std::vector<Buffer>& buffers) {
  // The members are the steps, and then the stores.
  const std::size_t steps = kernel.formula.steps.size();
  boost::disjoint_sets_with_storage<> sets(steps + kernel.stores.size());
  std::map<int, std::size_t> writers;
  for (std::size_t member = steps; const Store& store : kernel.stores) {
    const int group = buffers[store.target.buffer].group;
    sets.union_set(member, writers.try_emplace(group, member).first->second);
    ++member;
  }
  // Any other step can be computed again in each part.
  std::vector<bool> reads_written(steps);
  for (std::size_t at = 0; at < steps; ++at) {
    const Step& step = kernel.formula.steps[at];
    const auto join = [&](std::size_t other) {
      sets.union_set(at, other);
      reads_written[at] = true;
    };
    if (step.kind == Step::load && writers.contains(buffers[step.access.buffer].group))
      join(writers[buffers[step.access.buffer].group]);
    for (const int operand : step.operands) {
      if (operand != no_step && reads_written[operand]) join(operand);
    }
  }
  for (std::size_t at = 0; at < kernel.stores.size(); ++at) {
    const auto value = static_cast<std::size_t>(kernel.stores[at].value);
    if (reads_written[value]) sets.union_set(steps + at, value);
  }
  std::vector<std::size_t> families(kernel.stores.size());
  for (std::size_t at = 0; at < families.size(); ++at) families[at] = sets.find_set(steps + at);
  return families;
}

/// Takes the later half of the families out of the kernel.
std::vector<Store> take_half(Kernel& kernel, const std::vector<Buffer>& buffers) {
  const std::vector<std::size_t> families = families_of(kernel, buffers);
  std::map<std::size_t, std::size_t> ranks;
  for (const std::size_t family : families) ranks.try_emplace(family, ranks.size());
  std::vector<Store> kept, taken;
  for (std::size_t at = 0; at < families.size(); ++at)
    (2 * ranks[families[at]] < ranks.size() ? kept : taken).push_back(kernel.stores[at]);
  kernel.stores = std::move(kept);
  return taken;
}

void add_parts(Kernel kernel, const std::vector<Buffer>& buffers, std::vector<Kernel>& parts) {
  std::vector<Store> taken;
  if (kernel.stores.size() > most_stores) taken = take_half(kernel, buffers);
  if (taken.empty()) return parts.push_back(std::move(kernel));
  Kernel rest = pointwise_kernel(kernel.space, kernel.formula, std::move(taken));
  // Origins aren't kept store by store, so the first part stands for them all.
  rest.origins = {kernel.origins.back()};
  for (Kernel* half : {&kernel, &rest}) {
    half->prune();
    add_parts(std::move(*half), buffers, parts);
  }
}

}  // namespace

std::vector<Kernel> with_few_stores(Kernel kernel, const std::vector<Buffer>& buffers) {
  std::vector<Kernel> parts;
  add_parts(std::move(kernel), buffers, parts);
  return parts;
}

}  // namespace weft::detail::hip
