// Any reduction, of values or of tuples. Tiles are folded and then combined pairwise, in an order
// that depends on the shape alone, so errors grow like log n and threads change nothing.
#include "dsl/core/numbers.hpp"
#include "kernels/cpu/execute/executors.hpp"
#include "kernels/cpu/execute/tuple_tiles.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <numeric>

namespace weft::detail::cpu {
namespace {

/// How good an axis is for a tile to lie along: long, and dense in what is loaded.
double merit(const Kernel& kernel, int axis) {
  double cost = 0.01;
  for (const Step& step : kernel.head->formula.steps) {
    if (step.kind != Step::load) continue;
    const double share =
        static_cast<double>(footprint(kernel.space, step.access)) / point_count(kernel.space);
    const std::int64_t stride = std::abs(step.access.strides[axis]);
    cost +=
        (0.1 + share) * (stride == 1   ? 1
                         : stride == 0 ? 1.5
                         : stride <= 4 ? 1.75
                                       : 4 + std::min(static_cast<double>(stride), 4096.0) / 1024);
  }
  return static_cast<double>(std::min<std::int64_t>(kernel.space[axis].extent, 8)) / cost;
}

class Reduction final : public Executor {
 public:
  Reduction(const Plan& plan, Kernel kernel, int threads) {
    rearrange_axes(kernel.space, kernel.accesses(), axis_order(kernel));
    const Write& head = *kernel.head;
    target_ = head.target;
    clears_ = head.clears();
    size_ = size_of(head.formula[head.operand()].type);
    choose_axes(kernel);
    const SmallVector<int, 2> computed = choose_terms(head);
    choose_tiles(plan, kernel, {computed.data(), computed.size()});
    const Tiling kept{
        sums_rows_ ? no_axis : tiling_.row_axis, sums_columns_ ? no_axis : tiling_.column_axis,
        (sums_rows_ ? 1 : rows_) * (sums_columns_ ? 1 : columns_), sums_columns_ ? 1 : columns_};
    if (head.is<kind::Tuples>()) {
      tuples_.emplace(head, sums_columns_, kept.capacity);
    } else {
      choose_functions(head);
    }
    if (!computed.empty())
      program_.emplace(plan, TileJob{head.formula, {}, {computed.data(), computed.size()}},
                       tiling_);
    if (!kernel.stores.empty())
      epilogue_.emplace(plan, TileJob{kernel.formula, kernel.stores, {}, target_.buffer}, kept);
    // Products are first summed along each row, even if the rows are summed too.
    const std::int64_t results = dot_ != nullptr && sums_columns_ ? rows_ : kept.capacity;
    partial_bytes_ = tuples_ ? tuples_->partial_bytes() : in_cache_lines(results * size_);
    program_bytes_ = std::max({program_ ? program_->scratch_bytes() : 0,
                               epilogue_ ? epilogue_->scratch_bytes() : 0,
                               tuples_ ? tuples_->scratch_bytes() : 0});

    const int steps = head.formula.size() + 1;
    if (threads_for(point_count(kernel.space), steps, 2) > 1 && !has_lengths(kernel.space))
      segments_ = count_segments(plan, kernel);
    if (segments_ > 1)
      partials_ = make_ref<Storage>(Type::u8, outer_.count() * segments_ * partial_bytes_);
    threads_ = threads_for(point_count(kernel.space), steps, threads);
    depth_ = std::bit_width(static_cast<std::uint64_t>(inner_.count())) + 2;
  }

  void run(const CallFrame& frame) override {
    outer_.prepare(frame);
    inner_.prepare(frame);
    if (program_) program_->prepare(frame);
    if (epilogue_) epilogue_->prepare(frame);
    share_out(outer_.count() * segments_, threads_,
              [&](int thread, std::int64_t begin, std::int64_t end) {
                Tile tile;
                tile.rows = tile.columns = 1;
                outer_.seek(begin % outer_.count(), tile);
                for (std::int64_t part = begin; part < end; ++part, outer_.step(tile)) {
                  const std::int64_t segment = segments_ == 1 ? 0 : part / outer_.count();
                  std::byte* const partial = reduce(frame, frame.scratch(thread), tile, segment);
                  if (segments_ == 1) {
                    finish(frame, frame.scratch(thread), tile, partial);
                  } else {
                    std::memcpy(partials_->bytes() +
                                    (part % outer_.count() * segments_ + segment) * partial_bytes_,
                                partial, partial_bytes_);
                  }
                }
              });
    if (segments_ > 1) finish_segments(frame);
  }

