// What a GPU's checks of indices have found. The first check to fail sets a flag on the device, and
// every kernel returns at once while that is set. So nothing changes until the host next waits,
// reads the flag and throws.
#pragma once
#include "dsl/ir/kinds.hpp"
#include "kernels/hip/runtime/stream.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace weft::detail::hip {

/// A routine's checks. They outlive it if their verdicts are still to come.
using SharedChecks = std::shared_ptr<const std::vector<kind::Check>>;

/// What a check's kernel gives to say which check it is.
inline std::uint64_t ticket_of(const kind::Check& check) {
  return reinterpret_cast<std::uintptr_t>(&check);
}

/// Whoever uses them has entered their GPU.
class Verdicts {
 public:
  /// The cells are those of `VerdictCell`, on the stream's device. The advice ends each error.
  Verdicts(std::byte* cells, Stream& stream, const char* advice);

  std::byte* cells() const { return cells_; }

  /// Before this thread launches kernels, among which are these checks. Null if none can fail.
  void expect(const SharedChecks& checks);
  /// Before this thread gives work that sets the flag if another rank's is set.
  void expect_from_other_ranks();
  /// Whether the flag may be set, and so kernels that are launched now may do nothing.
  bool are_open() const { return !callers_.empty(); }

  /// Waits for the verdicts, if they are open, and clears the flag.
  void collect();
  /// Throws, once, if a failure has been collected by this thread or has cost it work.
  void report();

 private:
  std::string complaint_of(std::uint64_t ticket, std::int64_t index) const;

  std::byte* cells_;
  Stream& stream_;
  const char* advice_;
  std::set<SharedChecks> expected_;
  /// The threads that have launched kernels since the first of those checks.
  std::set<std::uint64_t> callers_;
  /// By thread.
  std::map<std::uint64_t, std::string> unreported_;
};

}  // namespace weft::detail::hip
