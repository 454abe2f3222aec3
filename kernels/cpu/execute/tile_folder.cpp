#include "kernels/cpu/execute/tile_folder.hpp"
#include "kernels/cpu/execute/executors.hpp"

#include <algorithm>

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

}  // namespace

TileFolder::TileFolder(const Plan& plan, const Kernel& kernel)
    : target_(kernel.head->target),
      type_(kernel.head->formula[kernel.head->operand()].type),
      clears_(kernel.head->clears()) {
  const Write& head = *kernel.head;
  choose_axes(kernel);
  if (!try_as_dots(head)) choose_term(head);
  choose_extents(plan, kernel);
  if (!computed_.empty()) program_.emplace(plan, job_of(head), tiling_);
  if (head.is<kind::Tuples>()) {
    partial_bytes_ = tuples_.emplace(head, sums_columns_, kept_tiling().capacity).partial_bytes();
  } else {
    choose_functions(head);
    // Products are first summed along each row, even if the rows are summed too.
    partial_bytes_ =
        in_cache_lines((sums_columns_ ? rows_ : kept_tiling().capacity) * size_of(type_));
  }
}

void TileFolder::choose_axes(const Kernel& kernel) {
  const auto extent = [&](int axis) { return kernel.space[axis].extent; };
  AxisList ranked = all_axes(kernel.space);
  std::erase_if(ranked, [&](int axis) { return extent(axis) == 1; });
  std::ranges::reverse(ranked);
  std::ranges::stable_sort(ranked, {}, [&](int axis) { return -merit(kernel, axis); });
  // A smaller tile spends its time on getting started, so its rows then come from the longest axis.
  constexpr std::int64_t least_elements = 128;
  if (ranked.size() > 2 && extent(ranked[0]) * extent(ranked[1]) < least_elements)
    std::iter_swap(ranked.begin() + 1,
                   std::ranges::max_element(ranked.begin() + 1, ranked.end(), {}, extent));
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

bool TileFolder::has_step(const Step& step, std::int64_t along_columns) const {
  return step.is_plain_load() && stride_along(step.access, tiling_.column_axis) == along_columns;
}

void TileFolder::add_term(const Write& head, int step, bool is_read_in_place) {
  const Step& term = head.formula[step];
  if (is_read_in_place) return terms_.push_back({term.access, term.stored, 0});
  terms_.push_back({std::nullopt, term.type, computed_.size()});
  computed_.push_back(step);
}

/// For a sum of a `DotTerm`, along lines that are long enough.
bool TileFolder::try_as_dots(const Write& head) {
  const Formula& formula = head.formula;
  const auto find = [&](DotTerm term, Type stored) {
    return instruction_set().dot(term, stored, sums_columns_);
  };
  if (head.fold() != op_of<ops::Add>() || (!sums_columns_ && !sums_rows_) ||
      width_ < (sums_columns_ ? 64 : 8) || find(DotTerm::product, type_) == nullptr)
    return false;
  const auto is_first = [&](DotTerm term, int at) {
    return has_step(formula[at], 1) && find(term, formula[at].stored) != nullptr;
  };
  const auto is_second = [&](int at) {
    return formula[at].stored == type_ && (has_step(formula[at], 1) || has_step(formula[at], 0));
  };
  const auto take = [&](DotTerm term, int a, int b) {
    add_term(head, a, is_first(term, a));
    add_term(head, b, is_second(b));
    dot_ = find(term, terms_[0].stored);
    return true;
  };
  const Step& root = formula[head.value];
  const auto [a, b, none] = root.operands;
  const bool is_square = root.is<ops::Mul>() && a == b;
  // Differences pay only if nothing else has to be computed.
  if (const Step& base = is_square ? formula[a] : root; base.is<ops::Sub>()) {
    const DotTerm term = is_square ? DotTerm::squared_difference : DotTerm::difference;
    if (is_first(term, base.operands[0]) && is_second(base.operands[1]))
      return take(term, base.operands[0], base.operands[1]);
  }
  if (!root.is<ops::Mul>()) return false;
  const bool swaps =
      !has_step(formula[a], 1) || (has_step(formula[b], 1) && formula[b].stored != type_);
  return swaps ? take(DotTerm::product, b, a) : take(DotTerm::product, a, b);
}

/// A plain load is folded where it lies, if it can be.
void TileFolder::choose_term(const Write& head) {
  const Step& term = head.formula[head.operand()];
  const auto folds_narrow = [&] {
    return head.fold() != nullptr && width_ >= 128 && find_fold(head, term.stored) != nullptr;
  };
  add_term(
      head, head.operand(),
      has_step(term, 1) && sums_columns_ != sums_rows_ && (term.stored == type_ || folds_narrow()));
}

void TileFolder::choose_extents(const Plan& plan, const Kernel& kernel) {
  const auto* const tuples = kernel.head->as<kind::Tuples>();
  const bool is_searched = tuples != nullptr && sums_columns_ && width_ >= least_searched_row &&
                           instruction_set().search_rows(tuples->fold, type_) != nullptr;
  // What lies in memory needs no room. Other tuples look at a tile twice, so it stays within L1.
  if (computed_.empty()) tiling_.capacity *= is_searched ? 32 : tuples != nullptr ? 2 : 8;
  // A product's sums down the columns are single chains.
  constexpr std::int64_t longest_chain = 128;
  Space space = kernel.space;
  if (dot_ != nullptr && sums_rows_ && !sums_columns_)
    space[tiling_.row_axis].extent = std::min(space[tiling_.row_axis].extent, longest_chain);
  std::tie(rows_, columns_) = computed_.empty()
                                  ? shape_tiles(space, tiling_, sums_rows_ || dot_ != nullptr)
                                  : shape_tiles(plan, job_of(*kernel.head), space, tiling_, false);
  sums_rows_ = sums_rows_ && tiling_.row_axis != no_axis;
}

void TileFolder::choose_functions(const Write& head) {
  const InstructionSet& instructions = instruction_set();
  load_ = instructions.reads(type_).load;
  store_ = instructions.store(type_);
  combine_ = tile_function(*head.fold(), type_);
  if (sums_columns_ || sums_rows_)
    fold_ = find_fold(head, dot_ != nullptr ? type_ : terms_[0].stored);
}

FoldFunction TileFolder::find_fold(const Write& head, Type stored) const {
  const InstructionSet& instructions = instruction_set();
  return (sums_columns_ ? instructions.fold_each_row : instructions.fold_each_column)(
      head.fold() - builtin_ops.data(), stored);
}

Tiling TileFolder::kept_tiling() const {
  const std::int64_t rows = sums_rows_ ? 1 : rows_, columns = sums_columns_ ? 1 : columns_;
  return {sums_rows_ ? no_axis : tiling_.row_axis, sums_columns_ ? no_axis : tiling_.column_axis,
          rows * columns, columns};
}

std::size_t TileFolder::scratch_bytes() const {
  return std::max(program_ ? program_->scratch_bytes() : 0, tuples_ ? tuples_->scratch_bytes() : 0);
}

std::pair<Memory, TileLayout> TileFolder::place_of(const TermSource& term, const CallFrame& frame,
                                                   std::byte* scratch, const Tile& tile) const {
  if (term.access)
    return {frame.memory[term.access->buffer], layout_of(*term.access, tiling_, tile)};
  return {{const_cast<void*>(program_->result(scratch, term.result)), {}},
          {0, tile.rows, tile.columns, tile.columns, 1}};
}

const void* TileFolder::fold(const CallFrame& frame, std::byte* scratch, const Tile& tile,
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

void TileFolder::merge(std::byte* into, const void* other, std::int64_t count,
                       std::byte* scratch) const {
  if (tuples_) return tuples_->merge(into, static_cast<const std::byte*>(other), count, scratch);
  const void* const operands[] = {into, other};
  combine_(operands, into, count);
}

void TileFolder::store(const CallFrame& frame, std::byte* scratch, const Tile& tile,
                       std::byte* result, std::byte* room) const {
  if (tuples_) return tuples_->store(frame, tiling_, tile, result);
  const TileLayout layout = layout_of(target_, tiling_, tile);
  if (!clears_) {
    load_(frame.memory[target_.buffer], layout, room);
    merge(result, room, tile.rows * tile.columns, scratch);
  }
  store_(frame.memory[target_.buffer], layout, result);
}

}  // namespace weft::detail::cpu
