#include <weft/internal/cpu/tile_program.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

using Kind = TileInstruction::Kind;

bool is_one_run(const TileLayout& layout) {
  if (layout.columns == 1) return layout.rows == 1 || layout.row_stride == 1;
  return layout.column_stride == 1 && (layout.rows == 1 || layout.row_stride == layout.columns);
}

void write_indices(const TileLayout& layout, std::int64_t* indices) {
  for (std::int64_t row = 0; row < layout.rows; ++row) {
    std::int64_t index = layout.offset + row * layout.row_stride;
    for (std::int64_t column = 0; column < layout.columns; ++column, index += layout.column_stride)
      *indices++ = index;
  }
}

void gather_rows(const TileInstruction& gather, const Memory& memory, const TileLayout& layout,
                 const std::int64_t* indices, std::byte* tile) {
  for (std::int64_t row = 0; row < layout.rows; ++row) {
    const std::int64_t offset =
        layout.offset + row * layout.row_stride + indices[row] * gather.access.index_stride;
    gather.load(memory, {offset, 1, layout.columns, 0, layout.column_stride},
                tile + row * layout.columns * size_of(gather.type));
  }
}

}  // namespace

TileProgram::TileProgram(const Plan& plan, const TileJob& job, const Tiling& tiling)
    : tiling_(tiling),
      code_(compile_tiles(plan, job, tiling)),
      table_bytes_((code_.instructions.size() * sizeof(void*) + 63) / 64 * 64),
      invariant_values_(code_.instructions.size()) {
  if (code_.invariant_bytes > 0) invariants_ = make_ref<Storage>(Type::u8, code_.invariant_bytes);
  Tile whole;
  whole.rows = 1;
  whole.columns = tiling_.capacity;
  for (int at = 0; at < std::ssize(code_.instructions); ++at) {
    const TileInstruction& instruction = code_.instructions[at];
    if (instruction.invariant) invariant_values_[at] = invariants_->bytes() + instruction.slot;
    if (instruction.kind == Kind::constant) {
      execute(instruction, {}, nullptr, invariants_->bytes() + instruction.slot, whole);
    } else {
      (instruction.invariant ? each_call_ : varying_).push_back(at);
    }
  }
}

void TileProgram::prepare(const CallFrame& frame) {
  if (each_call_.empty()) return;
  const Tile whole{{}, 1, tiling_.capacity};
  for (const int at : each_call_) {
    const TileInstruction& instruction = code_.instructions[at];
    execute(instruction, frame, invariant_values_.data(), invariants_->bytes() + instruction.slot,
            whole);
  }
}

void TileProgram::run(const CallFrame& frame, std::byte* scratch, const Tile& tile) const {
  auto* const values = reinterpret_cast<const void**>(scratch);
  std::ranges::copy(invariant_values_, values);
  for (const int at : varying_) {
    const TileInstruction& instruction = code_.instructions[at];
    values[at] =
        execute(instruction, frame, values, scratch + table_bytes_ + instruction.slot, tile);
  }
}

const void* TileProgram::result(const std::byte* scratch, std::size_t which) const {
  return reinterpret_cast<const void* const*>(scratch)[code_.results[which]];
}

[[gnu::always_inline]] inline const void* TileProgram::execute(const TileInstruction& instruction,
                                                               const CallFrame& frame,
                                                               const void* const* values, void* own,
                                                               const Tile& tile) const {
  const std::int64_t rows = (instruction.varies & TileInstruction::by_row) != 0 ? tile.rows : 1;
  const std::int64_t columns =
      (instruction.varies & TileInstruction::by_column) != 0 ? tile.columns : 1;
  const Access& access = instruction.access;
  const auto layout = [&] {
    return TileLayout{access.at(tile.point.data()), rows, columns,
                      stride_along(access, tiling_.row_axis),
                      stride_along(access, tiling_.column_axis)};
  };
  const auto in_place = [&](const TileLayout& place) -> void* {
    if (!is_one_run(place)) return nullptr;
    return static_cast<std::byte*>(frame.memory[access.buffer].base) +
           place.offset * size_of(instruction.type);
  };
  const auto operand = [&] { return values[instruction.operands[0]]; };

  switch (instruction.kind) {
    case Kind::call: {
      const void* operands[max_tile_operands];
      for (std::size_t i = 0; i < instruction.operands.size(); ++i)
        operands[i] = values[instruction.operands[i]];
      void* const target = instruction.direct ? in_place(layout()) : nullptr;
      if (target != nullptr) own = target;
      instruction.function(operands, own, rows * columns);
      break;
    }
    case Kind::load: {
      const TileLayout place = layout();
      if (const void* source = instruction.direct ? in_place(place) : nullptr) return source;
      instruction.load(frame.memory[access.buffer], place, own);
      break;
    }
    case Kind::store: {
      const TileLayout place = layout();
      if (facts(instruction.type).bits < 32 || in_place(place) != operand())
        instruction.store(frame.memory[access.buffer], place, operand());
      break;
    }
    case Kind::spread: {
      const TileInstruction::Varies from = code_.instructions[instruction.operands[0]].varies;
      const TileLayout place{0, rows, columns, from == TileInstruction::by_row ? 1 : 0,
                             from == TileInstruction::by_column ? 1 : 0};
      instruction.load({const_cast<void*>(operand()), {}}, place, own);
      break;
    }
    case Kind::gather: {
      const auto* indices = static_cast<const std::int64_t*>(operand());
      if (instruction.gather != nullptr) {
        instruction.gather(frame.memory[access.buffer], layout(), indices, access.index_stride,
                           own);
      } else {
        gather_rows(instruction, frame.memory[access.buffer], layout(), indices,
                    static_cast<std::byte*>(own));
      }
      break;
    }
    case Kind::round: {
      const Memory narrow{static_cast<std::byte*>(own) + rows * columns * size_of(instruction.type),
                          {}};
      instruction.store(narrow, {0, 1, rows * columns, 0, 1}, operand());
      instruction.load(narrow, {0, 1, rows * columns, 0, 1}, own);
      break;
    }
    case Kind::index: write_indices(layout(), static_cast<std::int64_t*>(own)); break;
    case Kind::constant:
      instruction.load({const_cast<Cell*>(&instruction.value), {}}, {0, rows, columns, 0, 0}, own);
      break;
  }
  return own;
}

std::string TileProgram::describe() const {
  const auto calls = std::ranges::count_if(
      varying_, [&](int at) { return code_.instructions[at].kind == Kind::call; });
  return fmt::format("{} tile function{}, {} of them fused stages", calls, calls == 1 ? "" : "s",
                     code_.stages);
}

}  // namespace weft::detail::cpu
