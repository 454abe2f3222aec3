#include "kernels/cpu/execute/tile_program.hpp"
#include "dsl/core/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

using Kind = TileInstruction::Kind;
using Direct = TileInstruction::Direct;

void write_indices(const TileLayout& layout, std::int64_t* indices) {
  for (std::int64_t row = 0; row < layout.rows; ++row) {
    std::int64_t index = layout.offset + row * layout.row_stride;
    for (std::int64_t column = 0; column < layout.columns; ++column, index += layout.column_stride)
      *indices++ = index;
  }
}

}  // namespace

TileProgram::TileProgram(const Plan& plan, const TileJob& job, const Tiling& tiling)
    : tiling_(tiling),
      code_(compile_tiles(plan, job, tiling)),
      table_bytes_(in_cache_lines(std::ssize(code_.instructions) * sizeof(Rows))),
      invariant_values_(code_.instructions.size()) {
  if (code_.invariant_bytes > 0) invariants_ = make_ref<Storage>(Type::u8, code_.invariant_bytes);
  for (const InstructionRange range : code_.loops)
    loop_bytes_ =
        std::max(loop_bytes_, loops_.emplace_back(plan, code_, range, tiling).scratch_bytes());
  std::size_t loop = 0;
  const auto borrow = [&](int at) {
    if (code_.instructions[at].invariant) borrowed_.push_back(at);
  };
  for (int at = 0; at < std::ssize(code_.instructions); ++at) {
    const TileInstruction& instruction = code_.instructions[at];
    Ready ready{&instruction, at, size_of(instruction.type)};
    if (loop < loops_.size() && code_.loops[loop].end == at + 1) ready.loop = &loops_[loop++];
    if (instruction.kind == Kind::constant) {
      run_invariant(ready, {});
    } else if (instruction.invariant) {
      each_call_.push_back(ready);
    } else if (instruction.kind != Kind::store || instruction.direct != Direct::always) {
      if (!instruction.stays_in_loop) varying_.push_back(ready);
      std::ranges::for_each(instruction.operands, borrow);
    }
  }
  std::ranges::for_each(code_.results, borrow);
}

[[gnu::always_inline]] inline void TileProgram::execute(const Ready& ready, const CallFrame& frame,
                                                        Rows* values, std::byte* own,
                                                        const Tile& tile) const {
  const TileInstruction& instruction = *ready.instruction;
  const bool by_row = (instruction.varies & TileInstruction::by_row) != 0;
  const std::int64_t rows = by_row ? tile.rows : 1;
  const std::int64_t columns =
      (instruction.varies & TileInstruction::by_column) != 0 ? tile.columns : 1;
  const Access& access = instruction.access;
  const auto layout_in = [&](const Access& place) {
    TileLayout layout = layout_of(place, tiling_, tile);
    layout.rows = rows;
    layout.columns = columns;
    return layout;
  };
  Rows& result = values[ready.at];
  result = {own, by_row && !instruction.invariant ? columns * ready.size : 0};
  if (instruction.direct != Direct::no) {
    const Access& place = instruction.place();
    const TileLayout layout = layout_in(place);
    if (instruction.direct == Direct::always || is_one_run(layout)) {
      result.base =
          static_cast<std::byte*>(frame.memory[place.buffer].base) + layout.offset * ready.size;
      if (instruction.direct == Direct::always) result.stride = layout.row_stride * ready.size;
      // A load then has nothing to fetch, and a store finds its value there.
      if (!instruction.destination) return;
    }
  }
  const auto operand = [&] { return values[instruction.operands[0]].base; };

  switch (instruction.kind) {
    case Kind::in_loop:
      if (ready.loop == nullptr) break;
      ready.loop->run(values,
                      reinterpret_cast<std::byte*>(values) + table_bytes_ + code_.scratch_bytes,
                      rows, columns);
      break;
    case Kind::call: {
      const void* operands[max_arity];
      for (std::size_t i = 0; i < instruction.operands.size(); ++i)
        operands[i] = values[instruction.operands[i]].base;
      instruction.function(operands, result.base, rows * columns);
      break;
    }
    case Kind::load:
      instruction.load(frame.memory[access.buffer], layout_in(access), result.base);
      break;
    case Kind::store:
      instruction.store(frame.memory[access.buffer], layout_in(access), operand());
      break;
    case Kind::spread: {
      const TileInstruction::Varies from = code_.instructions[instruction.operands[0]].varies;
      const TileLayout place{0, rows, columns, from == TileInstruction::by_row ? 1 : 0,
                             from == TileInstruction::by_column ? 1 : 0};
      instruction.load({operand(), {}}, place, own);
      break;
    }
    case Kind::gather:
      instruction.gather(frame.memory[access.buffer], layout_in(access),
                         reinterpret_cast<const std::int64_t*>(operand()), access.index_stride,
                         result.base);
      break;
    case Kind::round: {
      const Memory narrow{own + rows * columns * ready.size, {}};
      instruction.store(narrow, {0, 1, rows * columns, 0, 1}, operand());
      instruction.load(narrow, {0, 1, rows * columns, 0, 1}, own);
      break;
    }
    case Kind::index: {
      TileLayout layout = layout_in(access);
      // In a region, a cell has how far the block has moved it.
      if (access.buffer != no_buffer)
        layout.offset += *static_cast<const std::int64_t*>(frame.memory[access.buffer].base);
      write_indices(layout, reinterpret_cast<std::int64_t*>(own));
      break;
    }
    case Kind::constant:
      instruction.load({const_cast<Cell*>(&instruction.value), {}}, {0, rows, columns, 0, 0}, own);
      break;
  }
}

void TileProgram::run_invariant(const Ready& ready, const CallFrame& frame) {
  Tile whole;
  std::fill_n(whole.point.begin(), ready.instruction->access.strides.size(), 0);
  whole.columns = tiling_.capacity;
  execute(ready, frame, invariant_values_.data(), invariants_->bytes() + ready.instruction->slot,
          whole);
}

void TileProgram::prepare(const CallFrame& frame) {
  for (const Ready& ready : each_call_) run_invariant(ready, frame);
}

void TileProgram::run(const CallFrame& frame, std::byte* scratch, const Tile& tile) const {
  auto* const values = reinterpret_cast<Rows*>(scratch);
  for (const int at : borrowed_) values[at] = invariant_values_[at];

  for (const Ready& ready : varying_)
    execute(ready, frame, values, scratch + table_bytes_ + ready.instruction->slot, tile);
}

const void* TileProgram::result(const std::byte* scratch, std::size_t which) const {
  return reinterpret_cast<const Rows*>(scratch)[code_.results[which]].base;
}

std::string TileProgram::describe() const {
  const auto calls = std::ranges::count_if(
      varying_, [](const Ready& ready) { return ready.instruction->kind == Kind::call; });
  const std::string loops = counted(std::ssize(loops_), "register loop"),
                    others = counted(calls, "tile function");
  if (calls == 0) return loops_.empty() ? "no arithmetic" : loops;
  return loops_.empty() ? others : fmt::format("{} and {}", loops, others);
}

}  // namespace weft::detail::cpu
