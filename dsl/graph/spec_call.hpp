// A parsed spec with the extents that one call gives it.
#pragma once
#include <weft/expr/specs.hpp>
#include "dsl/graph/shape_rules.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace weft::detail {

using AxesOfDims = boost::unordered_flat_map<const Node*, std::vector<Axis>>;

class SpecCall {
 public:
  /// Parses, or throws with the reason and the position.
  SpecCall(std::string_view function, std::string_view text, Use use, int operands,
           std::span<const Argument> arguments);
  explicit SpecCall(const Spec& shared) : spec_(&shared) {}

  const Spec& spec() const { return *spec_; }

  /// Adds to each side what the others say. `nodes` name them in errors.
  void match(std::span<const NodeRef> nodes, std::span<Sketch> sides, bool guessing) const;
  /// For settled operands. The `Dim`s that were empty capture their extents.
  Matcher match_settled(std::span<const NodeRef> nodes, std::span<Sketch> sides) const;
  /// Notes the axes that each `Dim` stands for in this match.
  void publish_dims(const Matcher& matcher, AxesOfDims& all) const;
  /// False if it has a `Dim`.
  bool sign(Signature& signature) const;

 private:
  struct Given {
    int id;
    bool is_variable;
    std::int64_t extent;
    NodeRef capture;

    std::span<const Axis> axes_in(const Matcher& matcher) const;
  };
  Matcher start(std::span<Sketch> sides, bool guessing) const;

  std::shared_ptr<const void> owner_;
  const Spec* spec_;
  std::vector<Given> dims_;
};

/// `spec_node`, for a number of arguments that is known only at run time.
NodeRef spec_node_of(const SpecFunction& function, std::string_view spec, Type type,
                     std::span<const Argument> arguments);

/// The sketches of these shapes, and an unknown one after them if the spec has a result.
std::vector<Sketch> sides_from(std::span<const Shape> shapes, bool with_result);

}  // namespace weft::detail
