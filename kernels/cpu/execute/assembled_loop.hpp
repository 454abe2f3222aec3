// One register loop of some tile code, as the words that run it.
#pragma once
#include "kernels/cpu/execute/tile_code.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::detail::cpu {

class AssembledLoop {
 public:
  AssembledLoop(const Plan& plan, const TileCode& code, InstructionRange range,
                const Tiling& tiling);

  /// Whole cache lines, for its words and for the values that wait for a later op.
  std::size_t scratch_bytes() const { return room_bytes_ + in_cache_lines(word_bytes()); }
  /// `values` has the rows of each instruction that it reads, or that leaves it.
  void run(const Rows* values, std::byte* scratch, std::int64_t rows, std::int64_t columns) const;

 private:
  class Assembler;

  /// What a word points to: an instruction's rows, or else an offset in the room.
  struct Link {
    int word, value;
    std::int64_t room = 0;
    /// It points so many bytes further on, or to the `next_tile`, if that follows in memory.
    std::int64_t ahead = 0;
  };
  static constexpr std::int64_t next_tile = -1;

  std::size_t word_bytes() const { return words_.size() * sizeof(LoopWord); }

  const LoopKit* kit_;
  std::int64_t element_bytes_, room_bytes_ = 0;
  std::vector<LoopWord> words_;
  std::vector<Link> links_;
};

}  // namespace weft::detail::cpu
