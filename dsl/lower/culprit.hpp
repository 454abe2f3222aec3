// What an error in a call says of the op that caused it. A plan may outlive the op's node.
#pragma once
#include "dsl/graph/node.hpp"
#include "dsl/ir/statement.hpp"

#include <string>

namespace weft::detail {

struct Culprit {
  Where where;
  std::string op;

  explicit Culprit(const Origin& origin) {
    if (origin.node == nullptr) return;
    where = origin.node->where;
    op = origin.node->op_name;
  }
};

}  // namespace weft::detail
