#include "kernels/cpu/execute/tile_code.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

namespace weft::detail::cpu {
namespace {

class ValuePlacer {
 public:
  using Instruction = TileInstruction;
  using Kind = Instruction::Kind;
  using Direct = Instruction::Direct;

  ValuePlacer(TileCode& code, const Plan& plan, const Tiling& tiling)
      : code_(code),
        instructions_(code.instructions),
        plan_(plan),
        tiling_(tiling),
        last_use_(instructions_.size()),
        uses_(instructions_.size()),
        packed_uses_(instructions_.size()) {
    for (std::size_t at = 0; at < instructions_.size(); ++at) {
      for (const int operand : instructions_[at].operands) {
        last_use_[operand] = at;
        ++uses_[operand];
        packed_uses_[operand] += instructions_[at].is_flat ? 1 : 0;
      }
    }
    for (const int result : code.results) {
      last_use_[result] = instructions_.size();
      ++packed_uses_[result];
    }
  }

  /// Has the instruction that computes a stored value write it in place, if what is there has been
  /// read.
  void avoid_copies() {
    const auto first = std::ranges::find(instructions_, Kind::store, &Instruction::kind);
    const auto first_store = static_cast<std::size_t>(first - instructions_.begin());
    const std::span stores(first, instructions_.end());
    boost::unordered_flat_map<int, std::size_t> last_read;
    for (const Instruction& store : stores) last_read[store.access.buffer] = 0;
    for (std::size_t at = 0; at < first_store; ++at) {
      const auto read = last_read.find(instructions_[at].access.buffer);
      if (read == last_read.end()) continue;
      read->second = std::max(read->second, last_use_[at]);
      // What goes straight into a store is copied first, as another store may replace it.
      if (last_use_[at] >= first_store) instructions_[at].direct = Direct::no;
    }
    for (Instruction& store : stores) {
      const int at = store.operands[0];
      Instruction& maker = instructions_[at];
      // A load of the same memory would overwrite what it has yet to read.
      const bool fetches = (maker.kind == Kind::load || maker.kind == Kind::gather) &&
                           group_of(maker.access) != group_of(store.access);
      if ((maker.kind != Kind::call && maker.kind != Kind::in_loop && !fetches) ||
          maker.invariant || maker.direct != Direct::no || maker.type != store.type ||
          last_read[store.access.buffer] > static_cast<std::size_t>(at))
        continue;
      const bool by_rows = !maker.is_flat && packed_uses_[at] == 1 &&
                           stride_along(store.access, tiling_.column_axis) == 1;
      maker.bypasses_cache = plan_.buffers[store.access.buffer].bypasses_cache;
      // Rows that may be out of line, or that are read again, are left to the store.
      if (maker.bypasses_cache && !(by_rows && uses_[at] == 1 && has_whole_lines(store))) {
        maker.bypasses_cache = false;
        continue;
      }
      store.direct = maker.direct = by_rows ? Direct::always : Direct::if_one_run;
      maker.destination = store.access;
    }
  }

  void assign_slots() {
    std::int64_t widest = 1;
    for (const Instruction& instruction : instructions_)
      widest = std::max(widest, size_of(compute_type(instruction.type)));
    const auto slot_bytes = [&](const Instruction& instruction, std::int64_t bytes) {
      // A rounding keeps the narrow values in the second half of its slot.
      return in_cache_lines(instruction.kind == Kind::round ? 2 * bytes : bytes);
    };
    auto loop = code_.loops.begin();
    for (std::size_t at = 0; at < instructions_.size(); ++at) {
      Instruction& instruction = instructions_[at];
      release_operands(at, true);
      if (instruction.invariant) {
        const std::int64_t count = instruction.varies == Instruction::never ? 1 : tiling_.capacity;
        instruction.slot = code_.invariant_bytes;
        code_.invariant_bytes += slot_bytes(instruction, count * size_of(instruction.type));
      } else if (has_slot(instruction) && instruction.kind != Kind::round && !free_.empty()) {
        instruction.slot = free_.back();
        free_.pop_back();
      } else if (has_slot(instruction)) {
        instruction.slot = code_.scratch_bytes;
        code_.scratch_bytes += slot_bytes(instruction, tiling_.capacity * widest);
      }
      if (instruction.kind != Kind::in_loop) {
        release_operands(at, false);
      } else if (static_cast<int>(at) + 1 == loop->end) {
        // A loop's ops take turns, so what one reads is in use until the last has finished.
        for (int member = loop->first; member < loop->end; ++member)
          release_operands(member, false);
        ++loop;
      }
    }
  }

 private:
  static bool has_slot(const Instruction& instruction) {
    return !instruction.invariant && instruction.kind != Kind::store &&
           !instruction.stays_in_loop && instruction.direct != Direct::always;
  }

  int group_of(const Access& access) const { return plan_.buffers[access.buffer].group; }

  bool has_whole_lines(const Instruction& store) const {
    const auto is_whole = [&](std::int64_t count) {
      return count * size_of(store.type) % cache_line_bytes == 0;
    };
    return is_whole(store.access.offset) && is_whole(tiling_.width) &&
           std::ranges::all_of(store.access.strides, [&](std::int64_t stride) {
             return stride == 1 || is_whole(stride);
           });
  }

  void release_operands(std::size_t at, bool only_overwritable) {
    const Instruction& user = instructions_[at];
    for (const int operand : user.operands) {
      const Instruction& value = instructions_[operand];
      const bool is_overwritable = (user.kind == Kind::call || user.kind == Kind::in_loop) &&
                                   value.type == user.type && value.varies == user.varies;
      if (last_use_[operand] != at || !has_slot(value) || (only_overwritable && !is_overwritable))
        continue;
      free_.push_back(value.slot);
      last_use_[operand] = 0;
    }
  }

  TileCode& code_;
  std::vector<Instruction>& instructions_;
  const Plan& plan_;
  const Tiling& tiling_;
  std::vector<std::size_t> last_use_, free_;
  std::vector<int> uses_, packed_uses_;
};

}  // namespace

void place_values(TileCode& code, const Plan& plan, const Tiling& tiling) {
  ValuePlacer placer(code, plan, tiling);
  placer.avoid_copies();
  placer.assign_slots();
}

}  // namespace weft::detail::cpu
