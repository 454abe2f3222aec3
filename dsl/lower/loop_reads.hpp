// What the statements of a loop read, which says where its gradients can go.
#pragma once
#include "dsl/ir/builder.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <cstddef>
#include <map>
#include <span>
#include <vector>

namespace weft::detail {

/// The buffers that the step reads from outside, and that may have a gradient. Its own temporaries
/// are those from `first_buffer` on.
std::vector<int> captured_by(std::span<const Statement> step, std::span<const Buffer> buffers,
                             std::size_t first_buffer);

/// The real and complex buffers that each buffer is computed from, in any turn.
class Sources {
 public:
  Sources() = default;
  explicit Sources(std::span<const Statement> loop);

  /// These buffers, and all that they are computed from.
  boost::unordered_flat_set<int> of(std::vector<int> buffers) const;

 private:
  std::multimap<int, int> loads_;
};

}  // namespace weft::detail
