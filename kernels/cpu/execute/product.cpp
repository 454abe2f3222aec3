// Hands a contraction to the matrix kernels, and runs its epilogue on each block that they finish.
#include "dsl/ir/product.hpp"
#include "kernels/cpu/contraction/contraction.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <fmt/format.h>

namespace weft::detail::cpu {
namespace {

enum Group : std::uint8_t { batch, m, n, k };
using Groups = std::array<std::vector<int>, 4>;

const Access& operand(const Write& head, int i) { return factor_of(head, i).access; }

Groups groups_of(const Kernel& kernel) {
  ProductAxes axes(kernel.space, *kernel.head);
  return {std::move(axes.batch), std::move(axes.m), std::move(axes.n), std::move(axes.k)};
}

/// Within a group, axes with run-time lengths come first, so that the last such length is a count.
/// Those along which weights move are in the order of their memory.
Groups group_axes(Kernel& kernel, std::optional<int> weights) {
  const Write& head = *kernel.head;
  const int larger =
      footprint(kernel.space, operand(head, 0)) >= footprint(kernel.space, operand(head, 1)) ? 0
                                                                                             : 1;
  const auto rank = [&](int axis) {
    const bool is_fixed = kernel.space[axis].length == no_buffer;
    return std::tuple(weights ? -operand(head, *weights).strides[axis] : 0, is_fixed,
                      is_fixed ? 0 : kernel.space[axis].extent,
                      -std::abs(head.target.strides[axis]),
                      -std::abs(operand(head, larger).strides[axis]), axis);
  };
  std::vector<int> order;
  for (std::vector<int>& axes : groups_of(kernel)) {
    std::ranges::sort(axes, {}, rank);
    order.insert(order.end(), axes.begin(), axes.end());
  }
  rearrange_axes(kernel.space, kernel.accesses(), order);
  return groups_of(kernel);
}

/// The axes that are loops around the contraction.
struct OuterAxes {
  AxisList kept, reduced;
};

/// A group can have one run-time length, and gives up its others.
OuterAxes take_out_lengths(const Space& space, Groups& groups) {
  AxisList kept, reduced;
  for (const Group group : {batch, m, n, k}) {
    AxisList& axes = groups[group];
    while (axes.size() > 1 && space[axes[1]].length != no_buffer) {
      (group == k ? reduced : kept).push_back(axes.front());
      axes.erase(axes.begin());
    }
  }
  return {kept, reduced};
}

/// The factor that is narrow weights, if the other is floats.
std::optional<int> weights_of(const Plan& plan, const Kernel& kernel) {
  const std::optional<int> found = narrow_weights(kernel.space, *kernel.head, plan.buffers);
  return found && factor_of(*kernel.head, 1 - *found).stored == Type::f32 ? found : std::nullopt;
}

/// In an element, as the contraction sees it.
std::int64_t count_terms(const Write& head) {
  const auto [a, b] = head.as<kind::Product>()->stored;
  return std::min(terms_in_word(a), terms_in_word(b));
}

ContractionProblem problem_of(const Plan& plan, const Kernel& kernel, const Groups& groups,
                              std::optional<int> weights) {
  const Write& head = *kernel.head;
  const std::int64_t terms = count_terms(head);
  ContractionProblem problem;
  if (weights) {
    const Step& load = factor_of(head, *weights);
    const Grouping& grouping = plan.buffers[load.access.buffer].grouping;
    problem.weights = {*weights == 0, load.stored, grouping,
                       is_grouped(load.stored) ? load.access.offset / grouping.row_length : 0,
                       plan.has_fast_precision};
  }
  problem.type = head.formula[head.value].type;
  problem.semiring = head.as<kind::Product>()->semiring;
  problem.accumulates = !head.clears();
  problem.is_always_whole = !has_lengths(kernel.space);
  problem.has_epilogue = !kernel.stores.empty();
  if (terms > 1) problem.words = {factor_of(head, 0).stored, factor_of(head, 1).stored};
  const std::optional<int> within_words = word_axis(kernel.space, head);
  const std::array lists{&problem.batch, &problem.m, &problem.n, &problem.k};
  for (const Group group : {batch, m, n, k}) {
    for (const int axis : groups[group]) {
      const std::int64_t extent = kernel.space[axis].extent;
      lists[group]->push_back(axis == within_words
                                  ? ContractionAxis{extent / terms, 1, 1, 0}
                                  : ContractionAxis{extent, operand(head, 0).strides[axis] / terms,
                                                    operand(head, 1).strides[axis] / terms,
                                                    head.target.strides[axis]});
    }
  }
  return problem;
}

bool is_narrow(const Write& head) {
  const Type type = head.formula[head.value].type;
  return head.as<kind::Product>()->stored != std::array{type, type};
}

/// The same problem for a few points of the run-time length of m or of n, unless it has no more.
std::optional<ContractionProblem> shortened(ContractionProblem problem, const Space& space,
                                            const Groups& groups, Group group) {
  constexpr std::int64_t few = 2;
  if (problem.weights || groups[group].empty()) return std::nullopt;
  const SpaceAxis& first = space[groups[group].front()];
  if (first.length == no_buffer || first.extent <= 2 * few) return std::nullopt;
  (group == m ? problem.m : problem.n).front().extent = few;
  return problem;
}

bool has_matrix_kernels(const Kernel& kernel) {
  const Write& head = *kernel.head;
  if (is_narrow(head)) return takes_words(kernel.space, head, multiplies_words);
  return !is_complex(head.formula[head.value].type) || !has_lengths(kernel.space);
}

/// `over_blocks` is unless the contraction has a method for it that finishes no blocks.
enum class Preference : std::uint8_t { never, over_blocks, always };

/// When a product with a vector is quicker as a reduction.
Preference preference_for_reduction(const Kernel& kernel, const Groups& groups) {
  if (!groups[m].empty() && !groups[n].empty()) return Preference::never;
  const Write& head = *kernel.head;
  const Type type = head.formula[head.value].type;
  const auto is_dense_along = [&](Group group) {
    return !groups[group].empty() && operand(head, 0).strides[groups[group].back()] == 1 &&
           operand(head, 1).strides[groups[group].back()] == 1;
  };
  // Matrix tiles would take one element of each line, where a reduction's vectors take them all.
  if (is_narrow(head) && !is_whole(type)) return Preference::always;
  // Complex numbers as pairs of reals suit a vector only if it meets many rows that are dense.
  constexpr double few_rows = 8;
  const double rows = point_count(kernel.space, groups[groups[m].empty() ? n : m]);
  if (is_complex(type) && (!is_dense_along(k) || rows <= few_rows)) return Preference::always;
  // A reduction also folds short rows for less than a call of the dot products takes.
  constexpr double short_row = 16;
  const bool has_short_rows =
      is_dense_along(k) && point_count(kernel.space, groups[k]) <= short_row;
  return is_dense_along(batch) || has_short_rows ? Preference::over_blocks : Preference::never;
}

class Product final : public Executor {
 public:
  Product(const Plan& plan, const Kernel& kernel, Groups groups, const OuterAxes& outer,
          ContractionProblem problem, std::unique_ptr<Contraction> contraction, int threads)
      : space_(kernel.space),
        groups_(std::move(groups)),
        a_(operand(*kernel.head, 0)),
        b_(operand(*kernel.head, 1)),
        c_(kernel.head->target),
        size_(size_of(plan.buffers[c_.buffer].type)),
        terms_in_word_(count_terms(*kernel.head)),
        products_(space_, outer.kept, {}, 1, 1),
        summands_(space_, outer.reduced, {}, 1, 1),
        contraction_(std::move(contraction)),
        workspace_bytes_(in_cache_lines(contraction_->workspace_bytes())) {
    for (const int factor : {0, 1}) {
      const Type stored = factor_of(*kernel.head, factor).stored;
      factor_sizes_[factor] = is_grouped(stored) ? 0 : size_of(stored);
    }
    if (summands_.count() > 1) {
      // The method stays the same, and with it the workspace and the blocks.
      problem.accumulates = true;
      adding_ = Contraction::plan(problem, instruction_set(), threads);
    } else {
      for (const Group group : {m, n})
        plan_shorter(shortened(problem, space_, groups_, group), threads);
    }
    if (kernel.stores.empty()) return;
    const auto block = contraction_->block_extents();
    if (!block) {
      afterwards_ = make_pointwise(
          plan, pointwise_kernel(kernel.store_space(), kernel.formula, kernel.stores), threads);
      return;
    }

    const int along_m = groups_[m].empty() ? no_axis : groups_[m].back(),
              along_n = groups_[n].empty() ? no_axis : groups_[n].back();
    columns_are_n_ =
        along_m == no_axis ||
        (along_n != no_axis && std::abs(c_.strides[along_n]) < std::abs(c_.strides[along_m]));
    Tiling tiling{columns_are_n_ ? along_m : along_n, columns_are_n_ ? along_n : along_m,
                  tile_capacity(kernel.formula)};
    tiling.capacity = std::min(tiling.capacity, footprint(space_, c_));
    const auto [block_m, block_n] = *block;
    if (tiling.column_axis != no_axis) {
      tiling.width = std::min(
          {space_[tiling.column_axis].extent, tiling.capacity, columns_are_n_ ? block_n : block_m});
    }
    epilogue_.emplace(plan, TileJob{kernel.formula, kernel.stores, {}, c_.buffer}, tiling);
  }

