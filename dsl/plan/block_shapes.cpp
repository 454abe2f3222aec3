#include "dsl/plan/block_shapes.hpp"
#include "dsl/ir/product.hpp"
#include "dsl/plan/axes.hpp"
#include "dsl/plan/framing.hpp"
#include "dsl/plan/visibility.hpp"

#include <algorithm>
#include <map>

namespace weft::detail {
namespace {

/// Each group has its own copy of a sum over the rows. A product's is large, and memory is to stay
/// linear in the rows. Other sums are small, and their groups are enough to keep a machine busy.
constexpr std::int64_t most_groups_of_products = 16;

class BlockShaper {
 public:
  BlockShaper(Plan& plan, Region& region, const Blocking& blocking, std::span<const int> accesses)
      : plan_(plan), region_(region), blocking_(blocking), accesses_(accesses) {}

  std::optional<TurnedKernels> turn(std::size_t depth) {
    if (!blocking_.registers || !has_products()) return std::nullopt;
    choose_rows(depth - 1, 1);
    std::optional<TurnedKernels> turned = turn_sums_over_rows(plan_, region_);
    forget_block_buffers();
    return turned;
  }

  void shape(std::size_t depth) {
    // The fewest rows that are worth a look at their columns.
    constexpr std::int64_t least_rows = 16;
    const bool has_fixed_rows = blocking_.registers && has_products();
    choose_rows(depth - 1, has_fixed_rows ? blocking_.registers->rows
                                          : std::max(rows_for_reuse(depth - 1), least_rows));
    if (!choose_columns() && !has_fixed_rows) choose_whole_rows(depth);
    size_block_buffers();
    share_block_buffers();
    choose_groups();
  }

 private:
  std::span<Kernel> kernels() const {
    return std::span(plan_.kernels).subspan(region_.first, region_.end - region_.first);
  }
  const Space& frame() const { return kernels()[0].space; }

  bool has_products() const { return std::ranges::any_of(kernels(), multiplies_matrices); }

  void forget_block_buffers() {
    for (const auto& [buffer, size] : row_sizes_) plan_.buffers[buffer].is_per_block = false;
    row_sizes_.clear();
  }

  int add_block_buffer(Type type, std::int64_t size) {
    return add_buffer(plan_.buffers, {.type = type, .size = size, .is_per_block = true});
  }

  /// The rows that it takes for each product to use an operand that all rows share often enough.
  std::int64_t rows_for_reuse(std::size_t row_axis) const {
    // With fewer blocks, doubling them would leave a causal mask too little to hide.
    constexpr std::int64_t plenty_of_blocks = 10;
    const bool has_plenty = frame()[row_axis].extent >= plenty_of_blocks * blocking_.product_rows;
    const std::int64_t wanted = blocking_.product_rows * (has_plenty ? 2 : 1);
    std::int64_t rows = 1;
    for (const Kernel& kernel : kernels()) {
      if (!multiplies_matrices(kernel)) continue;
      for (const Access* access : kernel.head->accesses()) {
        if (access->strides[row_axis] != 0) continue;
        std::int64_t reuse = 1;
        for (std::size_t axis = row_axis + 1; axis < kernel.space.size(); ++axis)
          reuse *= access->strides[axis] == 0 ? kernel.space[axis].extent : 1;
        rows = std::max(rows, divide_up(wanted, reuse));
      }
    }
    return rows;
  }

  /// Finds too the temporaries that only the region uses, and whose rows don't interleave.
  void choose_rows(std::size_t axis, std::int64_t rows) {
    region_.row_axis = axis;
    region_.rows = {frame()[axis], std::min(rows, frame()[axis].extent)};
    forget_block_buffers();
    std::map<int, int> uses;
    for (const Kernel& kernel : kernels()) {
      for (const Access* access : kernel.accesses()) {
        const int buffer = access->buffer;
        if (buffer == no_buffer || plan_.buffers[buffer].is_argument) continue;
        Access inner = *access;
        std::fill_n(inner.strides.begin(), axis + 1, 0);
        const auto [lowest, highest] = reach(kernel.space, inner);
        const bool is_in_row = frame()[axis].extent == 1 || highest < access->strides[axis];
        if (access->index_stride != 0 || lowest < 0 || !is_in_row) continue;
        ++uses[buffer];
        row_sizes_[buffer] = std::max(row_sizes_[buffer], highest + 1);
      }
    }
    std::erase_if(row_sizes_, [&](const auto& entry) {
      return uses[entry.first] != accesses_[entry.first] || is_summed_over_frame(entry.first);
    });
    for (const auto& [buffer, size] : row_sizes_) plan_.buffers[buffer].is_per_block = true;
  }

  bool sums_over_outer_axes(const Kernel& kernel) const {
    for (std::size_t axis = 0; axis < region_.row_axis; ++axis) {
      if (kernel.folds_along(axis)) return true;
    }
    return false;
  }

  bool is_summed_over_frame(int buffer) const {
    return std::ranges::any_of(kernels(), [&](const Kernel& kernel) {
      return sums_over_outer_axes(kernel) && kernel.head->target.buffer == buffer;
    });
  }

