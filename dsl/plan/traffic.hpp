// What some kernels do to each group of buffers, which says whether others may move past them.
#pragma once
#include "dsl/plan/plan.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

namespace weft::detail {

/// Whether an access is the target of a sum that starts from what is there.
inline bool only_adds(const Kernel& kernel, const Access* access) {
  const std::optional<Write>& head = kernel.head;
  return head && access == &head->target && head->fold() == op_of<ops::Add>() && !head->clears();
}

class Traffic {
 public:
  Traffic() = default;
  Traffic(const Plan& plan, const Kernel& kernel) {
    for (const Access* access : kernel.accesses()) {
      if (access->buffer == no_buffer) continue;
      uses_[plan.buffers[access->buffer].group] |= only_adds(kernel, access)         ? adds
                                                   : kernel.write_to(access->buffer) ? writes
                                                                                     : reads;
    }
  }

  void add(const Traffic& other) {
    for (const auto& [group, use] : other.uses_) uses_[group] |= use;
  }
  void ignore(int group) { uses_.erase(group); }

  /// Reads may pass reads, and sums may pass sums.
  bool must_keep_order_with(const Traffic& other) const {
    return std::ranges::any_of(other.uses_, [&](const auto& entry) {
      const auto own = uses_.find(entry.first);
      const unsigned both = own != uses_.end() ? own->second | entry.second : reads;
      return both != reads && both != adds;
    });
  }

 private:
  static constexpr unsigned reads = 1, adds = 2, writes = 4;
  std::map<int, unsigned> uses_;
};

}  // namespace weft::detail
