#include "kernels/cpu/execute/assembled_loop.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace weft::detail::cpu {
namespace {

constexpr int no_value = -1;
constexpr std::int64_t no_room = -1;
/// Along a single row, about what memory delivers to a core in twice its latency.
constexpr std::int64_t prefetch_bytes = 4096;

}  // namespace

/// Each op's result is held for the next. It is stored only if another op wants it, or it leaves.
class AssembledLoop::Assembler {
 public:
  Assembler(AssembledLoop& loop, const Plan& plan, const TileCode& code, InstructionRange range,
            const Tiling& tiling)
      : loop_(loop),
        tiling_(tiling),
        kit_(*loop.kit_),
        buffers_(plan.buffers),
        all_(code.instructions),
        range_(range),
        members_(range.end - range.first) {
    for (int at = range.first; at < range.end; ++at) {
      for (const int operand : all_[at].operands) {
        if (operand >= range.first) ++member(operand).reads_left;
      }
    }
  }

  void assemble() {
    for (int at = range_.first; at < range_.end; ++at) {
      for (const int operand : all_[at].operands) {
        if (!is_streamed_load(operand)) continue;
        add_prefetch(operand, buffers_[all_[operand].access.buffer].fetches_ahead);
      }
      if (is_called(all_[at])) {
        add_call(all_[at]);
      } else {
        add_op(all_[at]);
      }
      held_ = at;
      if (all_[at].stays_in_loop) continue;
      add_prefetches(at);
      add_word(all_[at].bypasses_cache ? kit_.stream : kit_.store, at);
    }
    loop_.words_.push_back({kit_.finish});
  }

 private:
  struct Member {
    int reads_left = 0;
    std::int64_t room = no_room;
  };

  Member& member(int at) { return members_[at - range_.first]; }
  bool stays(int at) const { return at >= range_.first && all_[at].stays_in_loop; }

  /// Whether the loop reads new memory through it for each point, and not a copy in a tile.
  bool is_streamed_load(int at) const {
    return all_[at].kind == TileInstruction::Kind::load &&
           all_[at].direct != TileInstruction::Direct::no &&
           all_[at].varies == all_[range_.first].varies;
  }

  Source source_of(int at) const {
    const auto along_rows = static_cast<unsigned>(
        all_[range_.first].is_flat ? TileInstruction::fully : TileInstruction::by_column);
    return (all_[at].varies & along_rows) != 0 ? Source::vectors : Source::scalar;
  }

  LoopOp find(const TileInstruction& instruction, Sources sources) const {
    if (instruction.op == &gated_product) return kit_.find_gated_product(sources);
    const bool is_built_in = instruction.op->simd == nullptr;
    return is_built_in ? kit_.find(instruction.op - builtin_ops.data(), sources) : LoopOp();
  }
  bool is_called(const TileInstruction& instruction) const {
    return find(instruction, {Source::held, Source::vectors, Source::vectors}) == LoopOp();
  }

  std::int64_t take_room() {
    if (free_rooms_.empty())
      return std::exchange(loop_.room_bytes_, loop_.room_bytes_ + room_bytes);
    const std::int64_t room = free_rooms_.back();
    free_rooms_.pop_back();
    return room;
  }

  void add_room_word(const LoopOp& op, std::int64_t room) {
    loop_.links_.push_back({static_cast<int>(loop_.words_.size()), no_value, room});
    loop_.words_.push_back({.op = op, .row_stride = room_row_bytes});
  }

  /// A loop waits for memory and computes by turns, unless it asks ahead for what the next tile
  /// reads, and for where that tile's `result` goes.
  void add_prefetches(int result) {
    const auto is_far = [&](int at) { return buffers_[all_[at].place().buffer].is_far; };
    for (int at = range_.first; at <= result; ++at) {
      for (const int operand : all_[at].operands) {
        if (is_streamed_load(operand) && is_far(operand))
          add_prefetch(operand, to_later_tile(operand));
      }
    }
    if (all_[result].destination && !all_[result].bypasses_cache && is_far(result))
      add_prefetch(result, to_later_tile(result));
  }

  /// Tiles of a strided window have gaps between them.
  std::int64_t to_later_tile(int value) const {
    if (tiling_.next_axis == no_axis) return next_tile;
    return stride_along(all_[value].place(), tiling_.next_axis) * loop_.element_bytes_ *
           divide_up(prefetch_bytes, tiling_.capacity * loop_.element_bytes_);
  }

  void add_prefetch(int value, std::int64_t ahead) {
    const auto fetches_it = [&](const Link& link) {
      return link.value == value && link.ahead != 0;
    };
    if (ahead == 0 || std::ranges::any_of(loop_.links_, fetches_it)) return;
    add_word(kit_.prefetch, value);
    loop_.links_.back().ahead = ahead;
  }

