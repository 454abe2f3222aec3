// Checks the indices that come from the host there, so that a call refuses a bad one before it
// launches anything, and without waiting.
#pragma once
#include "dsl/run/executable.hpp"

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace weft::detail::hip {

class HostChecks {
 public:
  explicit HostChecks(const Plan& plan);

  /// Throws if a check fails whose operands the host has, and gives whether that was all of them.
  /// The GPU still makes them all.
  bool run(const Plan& plan, const Arguments& arguments);

 private:
  struct Early {
    /// Null if the plan itself computes an operand.
    std::unique_ptr<Executable> on_cpu;
    /// The plan's buffer for each of its own.
    std::vector<int> operands;
    /// It loads at indices, which an earlier check must have passed.
    bool needs_earlier = false;
    /// Each operand's version and start when it last passed, so that constants are checked once.
    std::vector<std::pair<std::uint64_t, std::int64_t>> passed;
  };

  static Early early_form_of(Statement check, const Plan& plan, const std::vector<bool>& written);
  /// Gives false if the host lacks an operand.
  static bool try_to_pass(Early& check, const Plan& plan, const Arguments& arguments);

  std::vector<Early> checks_;
};

}  // namespace weft::detail::hip
