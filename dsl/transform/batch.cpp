#include "dsl/transform/batch.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/ir/notes.hpp"

#include <algorithm>

namespace weft::detail {

Dimensions stacked_dimensions(Dimensions slice, Dimension axis) {
  if (!slice.empty() && slice[0].row == batch_row) axis.row = batch_row;
  slice.insert(slice.begin(), axis);
  return slice;
}

Value Batch::emit_source(Loop& loop, const Term& term, const Value& target, std::int64_t stride) {
  const std::size_t place = builder_.program.statements.size();
  const bool outer = std::exchange(builder_.differentiable, false);
  loop.store(target, term);
  builder_.differentiable = outer;
  if (builder_.program.statements.size() > place) sources_.push_back({place, stride});
  return target;
}

Value Batch::slice_of(const Value& whole) {
  const Value first = whole.first_slice();
  Loop loop(builder_, first.shape);
  return emit_source(loop, loop.read(first),
                     builder_.temporary(whole.type, first.shape, builder_.quantisation_of(whole)),
                     whole.strides[0]);
}

Value Batch::index() {
  if (index_) return *index_;
  Loop loop(builder_, {});
  return index_.emplace(emit_source(loop, loop.index({}), builder_.temporary(Type::i64, {}), 1));
}

Value Batch::stacked(const Value& slice) const {
  const std::int64_t stride = is_spread(slice.buffer) ? strides_.at(slice.buffer) : 0;
  return slice.viewed(stacked_dimensions(slice.dimensions(), {axis_, row_, stride}));
}

void Batch::narrow() {
  for (const auto& [buffer, stride] : strides_) builder_.program.buffers[buffer].size = stride;
}

bool Batch::grow(int buffer) {
  if (buffer == no_buffer || is_spread(buffer) || sums_slices(buffer)) return false;
  Buffer& grown = builder_.program.buffers[buffer];
  if (grown.is_argument) {
    fail(
        "its function assigns to a leaf, and each slice would give that another value; return the "
        "values, and assign outside it");
  }
  strides_[buffer] = grown.size;
  if (builder_.notes) {
    Shape& shape = builder_.notes->buffers[buffer].shape;
    shape = stacked(Value::hollow(shape)).shape;
  }
  return true;
}

bool Batch::grow_results_of(const OwnRule& rule) {
  const auto differs = [&](const Value& result) { return is_spread(result.buffer); };
  if (std::ranges::none_of(rule.results, differs)) return false;
  return std::ranges::count_if(rule.results, [&](const Value& each) { return grow(each.buffer); }) >
         0;
}

bool Batch::differs_by_slice(const Statement& statement) const {
  return std::ranges::any_of(statement.accesses(),
                             [&](const Access* access) { return is_spread(access->buffer); });
}

void Batch::add_axis(Statement& statement) {
  statement.space.insert(statement.space.begin(), builder_.space_axis(axis_));
  for (Access* access : statement.accesses()) {
    access->strides.insert(access->strides.begin(),
                           is_spread(access->buffer) ? strides_.at(access->buffer) : 0);
  }
}

void Batch::spread(std::size_t first, std::span<const OwnRule> rules) {
  const std::span<Statement> statements = std::span(builder_.program.statements).subspan(first);
  for (const Source& source : sources_)
    grow(builder_.program.statements[source.place].target.buffer);
  // A buffer may be cleared long before the statement that makes it differ.
  std::vector<bool> differs(statements.size());
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t at = 0; at < statements.size(); ++at) {
      if (differs[at] || !differs_by_slice(statements[at])) continue;
      differs[at] = true;
      for_each_target(statements[at], [&](int target) { has_grown |= grow(target); });
    }
    for (const OwnRule& rule : rules) has_grown |= grow_results_of(rule);
  }
  for (const auto& [buffer, stride] : strides_)
    builder_.program.buffers[buffer].size = checked_product(stride, axis_.extent);
  for (std::size_t at = 0; at < statements.size(); ++at) {
    if (differs[at]) add_axis(statements[at]);
  }
  for (const auto [place, stride] : std::exchange(sources_, {})) {
    Statement& source = builder_.program.statements[place];
    Step& step = source.formula.steps.front();
    if (step.has_access()) step.access.strides[0] = stride;
    source.derivative = Statement::Derivative::guarded;
  }
  for (std::size_t at = 0; at < statements.size(); ++at) {
    if (differs[at]) statements[at].classify(statements[at].space);
  }
  if (!builder_.notes) return;
  for (auto op = builder_.notes->ops.rbegin(); op != builder_.notes->ops.rend() && op->end > first;
       ++op) {
    if (is_spread(op->result.buffer)) op->result = stacked(op->result);
  }
}

}  // namespace weft::detail
