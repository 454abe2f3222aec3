// Which statement alone writes each buffer, among some statements of a program that may grow.
#pragma once
#include "dsl/ir/statement.hpp"

#include <cstddef>
#include <vector>

namespace weft::detail {

class Writers {
 public:
  /// Of those from `first` on.
  Writers(const Program& program, std::size_t first)
      : program_(program), places_(program.buffers.size(), none) {
    for (std::size_t at = first; at < program.statements.size(); ++at) {
      const int target = program.statements[at].target.buffer;
      if (target != no_buffer)
        places_[target] = places_[target] == none ? static_cast<int>(at) : several;
    }
  }

  /// Null if none or several do. The pointer lasts until a statement is added.
  const Statement* sole_writer(int buffer) const {
    const bool is_sole = buffer < std::ssize(places_) && places_[buffer] >= 0;
    return is_sole ? &program_.statements[places_[buffer]] : nullptr;
  }

 private:
  static constexpr int none = -1, several = -2;

  const Program& program_;
  std::vector<int> places_;
};

}  // namespace weft::detail
