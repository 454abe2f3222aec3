// Finds runs of kernels that can go through their data together, a block of rows at a time, so that
// what passes between them stays in the cache. Softmax, the norms and attention become one pass.
#include <weft/internal/plan/plan.hpp>

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::detail {
namespace {

/// Less than this is in L2 anyway.
constexpr std::int64_t least_bytes = 1 << 20;
/// Two or three values of this size share L2. A product packs an operand for each block, so its
/// blocks are larger.
constexpr std::int64_t block_bytes = 128 << 10, product_block_bytes = 256 << 10;
/// Packing again pays only with this many rows, and where the whole would spill from L3.
constexpr std::int64_t least_product_rows = 64, least_product_bytes = 16 << 20;

const Access& first_target(const Kernel& kernel) {
  return kernel.head ? kernel.head->target : kernel.stores[0].target;
}
bool has_product(const Kernel& kernel) {
  return kernel.head && is_contraction(kernel.space, *kernel.head);
}

bool is_written_by(const Kernel& kernel, int buffer) {
  return (kernel.head && kernel.head->target.buffer == buffer) ||
         std::ranges::any_of(kernel.stores,
                             [&](const Store& store) { return store.target.buffer == buffer; });
}

/// The lowest and the highest element that an access reaches.
std::pair<std::int64_t, std::int64_t> reach(const Space& space, const Access& access) {
  std::int64_t lowest = access.offset, highest = access.offset;
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    (access.strides[axis] < 0 ? lowest : highest) +=
        access.strides[axis] * (space[axis].extent - 1);
  }
  return {lowest, highest};
}

class ChainFinder {
 public:
  ChainFinder(Plan& plan, std::size_t first) : plan_(plan), chain_{.first = first} {}

  /// Takes kernels up to `end` for as long as they fit.
  std::optional<Chain> find(std::size_t end) {
    chain_.blocks = choose_blocks(plan_.kernels[chain_.first]);
    for (std::size_t at = chain_.first; chain_.blocks > 1 && at < end && add(plan_.kernels[at]);)
      ++at;
    if (chain_.links.size() < 2) return std::nullopt;
    for (std::size_t i = 0; i < spaces_.size(); ++i)
      plan_.kernels[chain_.first + i].space = spaces_[i];
    return chain_;
  }

  /// The elements that each block has of a buffer that stays within blocks, or 0.
  std::int64_t share_of(int buffer) const { return groups_.at(plan_.buffers[buffer].group).share; }

 private:
  struct GroupFacts {
    int buffer;
    std::int64_t share;
    bool written;
  };

  std::int64_t largest_bytes(Kernel& kernel) const {
    std::int64_t largest = 0;
    for (const Access* access : kernel.accesses()) {
      if (access->buffer != no_buffer)
        largest = std::max(largest, bytes_for(plan_.buffers[access->buffer].type,
                                              footprint(kernel.space, *access)));
    }
    return largest;
  }

  /// The fewest blocks that are small enough, out of the leading axes of what it writes.
  std::int64_t choose_blocks(Kernel& kernel) const {
    const std::int64_t bytes = largest_bytes(kernel);
    if (bytes < least_bytes) return 1;
    const std::int64_t wanted = bytes / (has_product(kernel) ? product_block_bytes : block_bytes);
    const Access& target = first_target(kernel);
    std::int64_t blocks = 1;
    for (const int axis : stride_order(target)) {
      const std::int64_t extent = kernel.space[axis].extent;
      if (target.strides[axis] == 0 || blocks >= wanted) break;
      std::int64_t parts = std::min(extent, (wanted + blocks - 1) / blocks);
      const std::int64_t limit = 8 * parts;
      while (extent % parts != 0 && parts <= limit) ++parts;
      if (parts > limit) break;
      blocks *= parts;
    }
    return blocks;
  }

  const Access* find_pivot(Kernel& kernel) const {
    if (chain_.links.empty()) return &first_target(kernel);
    for (const Access* access : kernel.accesses()) {
      const auto known = access->buffer == no_buffer
                             ? groups_.end()
                             : groups_.find(plan_.buffers[access->buffer].group);
      if (known != groups_.end() && known->second.written) return access;
    }
    return nullptr;
  }

  bool add(Kernel& kernel) {
    const Access* pivot = find_pivot(kernel);
    if (pivot == nullptr || has_lengths(kernel.space)) return false;
    if (kernel.head && (kernel.head->index != no_step || !kernel.head->bounds.empty() ||
                        may_collide(kernel.space, kernel.head->target)))
      return false;

    // A block's number has a digit for each of the pivot's leading axes.
    Space space = kernel.space;
    ChainLink link;
    std::vector<int> axes;
    std::int64_t left = chain_.blocks;
    for (const int axis : stride_order(*pivot)) {
      const std::int64_t extent = space[axis].extent, parts = std::min(extent, left);
      if (parts == 1) continue;
      if (first_target(kernel).strides[axis] == 0 || extent % parts != 0 || left % parts != 0)
        return false;
      axes.push_back(axis);
      link.digits.push_back(parts);
      space[axis].extent /= parts;
      left /= parts;
    }
    if (left != 1 || (has_product(kernel) && !keeps_reuse(kernel, space, axes.back())))
      return false;

    tabulate_indices(kernel.formula, kernel.space);
    if (kernel.head) tabulate_indices(kernel.head->formula, kernel.space);
    std::map<int, GroupFacts> groups = groups_;
    for (const Access* access : kernel.accesses()) {
      Strides steps;
      for (const int axis : axes) steps.push_back(access->strides[axis] * space[axis].extent);
      if (!note_access(kernel, space, *access, steps, link, groups)) return false;
    }
    groups_ = std::move(groups);
    spaces_.push_back(space);
    chain_.links.push_back(std::move(link));
    return true;
  }

  /// A block moves buffers, so an axis's own index becomes a load from a table of 0, 1, 2…
  void tabulate_indices(Formula& formula, const Space& space) const {
    constexpr std::int64_t longest_table = 1 << 16;
    for (Step& step : formula.steps) {
      if (step.kind != Step::index) continue;
      const auto [lowest, highest] = reach(space, step.access);
      if (lowest < 0 || highest >= longest_table) continue;
      const Ref<Storage> table = make_ref<Storage>(Type::i64, highest + 1);
      auto* const numbers = static_cast<std::int64_t*>(table->memory.base);
      std::iota(numbers, numbers + highest + 1, 0);
      step.kind = Step::load;
      step.stored = Type::i64;
      step.access.buffer = static_cast<int>(plan_.buffers.size());
      plan_.buffers.push_back({Type::i64, highest + 1, table, step.access.buffer});
    }
  }

  bool keeps_reuse(Kernel& kernel, const Space& block, int last_axis) const {
    const auto moves = [&](const Step& step) {
      return step.kind != Step::load || step.access.strides[last_axis] != 0;
    };
    return std::ranges::all_of(kernel.head->formula.steps, moves) ||
           (block[last_axis].extent >= least_product_rows &&
            largest_bytes(kernel) >= least_product_bytes);
  }

  /// False unless a block can run by moving the buffer's start, and touches no other block's
  /// writes.
  bool note_access(const Kernel& kernel, const Space& block, const Access& access,
                   const Strides& steps, ChainLink& link, std::map<int, GroupFacts>& groups) const {
    if (access.buffer == no_buffer) return std::ranges::count(steps, 0) == std::ssize(steps);
    const Buffer& buffer = plan_.buffers[access.buffer];
    const auto shift = std::ranges::find(link.shifts, access.buffer, &ChainLink::Shift::buffer);
    if (facts(buffer.type).bits < 8 || (shift != link.shifts.end() && shift->steps != steps))
      return false;
    const bool seen_here = shift != link.shifts.end();
    if (!seen_here) link.shifts.push_back({access.buffer, steps});

    const GroupFacts own{access.buffer, share_of(block, access, steps, link.digits),
                         is_written_by(kernel, access.buffer)};
    const auto [known, is_new] = groups.emplace(buffer.group, own);
    if (is_new) return true;
    GroupFacts& group = known->second;
    if (group.buffer != own.buffer || group.share != own.share) group.share = 0;
    group.written = group.written || own.written;
    // Within one kernel, the planner has already made reads and writes meet point by point.
    return !group.written || group.share != 0 || (seen_here && !groups_.contains(buffer.group));
  }

  /// n, if block i stays within the elements from i × n up to (i + 1) × n; otherwise 0.
  static std::int64_t share_of(const Space& block, const Access& access, const Strides& steps,
                               const Strides& digits) {
    for (std::size_t i = 1; i < steps.size(); ++i) {
      if (steps[i - 1] != steps[i] * digits[i]) return 0;
    }
    const auto [lowest, highest] = reach(block, access);
    return access.index_stride == 0 && lowest >= 0 && highest < steps.back() ? steps.back() : 0;
  }

  Plan& plan_;
  Chain chain_;
  std::vector<Space> spaces_;
  std::map<int, GroupFacts> groups_;
};

}  // namespace