  std::size_t scratch_bytes() const override { return program_bytes_ + depth_ * partial_bytes_; }

  std::int64_t held_bytes() const override {
    return Executor::held_bytes() + (partials_ ? partials_->byte_count() : 0);
  }

  std::string describe() const override {
    return fmt::format("pairwise reduction{} in tiles of {}×{} on {}{}",
                       tuples_ ? " of tuples" : "", rows_, columns_, counted(threads_, "thread"),
                       epilogue_ ? "; epilogue of " + epilogue_->describe() : "");
  }

 private:
  /// A value of each point: where it lies, or else which result of the program it is.
  struct TermSource {
    std::optional<Access> access;
    Type stored;
    std::size_t result;
  };

  /// The target's axes as it is laid out, then the reduced ones as the largest load is.
  static std::vector<int> axis_order(const Kernel& kernel) {
    const Access* const largest = largest_load(kernel.space, kernel.head->formula);
    std::vector<int> order = stride_order(largest != nullptr ? *largest : kernel.head->target);
    std::ranges::stable_sort(
        order, {}, [&](int axis) { return -std::abs(kernel.head->target.strides[axis]); });
    return order;
  }

  void choose_functions(const Write& head) {
    const InstructionSet& instructions = instruction_set();
    const Type type = head.formula[head.value].type;
    const auto row = static_cast<std::size_t>(head.fold() - builtin_ops.data());
    load_ = instructions.load(type);
    store_ = instructions.store(type);
    combine_ = tile_function(*head.fold(), type);
    if (sums_columns_ || sums_rows_)
      fold_ = (sums_columns_ ? instructions.fold_each_row : instructions.fold_each_column)(
          row, dot_ != nullptr ? type : terms_[0].stored);
  }

  /// The reduced tiles are cut into segments, whatever the thread count: to give threads enough
  /// parts, and so that what several results read is still in the cache for the later ones.
  std::int64_t count_segments(const Plan& plan, const Kernel& kernel) const {
    constexpr std::int64_t enough_parts = 64, cached_bytes = 128 << 10,
                           most_partial_bytes = 1 << 20;
    std::int64_t wanted = enough_parts / outer_.count();
    const Access* const largest = largest_load(kernel.space, kernel.head->formula);
    if (largest != nullptr && outer_.count() > 1) {
      const auto [lowest, highest] = reach(kernel.space, *largest);
      if (2.0 * static_cast<double>(highest - lowest) < point_count(kernel.space)) {
        wanted = std::max(
            wanted,
            std::min<std::int64_t>(
                bytes_for(plan.buffers[largest->buffer].type, highest - lowest) / cached_bytes,
                most_partial_bytes / (outer_.count() * partial_bytes_)));
      }
    }
    return std::max<std::int64_t>(std::min(wanted, inner_.count() / 4), 1);
  }

  void choose_axes(const Kernel& kernel) {
    std::vector<int> ranked(kernel.space.size());
    std::iota(ranked.rbegin(), ranked.rend(), 0);
    std::ranges::stable_sort(ranked, {}, [&](int axis) { return -merit(kernel, axis); });
    const Formula& formula = kernel.head->formula;
    tiling_ = {ranked.size() > 1 ? ranked[1] : no_axis, ranked.empty() ? no_axis : ranked[0],
               tile_capacity(formula)};
    sums_columns_ = tiling_.column_axis != no_axis && target_.strides[tiling_.column_axis] == 0;
    sums_rows_ = tiling_.row_axis != no_axis && target_.strides[tiling_.row_axis] == 0;
    const auto* const tuples = kernel.head->as<kind::Tuples>();
    if (sums_columns_ && sums_rows_ && tuples != nullptr && finds_place(tuples->fold)) {
      // The first in a tile of both might not have the lowest place.
      tiling_.row_axis = no_axis;
      sums_rows_ = false;
    }

    width_ = tiling_.column_axis == no_axis ? 1 : kernel.space[tiling_.column_axis].extent;
  }

