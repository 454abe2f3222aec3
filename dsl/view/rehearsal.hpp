// Printers infer and lower on trial, and then put the graph back as it was: a parameter's shape
// stays open to later uses, and nothing becomes stored.
#pragma once
#include "dsl/ir/notes.hpp"
#include "dsl/lower/lowering.hpp"
#include "dsl/run/tracing.hpp"

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

namespace weft::detail {

/// While it lives, the roots' shapes are inferred as far as they can be.
class TrialInference {
 public:
  explicit TrialInference(std::span<Node* const> roots);

 private:
  /// Puts a node's state back when it dies, and allocates nothing then.
  class Saved {
   public:
    explicit Saved(Node& node);
    Saved(Saved&&) = default;
    ~Saved();
    Node& node() const { return *node_; }

   private:
    Node* node_;
    std::unique_ptr<Pending> pending_;
  };

  std::vector<Saved> before_;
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
    explicit StandIn(Node& node) : node_(node) {}
    StandIn(const StandIn&) = delete;
    StandIn& operator=(const StandIn&) = delete;
    ~StandIn();
    void give(Lowering& lowering);

   private:
    Node& node_;
    bool for_value_ = false, for_gradient_ = false;
  };

  TrialInference inference_;
  std::deque<StandIn> stand_ins_;
  Lowering lowering_;
};

}  // namespace weft::detail
