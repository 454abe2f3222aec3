#include "kernels/cpu/execute/tuple_tiles.hpp"

#include <algorithm>

namespace weft::detail::cpu {

TupleTiles::TupleTiles(const Write& head, bool each_row, std::int64_t capacity)
    : kind_(head.as<kind::Tuples>()->fold),
      each_row_(each_row),
      plane_bytes_(in_cache_lines(capacity * sizeof(std::int64_t))),
      places_(head.formula[head.value].access) {
  const InstructionSet& instructions = instruction_set();
  const Type type = head.formula[head.operand()].type;
  const auto row = static_cast<std::size_t>(leading_fold(kind_) - builtin_ops.data());
  fold_leading_ =
      (each_row ? instructions.fold_each_row : instructions.fold_each_column)(row, type);
  complete_ = instructions.complete_tuples(kind_, type, each_row);
  search_ = instructions.search_rows(kind_, type);

  const TupleRule rule(head, {1});
  Plan planes;
  std::vector<Store> stores;
  for (const Store& part : head.parts()) {
    const TupleRule::Part& own = rule.parts[parts_.size()];
    parts_.push_back({part.target, own.type, instructions.store(own.type)});
    stores.push_back({{add_buffer(planes.buffers, {own.type, capacity}), 0, {1}}, own.joined});
  }
  for (const Part& part : parts_) add_buffer(planes.buffers, {part.type, capacity});
  joiner_.emplace(planes, TileJob{rule.formula, stores}, Tiling{no_axis, 0, capacity, capacity});
}

void TupleTiles::fold(const TileLines& lines, const Tile& tile, int axis,
                      std::byte* partial) const {
  const auto [values, rows, columns, row_stride] = lines;
  std::byte* const leading = partial + (finds_place(kind_) ? plane_bytes_ : 0);
  std::byte* const following = partial + (finds_place(kind_) ? 0 : plane_bytes_);
  if (search_ != nullptr && each_row_ && columns >= least_searched_row) {
    search_(values, rows, columns, row_stride, leading, reinterpret_cast<std::int64_t*>(following));
  } else {
    fold_leading_(values, rows, columns, row_stride, leading);
    complete_(values, rows, columns, row_stride, leading, following, plane_bytes_);
  }

  const std::int64_t count = each_row_ ? rows : columns, length = each_row_ ? columns : rows;
  if (finds_place(kind_)) {
    const std::int64_t first = places_.at(tile.point.data()), step = stride_along(places_, axis);
    for (std::int64_t& place : std::span(reinterpret_cast<std::int64_t*>(following), count))
      place = first + place * step;
  } else if (kind_ == TupleFold::moments) {
    std::byte* const counts = partial + (parts_.size() - 1) * plane_bytes_;
    if (parts_.back().type == Type::f32) {
      std::fill_n(reinterpret_cast<float*>(counts), count, static_cast<float>(length));
    } else {
      std::fill_n(reinterpret_cast<double*>(counts), count, static_cast<double>(length));
    }
  }
}

void TupleTiles::merge(std::byte* into, const std::byte* other, std::int64_t count,
                       std::byte* scratch) const {
  Memory planes[2 * most_tuple_parts];
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    planes[i].base = into + i * plane_bytes_;
    planes[parts_.size() + i].base = const_cast<std::byte*>(other) + i * plane_bytes_;
  }
  Tile all;
  all.point[0] = 0;
  all.columns = count;
  joiner_->run({planes, nullptr, 0}, scratch, all);
}

void TupleTiles::store(const CallFrame& frame, const Tiling& tiling, const Tile& tile,
                       const std::byte* partial) const {
  for (const Part& part : parts_) {
    part.store(frame.memory[part.target.buffer], layout_of(part.target, tiling, tile), partial);
    partial += plane_bytes_;
  }
}

}  // namespace weft::detail::cpu