  void run(const CallFrame& frame) override {
    Call call{this, &frame};
    std::fill_n(call.outer.point.begin(), space_.size(), 0);
    const auto start = [&](const Access& access, std::int64_t size) {
      return static_cast<std::byte*>(frame.memory[access.buffer].base) +
             access.at(call.outer.point.data()) * size;
    };
    const auto count = [&](Group group) {
      std::int64_t points = 1;
      for (const int axis : groups_[group]) points *= frame.extent(space_[axis]);
      return points;
    };
    Epilogue epilogue;
    if (epilogue_) {
      epilogue_->prepare(frame);
      epilogue = {[](const void* context, int thread, const FinishedBlock& block) {
                    const Call& self = *static_cast<const Call*>(context);
                    self.product->finish(self, thread, block);
                  },
                  &call};
    }
    const ContractionCounts counts{count(batch), count(m), count(n), count(k) / terms_in_word_};
    const Contraction* first = contraction_.get();
    for (const Shorter& each : shorter_) {
      if (counts.m <= each.m && counts.n <= each.n) first = each.contraction.get();
    }
    products_.prepare(frame);
    summands_.prepare(frame);
    for (std::int64_t left = products_.count(); left > 0; --left, products_.step(call.outer)) {
      for (std::int64_t term = 0; term < summands_.count(); ++term, summands_.step(call.outer)) {
        (term == 0 ? first : adding_.get())
            ->run(start(a_, factor_sizes_[0]), start(b_, factor_sizes_[1]), start(c_, size_),
                  counts, {frame.workspace, frame.workspace_stride},
                  term + 1 == summands_.count() ? epilogue : Epilogue());
      }
    }
    if (afterwards_) afterwards_->run(frame);
  }