  /// Chooses what is folded, or the two factors of a sum of products. A plain load is read where it
  /// lies if it can be. Gives the steps that are left to compute.
  SmallVector<int, 2> choose_terms(const Write& head) {
    const InstructionSet& instructions = instruction_set();
    SmallVector<int, 2> computed;
    const auto add = [&](int at, bool lies) {
      const Step& step = head.formula[at];
      terms_.push_back({lies ? std::optional(step.access) : std::nullopt,
                        lies ? step.stored : step.type, computed.size()});
      if (!lies) computed.push_back(at);
    };
    const auto has_step = [&](int at, std::int64_t step) {
      return head.formula[at].is_plain_load() &&
             stride_along(head.formula[at].access, tiling_.column_axis) == step;
    };
    const auto is_wide = [&](int at) { return head.formula[at].stored == head.formula[at].type; };

    const Step& root = head.formula[head.operand()];
    if (head.fold() == op_of<ops::Add>() && root.is<ops::Mul>() && (sums_columns_ || sums_rows_) &&
        width_ >= (sums_columns_ ? 64 : 8) &&
        instructions.dot(root.type, sums_columns_) != nullptr) {
      int a = root.operands[0], b = root.operands[1];
      if (!has_step(a, 1) || (has_step(b, 1) && !is_wide(b))) std::swap(a, b);
      add(a, has_step(a, 1) && instructions.dot(head.formula[a].stored, sums_columns_) != nullptr);
      add(b, is_wide(b) && (has_step(b, 1) || (!sums_columns_ && has_step(b, 0))));
      dot_ = instructions.dot(terms_[0].stored, sums_columns_);
      return computed;
    }
    const int at = head.operand();
    const bool folds_narrow =
        head.fold() != nullptr && sums_columns_ && width_ >= 128 && root.is_plain_load() &&
        instructions.fold_each_row(head.fold() - builtin_ops.data(), root.stored) != nullptr;
    add(at, has_step(at, 1) && sums_columns_ != sums_rows_ && (is_wide(at) || folds_narrow));
    return computed;
  }

  void choose_tiles(const Plan& plan, const Kernel& kernel, std::span<const int> computed) {
    // What lies in memory needs no room. A tile that is looked at twice stays within L1.
    const auto* const tuples = kernel.head->as<kind::Tuples>();
    const bool looks_twice = tuples != nullptr && !(sums_columns_ && width_ >= least_searched_row &&
                                                    instruction_set().search_rows(
                                                        tuples->fold, terms_[0].stored) != nullptr);
    if (computed.empty()) tiling_.capacity *= looks_twice ? 2 : 8;
    // A product's sums down the columns are single chains.
    constexpr std::int64_t longest_chain = 128;
    Space space = kernel.space;
    if (dot_ != nullptr && sums_rows_)
      space[tiling_.row_axis].extent = std::min(space[tiling_.row_axis].extent, longest_chain);
    std::tie(rows_, columns_) =
        computed.empty()
            ? shape_tiles(space, tiling_, sums_rows_ || dot_ != nullptr)
            : shape_tiles(plan, {kernel.head->formula, {}, computed}, space, tiling_, false);
    sums_rows_ = sums_rows_ && tiling_.row_axis != no_axis;
    std::vector<int> kept, reduced;
    for (int axis = 0; axis < std::ssize(space); ++axis)
      (target_.strides[axis] != 0 ? kept : reduced).push_back(axis);
    outer_ = TileGrid(kernel.space, kept, tiling_, rows_, columns_);
    inner_ = TileGrid(kernel.space, reduced, tiling_, rows_, columns_);
  }

  std::int64_t result_count(const Tile& tile) const {
    return (sums_rows_ ? 1 : tile.rows) * (sums_columns_ ? 1 : tile.columns);
  }

  void merge(std::byte* into, const void* other, std::int64_t count, std::byte* scratch) const {
    if (tuples_) return tuples_->merge(into, static_cast<const std::byte*>(other), count, scratch);
    const void* const operands[] = {into, other};
    combine_(operands, into, count);
  }

  std::pair<Memory, TileLayout> place_of(const TermSource& term, const CallFrame& frame,
                                         std::byte* scratch, const Tile& tile) const {
    if (term.access)
      return {frame.memory[term.access->buffer], layout_of(*term.access, tiling_, tile)};
    return {{const_cast<void*>(program_->result(scratch, term.result)), {}},
            {0, tile.rows, tile.columns, tile.columns, 1}};
  }

  /// One tile's contribution: in `room`, unless it needs no folding.
  const void* fold_tile(const CallFrame& frame, std::byte* scratch, const Tile& tile,
                        std::byte* room) const {
    if (program_) program_->run(frame, scratch, tile);
    const auto [memory, layout] = place_of(terms_[0], frame, scratch, tile);
    if (dot_ != nullptr) {
      const auto [other, other_layout] = place_of(terms_[1], frame, scratch, tile);
      dot_(memory, layout, other, other_layout, room);
      if (sums_rows_ && sums_columns_) fold_(room, 1, tile.rows, 0, room);
      return room;
    }
    // Unless just one of its axes is reduced, its values are all one row.
    const bool is_one_row = sums_rows_ == sums_columns_;
    const TileLines lines{
        static_cast<const std::byte*>(memory.base) + layout.offset * size_of(terms_[0].stored),
        is_one_row ? 1 : tile.rows, is_one_row ? tile.rows * tile.columns : tile.columns,
        layout.row_stride};
    if (tuples_) {
      tuples_->fold(lines, tile, sums_columns_ ? tiling_.column_axis : tiling_.row_axis, room);
    } else if (fold_ != nullptr) {
      fold_(lines.values, lines.rows, lines.columns, lines.row_stride, room);
    } else {
      return lines.values;
    }
    return room;
  }

