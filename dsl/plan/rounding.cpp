// Under `Precision::fast`, a float that a product multiplies by a 16-bit operand is first rounded
// to that type, so that the machine's instructions for 16 bits can take both. The gradients of that
// product then meet the rounded value. Here a1 and v3 are bf16:
//
//   a2[i,j] =:+ v0[i,k] * a1[k,j]    ->    v3 =: v0;  a2[i,j] =:+ v3[i,k] * a1[k,j]
#include "dsl/ir/product.hpp"
#include "dsl/plan/operand_copies.hpp"
#include "dsl/plan/passes.hpp"

#include <map>
#include <set>

namespace weft::detail {
namespace {

bool sums_products_of_floats(const Statement& statement) {
  return is_matrix_product(statement) && statement.formula[statement.value].type == Type::f32 &&
         statement.as<kind::Product>()->semiring == Semiring::plus_times;
}

class Rounder {
 public:
  Rounder(const Program& program, const Machine& machine) : machine_(machine), scores_(program) {
    for (const Statement& statement : program.statements) {
      const Step& root = statement.formula[statement.value];
      if (statement.is<kind::Map>() && root.is_plain_load() &&
          is_half(program.buffers[statement.target.buffer].type))
        stored_as_half_.insert(root.access.buffer);
      if (!sums_products_of_floats(statement)) continue;
      for (const int factor : {0, 1}) {
        const Step &own = factor_of(statement, factor), &other = factor_of(statement, 1 - factor);
        if (own.stored == Type::f32 && is_half(other.stored))
          rounded_.try_emplace(own.access.buffer, other.stored);
      }
    }
  }

  /// The type for both operands, or `none`.
  Type type_for(const Statement& product) const {
    if (!sums_products_of_floats(product) || !fills_word_tiles(product.space, product))
      return Type::none;
    const bool has_scores = scores_.are_read_by(product);
    // The gradient of 16-bit weights, or of attention's values, is a product of two floats. One of
    // them is rounded elsewhere, which says nothing for the products of a model's other layers.
    const bool serves_halves =
        is_backward(product) && (has_scores || stored_as_half_.contains(product.target.buffer));
    Type type = Type::none;
    for (const int factor : {0, 1}) {
      const Step& load = factor_of(product, factor);
      if (is_half(load.stored))
        return suits(product, load.stored, has_scores) ? load.stored : Type::none;
      const auto known = rounded_.find(load.access.buffer);
      if (serves_halves && known != rounded_.end() && !scores_.has(load.access.buffer))
        type = known->second;
    }
    return type != Type::none && suits(product, type, has_scores) ? type : Type::none;
  }

 private:
  static bool is_backward(const Statement& product) {
    return product.phase == Statement::Phase::backward;
  }

  bool suits(const Statement& product, Type half, bool has_scores) const {
    // The gradient of a mean loss is often below f16's least value, of 6e-8.
    if (half == Type::f16 && is_backward(product)) return false;
    return machine_.widens_operands || (!has_scores && machine_.multiplies_words(half, half));
  }

  const Machine& machine_;
  Scores scores_;
  /// The floats that meet a 16-bit operand, and its type.
  std::map<int, Type> rounded_;
  /// The floats that are copied to a 16-bit buffer.
  std::set<int> stored_as_half_;
};

}  // namespace

void round_factors(Program& program, const Machine& machine) {
  const Rounder rounder(program, machine);
  copy_operands(program, [&](const Statement& product, const Step& load) {
    const Type type = rounder.type_for(product);
    return load.stored == Type::f32 && type != Type::none ? type : load.stored;
  });
}

}  // namespace weft::detail