void form_chains(Plan& plan) {
  // How many kernels and checks use each buffer.
  std::vector<int> users(plan.buffers.size());
  std::vector<std::size_t> last_user(plan.buffers.size(), plan.kernels.size());
  for (std::size_t at = 0; at < plan.kernels.size(); ++at) {
    for (const Access* access : plan.kernels[at].accesses()) {
      if (access->buffer != no_buffer && std::exchange(last_user[access->buffer], at) != at)
        ++users[access->buffer];
    }
  }
  for (const Check& check : plan.checks)
    for_each_load(check.statement.formula, [&](int buffer) { ++users[buffer]; });

  for (std::size_t at = 0; at + 1 < plan.kernels.size(); ++at) {
    const auto next_check = std::ranges::upper_bound(plan.checks, at, {}, &Check::position);
    ChainFinder finder(plan, at);
    std::optional<Chain> chain =
        finder.find(next_check == plan.checks.end() ? plan.kernels.size() : next_check->position);
    if (!chain) continue;
    std::map<int, int> uses;
    for (const ChainLink& link : chain->links) {
      for (const ChainLink::Shift& shift : link.shifts) {
        Buffer& buffer = plan.buffers[shift.buffer];
        if (buffer.storage || ++uses[shift.buffer] != users[shift.buffer] ||
            finder.share_of(shift.buffer) == 0)
          continue;
        buffer.size = finder.share_of(shift.buffer);
        buffer.is_per_block = true;
      }
    }
    at += chain->links.size() - 1;
    plan.chains.push_back(std::move(*chain));
  }
}

}  // namespace weft::detail
