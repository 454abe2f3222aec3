// Recognises a softmax by its algebra, however it was spelt: exp(x - c) over the sum of the same
// along some axes, where the shift c is the same along those. A sum of 0 may be replaced by 1.
#pragma once
#include "dsl/ir/statement.hpp"

#include <functional>
#include <optional>
#include <vector>

namespace weft::detail {

/// The statement that alone writes a temporary, or null for a buffer that mustn't be looked into.
using WriterOf = std::function<const Statement*(int buffer)>;

/// Its steps and accesses are over the space of the statement that it was found from.
struct Softmax {
  Formula formula;
  int x = no_step, shift = no_step;
  /// The weights are `scale(exponentials, normaliser)`, which divides or multiplies.
  const Op* scale = nullptr;
  int normaliser = no_step;
  /// Where the sums are.
  Access total;
  /// Which operand of a product the weights are.
  int factor = 0;
  /// The buffers that hold the weights, from the last copy to the first; and the exponentials.
  std::vector<int> weights, exponentials;
};

/// The softmax whose weights a pointwise statement stores, if it does.
std::optional<Softmax> find_softmax(const Statement& map, const WriterOf& writer_of);

/// The softmax whose weights are either factor of a sum of products within its rows.
std::optional<Softmax> find_softmax_factor(const Statement& product, const WriterOf& writer_of);

/// Where the largest x of each row is, if the shift follows from that.
std::optional<Access> find_maximum(Softmax& softmax, const Space& space, const WriterOf& writer_of);

/// Whether some statements are worth a search.
bool has_exponentials(std::span<const Statement> statements);

}  // namespace weft::detail
