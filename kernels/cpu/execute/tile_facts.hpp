// How each step of a formula varies over a tile, and which stage or form could compute it.
#pragma once
#include "kernels/cpu/execute/tile_code.hpp"

#include <vector>

namespace weft::detail::cpu {

class TileFacts {
 public:
  using Varies = TileInstruction::Varies;
  using Steps = SmallVector<int, max_tile_operands>;

  struct StepFacts {
    Varies varies = Varies::never;
    bool invariant = true;
    int uses = 0;
  };

  TileFacts(const Plan& plan, const TileJob& job, const Tiling& tiling);

  const StepFacts& operator[](int at) const { return facts_[at]; }
  /// How a value that changes along every axis of the tile varies.
  Varies full() const { return full_; }

  /// Whether a form of this variation can take the step without a whole tile being made of it.
  bool suits_forms(int at, Varies wanted) const;
  bool can_point_at(const Step& step) const;
  /// Whether a call for each row is worth the copies that it saves.
  bool goes_by_rows(const Steps& operands, Varies varies) const;

  /// The longest that is here, of those that take fewer passes than forms would.
  const Stage* find_stage(int root, Steps& operands) const;
  const Form* find_form(int root, Steps& operands) const;

 private:
  void analyse(int at);
  bool needs_packing(int at, Varies wanted) const;
  bool has_gaps(const Step& step) const;
  /// The operands of a pattern, if it is here and nothing else needs its inner values.
  template <class Pattern, class OpOf>
  bool match(int root, const Pattern& pattern, OpOf op_of_part, Steps& operands) const;

  const InstructionSet& instructions_ = instruction_set();
  const Plan& plan_;
  const TileJob& job_;
  const Formula& formula_;
  Tiling tiling_;
  std::vector<StepFacts> facts_;
  Varies full_;
};

}  // namespace weft::detail::cpu
