// Finds chains, moves other kernels out of their way, and chooses their blocks.
#include "dsl/core/rounding.hpp"
#include "dsl/plan/framing.hpp"
#include "dsl/plan/passes.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

/// The groups of buffers that some kernels read and write.
class Traffic {
 public:
  void add(const Plan& plan, const Kernel& kernel) {
    for (const Access* access : kernel.accesses()) {
      if (access->buffer != no_buffer)
        writes_[plan.buffers[access->buffer].group] |= kernel.write_to(access->buffer) != nullptr;
    }
  }

  bool must_keep_order_with(const Plan& plan, const Kernel& kernel) const {
    return std::ranges::any_of(kernel.accesses(), [&](const Access* access) {
      const auto known = access->buffer == no_buffer
                             ? writes_.end()
                             : writes_.find(plan.buffers[access->buffer].group);
      return known != writes_.end() && (known->second || kernel.write_to(access->buffer));
    });
  }

 private:
  std::map<int, bool> writes_;
};

class Chainer {
 public:
  Chainer(Plan& plan, const Caches& caches)
      : plan_(plan), caches_(caches), users_(plan.buffers.size()) {
    for (const Kernel& kernel : plan.kernels) {
      for (const Access* access : kernel.accesses()) {
        if (access->buffer != no_buffer) ++users_[access->buffer];
      }
    }
    for (const Check& check : plan.checks)
      for_each_load(check.statement.formula, [&](int buffer) { ++users_[buffer]; });
  }