  std::int64_t held_bytes() const override {
    std::int64_t bytes = contraction_->table_bytes() * (adding_ ? 2 : 1);
    for (const Shorter& each : shorter_) bytes += each.contraction->table_bytes();
    return Executor::held_bytes() + bytes;
  }

  std::size_t scratch_bytes() const override {
    if (afterwards_) return std::max(workspace_bytes_, afterwards_->scratch_bytes());
    return workspace_bytes_ + (epilogue_ ? epilogue_->scratch_bytes() : 0);
  }

  std::string describe() const override {
    const std::string words =
        terms_in_word_ > 1 ? fmt::format("{} terms in a lane, ", terms_in_word_) : "";
    return "contraction: " + words + contraction_->describe() +
           (epilogue_ ? "; epilogue of " + epilogue_->describe() : "") +
           (afterwards_ ? "; then " + afterwards_->describe() : "");
  }

 private:
  struct Call {
    const Product* product;
    const CallFrame* frame;
    /// The point of the axes that are in no group, and 0 along the others.
    Tile outer;

    Call(const Product* own, const CallFrame* given) : product(own), frame(given) {}
  };

  /// A method for the calls whose counts are at most these, as when a model reads one token.
  struct Shorter {
    std::int64_t m, n;
    std::unique_ptr<Contraction> contraction;
  };

