// What a checkpoint of some code holds, and under which names.
#pragma once
#include <weft/graph/code.hpp>
#include "dsl/graph/node.hpp"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail::io {

/// `w`, `w#2`, `w#3`. A label's own `#` is doubled, so that no two names are the same.
std::string checkpoint_name(std::string_view label, int occurrence);

struct CheckpointLeaf {
  Node* node;
  std::string name{};
  /// Its rank, in the order of the graph, among those that only their order of creation tells
  /// apart.
  std::optional<int> place{};
  /// Only the updates that a layer's result carries reach it.
  bool is_carried = false;
  /// Its gradient lasts from one call to the next.
  bool keeps_gradient = false;
};

struct CheckpointContents {
  explicit CheckpointContents(const Code& code);

  /// Names the leaves in their present order.
  void give_names();

  /// Repeats of a label are in order of creation, and state in that of its parameters.
  std::vector<CheckpointLeaf> leaves;
  std::map<std::string, int> occurrences;
  bool updates_parameters = false;
};

}  // namespace weft::detail::io
