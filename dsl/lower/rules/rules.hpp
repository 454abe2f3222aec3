// The kinds of rule that most ops are made of.
#pragma once
#include <weft/shape/match.hpp>
#include <weft/spec/parse.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/lower/indexed.hpp"

#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace weft::detail {

/// A rule that is just its lowering. It infers the result's shape by lowering on trial.
class Procedure : public Rule {
 public:
  struct Traits {
    bool view = false;
    /// The result has the first operand's shape, so inference runs backward too.
    bool same_shape = false;
  };
  using Lower = std::function<Value(Builder&, Values)>;

  Procedure(Traits traits, Lower lower) : traits_(traits), lower_(std::move(lower)) {}

  Shape result_shape(const Node& node, std::span<const Shape> inputs) const override;
  void refine(const Node& node, std::span<Sketch> sides, bool guessing) const override;
  Value lower(Lowering& lowering, const Node& node, Values operands) const override;
  bool is_view() const override { return traits_.view; }

 private:
  Traits traits_;
  Lower lower_;
};

NodeRef make_procedure(std::string_view name, Type type, std::initializer_list<NodeRef> operands,
                       Procedure::Traits traits, Procedure::Lower lower);

/// An op that reads its first operand at the indices in its second. It may be assigned to.
class Selection final : public Procedure {
 public:
  using Arrangement = std::function<Indexed(const Value& x, const Value& indices)>;
  explicit Selection(const Arrangement& arrangement);

  const Arrangement arrange;
};

/// Fills in the operands from a settled result, as far as only one answer gives that result.
void guess_operands(const Node& node, std::span<Sketch> sides);

/// Whether broadcasting against `other` would repeat the elements of `own`.
bool stretches(const Shape& own, const Shape& other);
/// Throws if two of the shapes that meet pointwise differ only in their rows. It is for inferred
/// shapes, in which extents are still names.
void refuse_crossed_rows(std::span<const Shape> shapes);

/// Makes the call throw unless every element of an integer total fits the type.
void check_total_fits(Builder& builder, const Value& total, Type type);

/// The shared spec of a meeting.
const Spec& spec_for(Meeting meeting, int operands, bool assigned = false);

/// A float holds every whole number up to this.
inline constexpr std::int64_t most_exact_float_count = std::int64_t{1} << 24U;

/// The type that a mean is summed in. A double keeps a total of integers exact.
constexpr Type averaging_type(Type element, Type mean) {
  return is_whole(element) ? Type::f64 : mean;
}

/// Turns a sum over these axes into their mean.
Value divide_by_count(Builder& builder, const Value& total, std::span<const Axis> reduced);

}  // namespace weft::detail
