// What listings call a program's buffers.
#pragma once
#include "dsl/ir/notes.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// `w` for a label, `relu#6` for an op, `mean#7.t1` on the way to one, `∇w` for a gradient on its
/// way and `grad(w)` where it is stored. No two buffers have one name.
class BufferNames {
 public:
  BufferNames(const Notes& notes, std::span<const Buffer> buffers,
              std::span<const LengthCell> lengths = {});

  std::string operator()(int buffer);
  /// The tensor whose stored gradient it is, or null.
  const Node* gradient_owner(int buffer) const;

 private:
  std::string node_name(const Node& node) const;
  std::string stem(int buffer);

  const Notes& notes_;
  std::vector<std::string> names_;
  /// Null where several nodes have the label.
  boost::unordered_flat_map<std::string_view, const Node*> labels_;
  boost::unordered_flat_map<std::string, int> uses_;
};

}  // namespace weft::detail