  void add_word(const LoopOp& op, int value) {
    if (stays(value)) return add_room_word(op, member(value).room);
    loop_.links_.push_back({static_cast<int>(loop_.words_.size()), value});
    loop_.words_.push_back({.op = op, .moves = source_of(value) == Source::vectors ? -1 : 0});
  }

  /// Before the registers change. The next op reads them this many times.
  void save_held(int reads) {
    if (held_ == no_value || !stays(held_)) return;
    Member& held = member(held_);
    if (held.reads_left > reads && held.room == no_room)
      add_room_word(kit_.store, held.room = take_room());
  }

  void note_reads(const TileInstruction& reader) {
    for (const int operand : reader.operands) {
      if (stays(operand) && --member(operand).reads_left == 0 && member(operand).room != no_room)
        free_rooms_.push_back(member(operand).room);
    }
  }

  void add_op(const TileInstruction& instruction) {
    const auto& operands = instruction.operands;
    Sources sources{Source::vectors, Source::vectors, Source::vectors};
    std::ranges::transform(operands, sources.begin(), [&](int at) { return source_of(at); });
    const auto held = std::ranges::find(operands, held_);
    save_held(held != operands.end() ? 1 : 0);
    if (held != operands.end()) {
      sources[held - operands.begin()] = Source::held;
    } else if (find(instruction, sources) == LoopOp()) {
      add_word(sources[0] == Source::vectors ? kit_.fetch_vectors : kit_.fetch_scalar, operands[0]);
      sources[0] = Source::held;
    }
    const LoopOp op = find(instruction, sources);
    if (operands.size() == 1) loop_.words_.push_back({op});
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (sources[i] != Source::held) add_word(op, operands[i]);
    }
    note_reads(instruction);
  }

  void add_call(const TileInstruction& instruction) {
    const auto& operands = instruction.operands;
    save_held(0);
    SmallVector<std::int64_t, max_arity> spread(operands.size(), no_room);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (source_of(operands[i]) == Source::vectors) continue;
      add_word(kit_.fetch_scalar, operands[i]);
      add_room_word(kit_.store, spread[i] = take_room());
    }
    const LoopOp& call = kit_.call[operands.size() - 1];
    const std::size_t first = loop_.words_.size();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (spread[i] == no_room) {
        add_word(call, operands[i]);
      } else {
        add_room_word(call, free_rooms_.emplace_back(spread[i]));
      }
    }
    loop_.words_[first].callee = tile_function(*instruction.op, instruction.type);
    note_reads(instruction);
    const std::int64_t result = take_room();
    add_room_word(call, free_rooms_.emplace_back(result));
  }

  AssembledLoop& loop_;
  const Tiling& tiling_;
  const LoopKit& kit_;
  const std::vector<Buffer>& buffers_;
  const std::vector<TileInstruction>& all_;
  InstructionRange range_;
  std::vector<Member> members_;
  std::vector<std::int64_t> free_rooms_;
  /// The instruction whose result is in the registers.
  int held_ = no_value;
};

AssembledLoop::AssembledLoop(const Plan& plan, const TileCode& code, InstructionRange range,
                             const Tiling& tiling)
    : kit_(&instruction_set().loops(code.instructions[range.first].type)),
      element_bytes_(size_of(code.instructions[range.first].type)) {
  Assembler(*this, plan, code, range, tiling).assemble();
}

void AssembledLoop::run(const Rows* values, std::byte* scratch, std::int64_t rows,
                        std::int64_t columns) const {
  auto* const words =
      static_cast<LoopWord*>(std::memcpy(scratch + room_bytes_, words_.data(), word_bytes()));
  bool is_one_row = true;
  for (const Link& link : links_) {
    LoopWord& word = words[link.word];
    if (link.value == no_value) {
      word.start = scratch + link.room;
      continue;
    }
    const Rows& place = values[link.value];
    word.start = place.base;
    word.row_stride = place.stride;
    is_one_row = is_one_row && place.stride == (columns * element_bytes_ & word.moves);
    if (link.ahead == 0) continue;
    // It may lie past the buffer's end, where a pointer mustn't be moved.
    const std::int64_t ahead =
        link.ahead != next_tile ? link.ahead
        : rows > 1
            ? std::min(rows, divide_up(prefetch_bytes, columns * element_bytes_)) * place.stride
            : prefetch_bytes;
    word.start = std::bit_cast<std::byte*>(std::bit_cast<std::uintptr_t>(place.base) + ahead);
  }
  kit_->run(words, is_one_row ? 1 : rows, is_one_row ? rows * columns : columns);
}

}  // namespace weft::detail::cpu
