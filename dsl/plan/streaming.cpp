// Finds the values that are too large for the caches, so that loops can ask for them ahead, and
// stores can go past the caches.
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

std::int64_t bytes_touched(const Plan& plan, std::span<const Kernel> kernels) {
  std::map<int, std::int64_t> of_each;
  for (const Kernel& kernel : kernels) {
    for (const Access* access : kernel.accesses()) {
      if (access->buffer == no_buffer || plan.buffers[access->buffer].is_per_block) continue;
      std::int64_t& bytes = of_each[access->buffer];
      bytes = std::max(bytes, plan.bytes_reached(kernel, *access));
    }
  }
  std::int64_t total = 0;
  for (const auto& [buffer, bytes] : of_each) total += bytes;
  return total;
}

/// Prefetching what is in a core's own cache costs a cheap loop a fifth of its time.
void mark_far_buffers(Plan& plan, const Caches& caches) {
  if (bytes_touched(plan, plan.kernels) < 4 * caches.own_bytes) return;
  for (Buffer& buffer : plan.buffers) {
    buffer.is_far =
        !buffer.is_per_block && bytes_for(buffer.type, buffer.size) >= caches.own_bytes / 8;
  }
}

}  // namespace

void mark_streamed_buffers(Plan& plan, const Caches& caches) {
  mark_far_buffers(plan, caches);
  std::vector<int> writers(plan.buffers.size());
  for (const Kernel& kernel : plan.kernels) {
    if (kernel.head) ++writers[kernel.head->target.buffer];
    for (const Store& store : kernel.stores) ++writers[store.target.buffer];
  }
  for (const Sweep& sweep : plan.sweeps()) {
    const std::span kernels(&plan.kernels[sweep.first], sweep.end - sweep.first);
    if (bytes_touched(plan, kernels) < caches.least_streamed_bytes) continue;
    for (const Kernel& kernel : kernels) {
      for (const Store& store : kernel.stores) {
        Buffer& buffer = plan.buffers[store.target.buffer];
        if (kernel.head || buffer.is_per_block || writers[store.target.buffer] > 1 ||
            plan.bytes_reached(kernel, store.target) < caches.shared_bytes / 8)
          continue;
        std::int64_t uses = 0;
        for (const Kernel& other : kernels)
          uses += std::ranges::count(other.accesses(), store.target.buffer, &Access::buffer);
        buffer.bypasses_cache = uses == 1;
      }
    }
  }
}

}  // namespace weft::detail
