// A loop's gradient computes each step again. Where the results of the step's products take little
// more room than its carries and slices do, the loop stores them, and they are read instead.
#pragma once
#include "dsl/lower/turns.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::detail {

class SavedProducts {
 public:
  /// Stores those among the statements from `first` up to `end`, within `room` elements a turn.
  void save(const Turns& turns, std::size_t first, std::size_t end, std::int64_t room);
  /// The same statements have been emitted again from `first` on, and have been differentiated.
  void read_instead(const Turns& turns, std::size_t first) const;

 private:
  struct Saved {
    /// Of the statement that computes it, within the step.
    std::size_t place;
    const Node* node;
    Value stacked;
  };

  std::vector<Saved> saved_;
};

}  // namespace weft::detail