  /// Makes a chain that starts with this kernel, if there is one, and gives the next to try.
  std::size_t try_from(std::size_t first) {
    std::vector<Kernel>& kernels = plan_.kernels;
    // Less than this is in the core's own cache anyway.
    if (largest_bytes(plan_, kernels[first]) < caches_.own_bytes) return first + 1;
    FramedKernels framed(plan_, caches_);
    const std::vector<Place> places = gather(first, framed);
    if (framed.size() < 2) return first + 1;

    auto [links, depth] = framed.release();
    std::vector<Kernel> ordered;
    const auto take = [&](Place place) {
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (places[i] == place) ordered.push_back(std::move(kernels[first + i]));
      }
    };
    take(Place::before);
    Chain chain{first + ordered.size(), first + ordered.size() + links.size()};
    std::ranges::move(links, std::back_inserter(ordered));
    take(Place::after);
    std::ranges::move(ordered, kernels.begin() + first);
    choose_blocks(chain, depth);
    share_block_buffers(chain);
    return plan_.chains.emplace_back(std::move(chain)).end;
  }

 private:
  enum class Place : std::uint8_t { before, within, after };

  std::span<Kernel> links_of(const Chain& chain) const {
    return std::span(plan_.kernels).subspan(chain.first, chain.end - chain.first);
  }

  /// Where each kernel goes, from the first to the last that joins.
  std::vector<Place> gather(std::size_t first, FramedKernels& framed) const {
    constexpr std::size_t most_strangers = 3;
    const auto check = std::ranges::upper_bound(plan_.checks, first, {}, &Check::position);
    const std::size_t end = check == plan_.checks.end() ? plan_.kernels.size() : check->position;
    std::vector<Place> places;
    std::size_t settled = 0;
    Traffic within, after;
    for (std::size_t at = first; at < end && places.size() <= settled + most_strangers; ++at) {
      const Kernel& kernel = plan_.kernels[at];
      const bool waits = after.must_keep_order_with(plan_, kernel);
      if (!waits && framed.add(kernel)) {
        places.push_back(Place::within);
        within.add(plan_, kernel);
        settled = places.size();
      } else if (at == first) {
        break;
      } else if (waits || within.must_keep_order_with(plan_, kernel)) {
        places.push_back(Place::after);
        after.add(plan_, kernel);
      } else {
        places.push_back(Place::before);
      }
    }
    places.resize(settled);
    return places;
  }

  /// The rows that it takes for each product to use an operand that all rows share often enough to
  /// pay for packing it.
  std::int64_t rows_for_reuse(const Chain& chain) const {
    std::int64_t rows = 1;
    for (const Kernel& kernel : links_of(chain)) {
      if (!is_product(kernel)) continue;
      // Multiples of a tile's rows and of a cache line.
      const std::int64_t wanted = kernel.space[chain.row_axis].extent >= 512 ? 96 : 48;
      for (const Access* access : kernel.head->accesses()) {
        if (access->strides[chain.row_axis] != 0) continue;
        std::int64_t reuse = 1;
        for (std::size_t axis = chain.row_axis + 1; axis < kernel.space.size(); ++axis)
          reuse *= access->strides[axis] == 0 ? kernel.space[axis].extent : 1;
        rows = std::max(rows, divide_up(wanted, reuse));
      }
    }
    return rows;
  }

  void choose_blocks(Chain& chain, std::size_t depth) {
    const Space& frame = plan_.kernels[chain.first].space;
    chain.row_axis = depth - 1;
    chain.block_rows = std::max<std::int64_t>(rows_for_reuse(chain), 16);
    mark_block_buffers(chain, true);
    chain.visibility = find_visibility(plan_, chain);
    if (chain.visibility) return;
    mark_block_buffers(chain, false);

    // Three or four values of this size leave most of the core's cache to what all blocks read.
    const std::int64_t block_bytes = caches_.own_bytes / 16;
    std::int64_t row_bytes = 0;
    for (const Kernel& kernel : links_of(chain))
      row_bytes = std::max(row_bytes, largest_bytes(plan_, kernel));
    for (chain.row_axis = 0;; ++chain.row_axis) {
      const std::int64_t rows = frame[chain.row_axis].extent;
      row_bytes = divide_up(row_bytes, rows);
      chain.block_rows = std::max(block_bytes / row_bytes, rows_for_reuse(chain));
      if (row_bytes <= block_bytes || chain.row_axis + 1 == depth) break;
      Chain finer = chain;
      if (++finer.row_axis; rows_for_reuse(finer) > frame[finer.row_axis].extent) break;
    }
    chain.block_rows = std::min(chain.block_rows, frame[chain.row_axis].extent);
    mark_block_buffers(chain, true);
  }

  /// Temporaries that only the chain uses, and whose rows don't interleave.
  void mark_block_buffers(const Chain& chain, bool is_per_block) {
    std::map<int, int> uses;
    for (const Kernel& kernel : links_of(chain)) {
      for (const Access* access : kernel.accesses()) {
        if (access->buffer == no_buffer || plan_.buffers[access->buffer].is_argument) continue;
        Access inner = *access;
        std::fill_n(inner.strides.begin(), chain.row_axis + 1, 0);
        const auto [lowest, highest] = reach(kernel.space, inner);
        if (access->index_stride == 0 && lowest >= 0 && highest < access->strides[chain.row_axis] &&
            ++uses[access->buffer] == users_[access->buffer])
          plan_.buffers[access->buffer].is_per_block = is_per_block;
      }
    }
  }

  /// A pointwise kernel overwrites a block that it is the last to read.
  void share_block_buffers(const Chain& chain) {
    const std::span<Kernel> links = links_of(chain);
    for (std::size_t at = 0; at < links.size(); ++at) {
      for (const Store& store : links[at].stores) {
        const int old = store.target.buffer;
        if (!plan_.buffers[old].is_per_block || is_used_by(links.first(at), old)) continue;
        const int heir = find_overwritable(plan_, links[at], store, [&](int buffer) {
          return plan_.buffers[buffer].is_per_block && !is_used_by(links.subspan(at + 1), buffer);
        });
        if (heir == no_buffer) continue;
        for (Kernel& kernel : links) {
          for (Access* access : kernel.accesses())
            access->buffer = access->buffer == old ? heir : access->buffer;
        }
      }
    }
  }

  static bool is_used_by(std::span<Kernel> kernels, int buffer) {
    return std::ranges::any_of(kernels, [&](Kernel& kernel) {
      return std::ranges::count(kernel.accesses(), buffer, &Access::buffer) > 0;
    });
  }

  Plan& plan_;
  Caches caches_;
  /// How many accesses each buffer has.
  std::vector<int> users_;
};

}  // namespace

void form_chains(Plan& plan, const Caches& caches) {
  Chainer chainer(plan, caches);
  for (std::size_t at = 0; at + 1 < plan.kernels.size();) at = chainer.try_from(at);
}

}  // namespace weft::detail
