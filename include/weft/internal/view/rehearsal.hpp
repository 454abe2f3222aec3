// Printers infer and lower on trial, and then put the graph back as it was: a parameter's shape
// stays open to later uses, and nothing becomes stored.
#pragma once
#include <weft/internal/lower/lowering.hpp>
#include <weft/internal/lower/notes.hpp>
#include <weft/internal/view/tracing.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace weft::detail {

/// While it lives, the roots' shapes are inferred as far as they can be.
class TrialInference {
 public:
  explicit TrialInference(std::span<Node* const> roots);
  TrialInference(const TrialInference&) = delete;
  TrialInference& operator=(const TrialInference&) = delete;
  ~TrialInference();

 private:
  std::vector<std::pair<Node*, Pending>> before_;
  Untraced untraced_;
};

/// A lowering that allocates and draws nothing.
class Rehearsal {
 public:
  /// What a named extent is taken to be while no input has bound it.
  static constexpr std::int64_t assumed_extent = 32;

  /// Each is a step of some code, or a tensor to compute. Throws if a shape can't be inferred.
  explicit Rehearsal(std::span<const NodeRef> steps);

  Lowering& lowering() { return lowering_; }

 private:
  /// Gives stand-ins to a node while it lives.
  class StandIn {
   public:
    StandIn(Node& node, Lowering& lowering);
    StandIn(StandIn&& other) noexcept;
    ~StandIn();

   private:
    Node* node_;
    bool for_value_, for_gradient_;
  };

  TrialInference inference_;
  std::vector<StandIn> stand_ins_;
  Lowering lowering_;
};

}  // namespace weft::detail
