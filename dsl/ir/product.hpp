// What the planner and every back end know of a product.
#pragma once
#include "dsl/ir/statement.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <vector>

namespace weft::detail {

/// The reduction as a product, if it is one.
std::optional<kind::Product> as_product(const Space& space, const Write& write,
                                        kind::Reduce reduce);

/// Whether it is a product of two loads, in a semiring that has matrix kernels for their type. The
/// planner keeps these as they are, and stores their operands.
bool is_matrix_product(const Write& write);

/// Whether it is a product of each row with each other, as attention's scores are, and so is much
/// larger than its operands. A layer's weights make no such thing.
bool is_quadratic(const Space& space, const Write& write, const std::vector<Buffer>& buffers,
                  std::int64_t deepest = std::numeric_limits<std::int64_t>::max());

/// The results of such products, and the values of their size that follow from them.
class Scores {
 public:
  explicit Scores(const Program& program);
  bool has(int buffer) const { return is_score_[buffer]; }
  bool are_read_by(const Statement& statement) const;

 private:
  std::vector<bool> is_score_;
};

/// Whether it is a real type of 16 bits.
inline bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }

/// The step of a product's operand 0 or 1.
inline const Step& factor_of(const Write& product, int operand) {
  return product.formula[product.formula[product.value].operands[operand]];
}

/// A word is the neighbours along a reduced axis that fill so many bytes.
inline constexpr std::int64_t word_bytes = 4;
inline std::int64_t terms_in_word(Type stored) {
  return std::max<std::int64_t>(word_bytes / size_of(stored), 1);
}
/// Whether an axis is reduced, and has all its points wherever it has any.
bool can_hold_words(const Space& space, const Write& product, int axis);
/// Whether an access is dense along an axis, and steps by whole words along the others.
bool has_words(const Space& space, const Access& access, int axis, std::int64_t terms);
/// The axis along which both factors are whole words, if there is one.
std::optional<int> word_axis(const Space& space, const Write& product);
/// Whether a product is deep and wide enough for tiles of words to beat the other kernels.
bool fills_word_tiles(const Space& space, const Write& product);
/// Whether it is a sum of products of words whose types a machine `multiplies`.
bool takes_words(const Space& space, const Write& product, bool (*multiplies)(Type, Type));

/// The factor that is a matrix of halves or of groups, with a row along the reduced axes for each
/// point of its kept ones. Of groups, those are whole rows from the start of a panel.
std::optional<int> narrow_weights(const Space& space, const Write& product,
                                  const std::vector<Buffer>& buffers);

/// A product's axes that are longer than 1, each list in the order of the space.
struct ProductAxes {
  ProductAxes(const Space& space, const Write& product);

  /// Kept axes along which both operands move, or neither.
  std::vector<int> batch;
  /// Kept axes along which only the first operand moves, and only the second.
  std::vector<int> m, n;
  /// Reduced axes.
  std::vector<int> k;
};

}  // namespace weft::detail
