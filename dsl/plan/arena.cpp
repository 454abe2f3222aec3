// Gives each stored temporary a place in one block of memory, which it holds only while it is live.
#include <weft/internal/core/fail.hpp>
#include <weft/internal/plan/plan.hpp>

#include <map>
#include <set>

namespace weft::detail {
namespace {

/// Best fit, and neighbouring gaps join.
class Gaps {
 public:
  std::int64_t end = 0;

  std::int64_t take(std::int64_t size) {
    const auto fit = by_size_.lower_bound({size, 0});
    if (fit != by_size_.end()) {
      const auto [room, place] = *fit;
      remove(place);
      if (room > size) insert(place + size, room - size);
      return place;
    }
    std::int64_t place = end;
    if (!by_place_.empty() && by_place_.rbegin()->first + by_place_.rbegin()->second == end) {
      place = by_place_.rbegin()->first;
      remove(place);
    }
    if (__builtin_add_overflow(place, size, &end))
      fail("out of memory: the temporaries need more than 2^63 bytes");
    return place;
  }

  void give_back(std::int64_t place, std::int64_t size) {
    if (by_place_.contains(place + size)) size += remove(place + size);
    auto before = by_place_.lower_bound(place);
    if (before != by_place_.begin()) {
      --before;
      if (before->first + before->second == place) {
        place = before->first;
        size += remove(place);
      }
    }
    insert(place, size);
  }

 private:
  void insert(std::int64_t place, std::int64_t size) {
    by_place_.emplace(place, size);
    by_size_.emplace(size, place);
  }
  std::int64_t remove(std::int64_t place) {
    const std::int64_t size = by_place_.extract(place).mapped();
    by_size_.erase({size, place});
    return size;
  }

  std::map<std::int64_t, std::int64_t> by_place_;
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;
};

}  // namespace

void lay_out_arena(Plan& plan) {
  constexpr std::int64_t cache_line = 64;
  const auto room = [&](int buffer) {
    return (bytes_for(plan.buffers[buffer].type, plan.buffers[buffer].size) / cache_line + 1) *
           cache_line;
  };
  const auto for_each_temporary = [&](Kernel& kernel, auto visit) {
    for (const Access* access : kernel.accesses()) {
      if (access->buffer == no_buffer) continue;
      const Buffer& buffer = plan.buffers[access->buffer];
      if (!buffer.storage && !buffer.is_per_block) visit(access->buffer);
    }
  };
  std::vector<std::size_t> last_use(plan.buffers.size());
  for (std::size_t at = 0; at < plan.kernels.size(); ++at) {
    for_each_temporary(plan.kernels[at], [&](int buffer) { last_use[buffer] = at; });
  }
  for (const Check& check : plan.checks) {
    for_each_load(check.statement.formula, [&](int buffer) {
      last_use[buffer] = std::max(last_use[buffer], check.position);
    });
  }

  Gaps gaps;
  std::multimap<std::size_t, int> live;
  plan.places.assign(plan.buffers.size(), -1);
  for (const Sweep& sweep : plan.sweeps()) {
    for (std::size_t at = sweep.first; at < sweep.end; ++at) {
      for_each_temporary(plan.kernels[at], [&](int buffer) {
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