  /// What the products' operands that all rows share take, for each column.
  std::int64_t shared_bytes_of_column() const {
    std::int64_t bytes = 0;
    for (const Kernel& kernel : kernels()) {
      for (int factor = 0; multiplies_matrices(kernel) && factor < 2; ++factor) {
        const Step& load = factor_of(*kernel.head, factor);
        if (!load.is_plain_load() || load.access.strides[region_.row_axis] != 0) continue;
        Space inner = kernel.space;
        std::fill_n(inner.begin(), region_.row_axis, SpaceAxis());
        const std::int64_t depth = footprint(inner, load.access) / region_.columns->whole.extent;
        bytes += round_up(depth, blocking_.registers->least_columns) * size_of(load.stored);
      }
    }
    return std::max<std::int64_t>(bytes, 1);
  }

  std::int64_t widest_columns() const {
    if (const std::optional<RegisterBlocks>& registers = blocking_.registers) {
      const std::int64_t fit =
          power_of_2_below(registers->operand_bytes / shared_bytes_of_column());
      // The gradient of attention's keys and values has four, and numbers for each column besides.
      const bool is_crowded = std::ranges::count_if(kernels(), multiplies_matrices) > 3;
      if (fit >= registers->least_columns)
        return std::min(fit, registers->most_columns / (is_crowded ? 2 : 1));
    }
    const Type type = compute_type(plan_.buffers[kernels()[0].first_target().buffer].type);
    // Whole cache lines and whole tiles.
    constexpr std::int64_t unit = 64;
    return round_up(
        std::max<std::int64_t>(blocking_.matrix_bytes / region_.rows.block / size_of(type), 1),
        unit);
  }

  /// False if there are no columns that a mask hides, or that are worth cutting.
  bool choose_columns() {
    if (has_products()) region_.columns = find_columns(plan_, region_);
    if (!region_.columns) return false;
    Columns& columns = *region_.columns;
    MaskReader mask(plan_, region_);
    columns.visible = mask.visible_in_any_call();
    // Only the host can read positions ahead of the blocks.
    columns.follows_positions = !blocking_.registers && columns.visible.empty() &&
                                region_.rows.blocks() > 1 && mask.follows_positions();
    const std::int64_t widest = widest_columns();
    if (columns.whole.extent > widest) {
      if (auto staged = stage_kernels(plan_, region_)) {
        columns.uses = std::move(*staged);
        columns.block = widest;
      }
    }
    if (columns.blocks() == 1 && columns.visible.empty() && !columns.follows_positions)
      region_.columns.reset();
    return region_.columns.has_value();
  }

  /// The rows are the coarsest axis of the frame whose points are small enough.
  void choose_whole_rows(std::size_t depth) {
    std::int64_t row_bytes = 1;
    for (const Kernel& kernel : kernels())
      row_bytes = std::max(row_bytes, largest_bytes(plan_, kernel));
    const std::int64_t block_bytes = std::clamp(row_bytes / blocking_.busy_blocks,
                                                blocking_.block_bytes / 4, blocking_.block_bytes);
    for (std::size_t axis = 0;; ++axis) {
      row_bytes = divide_up(row_bytes, frame()[axis].extent);
      const bool is_finest =
          axis + 1 == depth || rows_for_reuse(axis + 1) > frame()[axis + 1].extent;
      // Registers take the finest rows, each in a team of threads. Sums over the rows about double
      // the values that a team holds.
      const auto sums_rows = [&](const Kernel& kernel) { return kernel.folds_along(axis); };
      if (blocking_.registers && is_finest) {
        const std::int64_t most =
            blocking_.block_bytes / (std::ranges::any_of(kernels(), sums_rows) ? 2 : 1);
        return choose_rows(axis, power_of_2_below(std::min(block_bytes, most) / row_bytes));
      }
      if (!blocking_.registers && (row_bytes <= block_bytes || is_finest))
        return choose_rows(axis, std::max(block_bytes / row_bytes, rows_for_reuse(axis)));
    }
  }

  void size_block_buffers() {
    region_.rows.cell = add_block_buffer(Type::i64, 1);
    if (region_.columns) size_matrices(*region_.columns);
    for (const auto& [buffer, size] : row_sizes_)
      plan_.buffers[buffer].size = region_.rows.block * size;
  }

  void size_matrices(Columns& columns) {
    columns.cell = add_block_buffer(Type::i64, 1);
    for (std::size_t at = 0; at < kernels().size(); ++at) {
      const Kernel& kernel = kernels()[at];
      for (const Access* access : kernel.accesses()) {
        if (!is_matrix(plan_, *access, columns.uses[at].axis)) continue;
        row_sizes_[access->buffer] = columns.block;
        matrices_.push_back(access->buffer);
      }
      if (!columns.uses[at].finds_maximum) continue;
      const Type type = plan_.buffers[kernel.head->target.buffer].type;
      columns.shifts = add_block_buffer(type, region_.rows.block);
      columns.factors = add_block_buffer(type, region_.rows.block);
    }
  }

