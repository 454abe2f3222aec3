// The kinds of statement. `Write::classify` chooses one, and passes and back ends go by it.
#pragma once
#include "dsl/ir/callees.hpp"
#include "dsl/ir/formula.hpp"
#include "dsl/ir/semiring.hpp"
#include "dsl/ir/tuple_fold.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

namespace weft::detail {

/// A step of a formula, and where it goes.
struct Store {
  Access target;
  int value;
};

namespace kind {

/// `target = fold(target, value)`, or `target = value`, at each point in row-major order. Any write
/// can be taken as one, and the other kinds are those that leave a back end more freedom.
struct Scatter {
  const Op* fold = nullptr;
  /// The fold starts from its neutral element. The target then neither moves by an index nor
  /// collides, and each bound joins one axis that it moves with to one that is reduced.
  bool clears = false;
  /// The step that moves the target, if any.
  int index = no_step;
};

/// Each point stores to an element of its own.
struct Map {};

/// A fold in any order, along the axes where the target stands still.
struct Reduce {
  const Op* fold;
  bool clears;
};

/// A reduction of one op on two operands that share a reduced axis, and of which one is used again
/// along an axis that is kept. It sums in the type of that op.
struct Product : Reduce {
  Semiring semiring;
  /// What each operand is read as or has been rounded to; `none` if it is computed.
  std::array<Type, 2> stored;
  /// Both operands are loads that no index moves.
  bool reads_plainly;
};

/// A reduction that carries several values, from their neutral ones. The write's own target and
/// value are the first part.
struct Tuples {
  TupleFold fold;
  /// Their targets are temporaries, laid out as the first's is. No statement reads them unless one
  /// reads the first too, so passes can follow that alone.
  std::vector<Store> others;
};

/// A fold in any order into windows that overlap. Back ends cut it into reductions.
struct Windows {
  const Op* fold;
};

/// Each point stores the fold of the values up to its own along one axis, to an element of its own.
struct Scan {
  const Op* fold;
  /// The index along that axis. As an access, it follows every change to the space.
  Access position;

  /// It has more than one point.
  std::size_t axis() const {
    return std::ranges::find(position.strides, 1) - position.strides.begin();
  }
};

/// Has no target, and throws unless every value is at least 0 and below `limit`.
struct Check {
  /// Throws the error, given a value that fails.
  using Complaint = std::function<void(std::int64_t value)>;

  std::int64_t limit;
  Complaint complaint;

  void require(std::int64_t value) const {
    if (value < 0 || value >= limit) complaint(value);
  }
};

/// Runs a function of the library at each point, or a loop's body at each in turn. Its value is an
/// index that stands for any, so passes take its operands as gathered and its targets as scattered.
struct Call {
  /// It has one of these.
  std::shared_ptr<const LibraryCall> library{};
  std::shared_ptr<const LoopBody> loop{};
  /// Loads.
  std::vector<int> operands{};
  /// What a loop writes beside its counter, which is the target.
  std::vector<Access> others{};
};

/// The statements from here to the matching `End` run once for each point of this one's axis, and
/// its target counts them. The planner makes a `Call` of them before any other pass.
struct Begin {
  bool runs_backward;
};
struct End {};

using Any =
    std::variant<Scatter, Map, Reduce, Product, Tuples, Windows, Scan, Check, Call, Begin, End>;

}  // namespace kind
}  // namespace weft::detail