  /// Keeps a stack of partial results that carries like a binary counter.
  std::byte* reduce(const CallFrame& frame, std::byte* scratch, Tile& tile,
                    std::int64_t segment) const {
    const std::int64_t count = result_count(tile), tiles = inner_.count();
    const std::int64_t begin = segments_ == 1 ? 0 : tiles * segment / segments_,
                       end = segments_ == 1 ? tiles : tiles * (segment + 1) / segments_;
    std::byte* const bottom = scratch + program_bytes_;
    std::byte* top = bottom;
    inner_.seek(begin, tile);
    for (std::int64_t done = 0; done < end - begin; ++done, inner_.step(tile)) {
      const void* partial = fold_tile(frame, scratch, tile, top);
      if (done % 2 == 0) {
        if (partial != top) std::memcpy(top, partial, count * size_);
        top += partial_bytes_;
        continue;
      }
      merge(top - partial_bytes_, partial, count, scratch);
      for (std::int64_t carry = done / 2; carry % 2 == 1; carry /= 2) {
        top -= partial_bytes_;
        merge(top - partial_bytes_, top, count, scratch);
      }
    }
    for (top -= partial_bytes_; top != bottom; top -= partial_bytes_)
      merge(top - partial_bytes_, top, count, scratch);
    return bottom;
  }

  void finish(const CallFrame& frame, std::byte* scratch, Tile& tile, std::byte* result) const {
    const std::int64_t rows = tile.rows, columns = tile.columns;
    if (sums_rows_) tile.rows = 1;
    if (sums_columns_) tile.columns = 1;
    const TileLayout layout = layout_of(target_, tiling_, tile);
    if (!clears_) {
      std::byte* const held = scratch + program_bytes_ + partial_bytes_;
      load_(frame.memory[target_.buffer], layout, held);
      merge(result, held, tile.rows * tile.columns, scratch);
    }
    if (tuples_) {
      tuples_->store(frame, tiling_, tile, result);
    } else {
      store_(frame.memory[target_.buffer], layout, result);
    }
    if (epilogue_) epilogue_->run(frame, scratch, tile);
    tile.rows = rows;
    tile.columns = columns;
  }

  void finish_segments(const CallFrame& frame) const {
    Tile tile{{}, 1, 1};
    for (std::int64_t at = 0; at < outer_.count(); ++at) {
      outer_.seek(at, tile);
      std::byte* const first = partials_->bytes() + at * segments_ * partial_bytes_;
      for (std::int64_t gap = 1; gap < segments_; gap *= 2) {
        for (std::int64_t i = 0; i + gap < segments_; i += 2 * gap) {
          merge(first + i * partial_bytes_, first + (i + gap) * partial_bytes_, result_count(tile),
                frame.scratch(0));
        }
      }
      finish(frame, frame.scratch(0), tile, first);
    }
  }

  Access target_;
  SmallVector<TermSource, 2> terms_;
  bool clears_ = false, sums_rows_ = false, sums_columns_ = false;
  Tiling tiling_;
  std::int64_t rows_ = 1, columns_ = 1, width_ = 1, size_ = 0, segments_ = 1;
  /// The tiles of the axes that are kept, and of those that are reduced.
  TileGrid outer_, inner_;
  std::optional<TileProgram> program_, epilogue_;
  /// Or else the functions below fold plain values.
  std::optional<TupleTiles> tuples_;
  LoadFunction load_ = nullptr;
  StoreFunction store_ = nullptr;
  TileFunction combine_ = nullptr;
  FoldFunction fold_ = nullptr;
  DotFunction dot_ = nullptr;
  std::size_t program_bytes_ = 0, partial_bytes_ = 0, depth_ = 0;
  Ref<Storage> partials_;
  int threads_ = 1;
};

}  // namespace

std::unique_ptr<Executor> make_reduction(const Plan& plan, Kernel kernel, int threads) {
  return std::make_unique<Reduction>(plan, std::move(kernel), threads);
}

}  // namespace weft::detail::cpu
