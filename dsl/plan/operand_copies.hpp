// Has products read copies of their operands in another type.
#pragma once
#include "dsl/ir/statement.hpp"

#include <functional>

namespace weft::detail {

/// The type that a product's load is to read, which may be the one that it does.
using TypeOfOperand = std::function<Type(const Statement& product, const Step& load)>;

/// Each copy is made once, for all the matrix products that read the same elements as that type.
void copy_operands(Program& program, const TypeOfOperand& wanted);

}  // namespace weft::detail