  void plan_shorter(const std::optional<ContractionProblem>& problem, int threads) {
    if (!problem) return;
    auto made = Contraction::plan(*problem, instruction_set(), threads);
    // The epilogue is made for one of the two ways to finish.
    if (made->block_extents().has_value() != contraction_->block_extents().has_value()) return;
    workspace_bytes_ =
        std::max<std::size_t>(workspace_bytes_, in_cache_lines(made->workspace_bytes()));
    shorter_.push_back({count_points(problem->m), count_points(problem->n), std::move(made)});
  }

  /// Puts the tile at a point of a group, and gives how many points lie from there along its last
  /// axis.
  std::int64_t seek(Group group, std::int64_t number, Tile& tile) const {
    const std::vector<int>& axes = groups_[group];
    if (axes.empty()) return 1;
    for (std::size_t i = axes.size(); i-- > 1; number /= space_[axes[i]].extent)
      tile.point[axes[i]] = number % space_[axes[i]].extent;
    tile.point[axes[0]] = number;
    return space_[axes.back()].extent - tile.point[axes.back()];
  }

  void finish(const Call& call, int thread, const FinishedBlock& block) const {
    const CallFrame& frame = *call.frame;
    Tile tile;
    std::copy_n(call.outer.point.begin(), space_.size(), tile.point.begin());
    seek(batch, block.batch, tile);
    const std::pair<std::int64_t, std::int64_t> ms{block.m_begin, block.m_end},
        ns{block.n_begin, block.n_end};
    const auto [first_row, end_row] = columns_are_n_ ? ms : ns;
    const auto [first_column, end_column] = columns_are_n_ ? ns : ms;
    const std::int64_t capacity = epilogue_->tiling().capacity;
    for (std::int64_t column = first_column; column < end_column; column += tile.columns) {
      tile.columns =
          std::min({seek(columns_are_n_ ? n : m, column, tile), end_column - column, capacity});
      const std::int64_t most_rows = capacity / tile.columns;
      for (std::int64_t row = first_row; row < end_row; row += tile.rows) {
        tile.rows = std::min({seek(columns_are_n_ ? m : n, row, tile), end_row - row, most_rows});
        epilogue_->run(frame, frame.scratch(thread) + workspace_bytes_, tile);
      }
    }
  }

  Space space_;
  Groups groups_;
  Access a_, b_, c_;
  std::int64_t size_, terms_in_word_;
  /// That of groups is 0, since they are given by their start.
  std::array<std::int64_t, 2> factor_sizes_{};
  std::vector<Shorter> shorter_;
  /// The points of the kept axes that are in no group, and of the reduced ones.
  TileGrid products_, summands_;
  /// The second is for the terms after the first.
  std::unique_ptr<Contraction> contraction_, adding_;
  std::size_t workspace_bytes_;
  std::optional<TileProgram> epilogue_;
  /// The epilogue of a contraction that finishes no blocks.
  std::unique_ptr<Executor> afterwards_;
  bool columns_are_n_ = true;
};

}  // namespace

bool multiplies_words(Type a, Type b) {
  const MatrixKernels& kernels = *instruction_set().matrix;
  return kernels.f32.find_words(a, b) != nullptr || kernels.u32.find_words(a, b) != nullptr;
}

std::unique_ptr<Executor> make_contraction(const Plan& plan, Kernel kernel, int threads) {
  if (!is_matrix_product(*kernel.head)) return nullptr;
  const std::optional<int> weights = weights_of(plan, kernel);
  if (!weights && !has_matrix_kernels(kernel)) return nullptr;
  Groups groups = group_axes(kernel, weights);
  const Preference reduction =
      weights ? Preference::never : preference_for_reduction(kernel, groups);
  if (reduction == Preference::always) return nullptr;
  const OuterAxes outer = take_out_lengths(kernel.space, groups);
  ContractionProblem problem = problem_of(plan, kernel, groups, weights);
  auto contraction = Contraction::plan(problem, instruction_set(), threads);
  if (reduction == Preference::over_blocks && contraction->block_extents()) return nullptr;
  return std::make_unique<Product>(plan, kernel, std::move(groups), outer, std::move(problem),
                                   std::move(contraction), threads);
}

}  // namespace weft::detail::cpu