  /// A pointwise kernel overwrites a block that it is the last to read.
  void share_block_buffers() {
    const std::span<Kernel> all = kernels();
    // Where the columns are cut, kernels run in another order, and only matrices last one block.
    const auto can_share = [&](int buffer) {
      return plan_.buffers[buffer].is_per_block &&
             (!region_.columns || std::ranges::count(matrices_, buffer) > 0);
    };
    for (std::size_t at = 0; at < all.size(); ++at) {
      for (const Store& store : all[at].stores) {
        const int old = store.target.buffer;
        if (!can_share(old) || is_used_by(all.first(at), old)) continue;
        const int heir = find_overwritable(plan_, all[at], store, [&](int buffer) {
          return can_share(buffer) && !is_used_by(all.subspan(at + 1), buffer);
        });
        if (heir == no_buffer) continue;
        for (Kernel& kernel : all) {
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

  /// Their number depends on the shapes alone, so that threads don't decide where a sum is cut.
  void choose_groups() {
    const auto sums_rows = [&](const Kernel& kernel) {
      return kernel.folds_along(region_.row_axis);
    };
    region_.groups = region_.rows.blocks();
    if (std::ranges::any_of(kernels(), sums_rows)) {
      const auto is_large_sum = [&](const Kernel& kernel) {
        return sums_rows(kernel) && multiplies_matrices(kernel);
      };
      const bool has_large_sums = std::ranges::any_of(kernels(), is_large_sum);
      std::int64_t wanted = has_large_sums ? blocking_.least_blocks : blocking_.busy_blocks;
      for (std::size_t axis = 0; axis < region_.row_axis; ++axis)
        wanted = divide_up(wanted, frame()[axis].extent);
      if (has_large_sums) wanted = std::min(wanted, most_groups_of_products);
      region_.groups = std::min(region_.groups, wanted);
    }
    std::vector<Kernel> joins;
    for (Kernel& kernel : kernels()) {
      const std::int64_t parts = sums_rows(kernel) ? region_.groups : 1;
      if (parts > 1 || sums_over_outer_axes(kernel)) joins.push_back(sum_in_parts(kernel, parts));
    }
    std::ranges::move(joins, std::back_inserter(plan_.kernels));
  }

  /// Has each task sum into a part of its own. Gives the kernel that joins those.
  Kernel sum_in_parts(Kernel& kernel, std::int64_t groups) {
    Write& head = *kernel.head;
    const Type type = head.formula[head.value].type;
    Access parts = packed_like(kernel.space, head.target, no_buffer);
    std::int64_t size = footprint(kernel.space, parts);
    for (std::size_t axis = region_.row_axis; axis-- > 0;) {
      if (kernel.folds_along(axis))
        parts.strides[axis] = std::exchange(size, size * kernel.space[axis].extent);
    }
    parts.buffer =
        add_buffer(plan_.buffers, {.type = type, .size = groups * size, .reason = Reason::reduced});

    Kernel join = kernel;
    join.space = moving_space(kernel.space, parts);
    join.head->formula = {};
    join.head->value = join.head->formula.load(parts, type);
    insert_axis(join, 0, {groups});
    join.head->formula.steps[0].access.strides[0] = size;
    join.head->classify(join.space);
    head.target = parts;
    head.fold_by(head.fold(), true);
    head.classify(kernel.space);
    return join;
  }

  Plan& plan_;
  Region& region_;
  const Blocking& blocking_;
  std::span<const int> accesses_;
  /// For each buffer that exists only for a block, the elements of one row.
  std::map<int, std::int64_t> row_sizes_;
  std::vector<int> matrices_;
};

}  // namespace

void count_accesses(std::span<const Kernel> kernels, int each, std::vector<int>& accesses) {
  for (const Kernel& kernel : kernels) {
    for (const Access* access : kernel.accesses()) {
      if (access->buffer != no_buffer) accesses[access->buffer] += each;
    }
  }
}

void add_region(Plan& plan, std::vector<Kernel> kernels, std::size_t depth,
                const Blocking& blocking, std::vector<int>& accesses) {
  Region region{plan.kernels.size(), plan.kernels.size() + kernels.size()};
  std::ranges::move(kernels, std::back_inserter(plan.kernels));
  if (kernels.size() < 2) return;
  BlockShaper shaper(plan, region, blocking, accesses);
  std::optional<TurnedKernels> turned = shaper.turn(depth);
  if (!turned) {
    shaper.shape(depth);
    return plan.regions.push_back(std::move(region));
  }
  accesses.resize(plan.buffers.size());
  count_accesses(plan.kernels_of(region), -1, accesses);
  plan.kernels.resize(region.first);
  for (const auto* part : {&turned->by_rows, &turned->by_columns})
    count_accesses(*part, 1, accesses);
  for (auto* part : {&turned->by_rows, &turned->by_columns})
    add_region(plan, std::move(*part), depth, blocking, accesses);
}

}  // namespace weft::detail
