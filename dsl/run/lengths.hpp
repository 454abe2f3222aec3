// A routine's run-time lengths: what the user has set, or else what its inputs hold.
#pragma once
#include "dsl/graph/node.hpp"

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace weft::detail {

class RunTimeLengths {
 public:
  void note_capacities(const Shape& shape);
  void set(std::string_view name, std::int64_t value);
  /// Before a call. Throws if it would read more of an input than that was set to.
  void follow(std::span<Node* const> inputs);

  bool empty() const { return lengths_.empty(); }
  /// It stays where it is once every capacity has been noted.
  const std::int64_t& value_of(std::string_view name) const;
  /// Notes in a node that its value, of this shape, was computed with these lengths.
  void cut(Node& node, const Shape& shape) const;

 private:
  struct Length {
    std::string_view name;
    std::int64_t capacity, value;
    bool is_set = false;
    /// The input that gives the value, unless it is set.
    const Node* source = nullptr;
  };

  void follow(const Node& input, std::string_view name, std::int64_t extent);

  std::vector<Length> lengths_;
};

}  // namespace weft::detail
