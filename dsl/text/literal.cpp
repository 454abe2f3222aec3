#include "dsl/text/literal.hpp"
#include <weft/text/literal.hpp>
#include "dsl/core/numbers.hpp"
#include "dsl/graph/node.hpp"
#include "dsl/text/source.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace text {
namespace {

int row_opened_by(std::string_view token) {
  return static_cast<int>(std::ranges::find(brackets, token, &Brackets::open) - brackets);
}

}  // namespace

NodeRef Literal::array(Type type, Quantisation quantisation) const {
  Stored stored = Stored::allocate(type, shape, quantisation);
  for (std::int64_t i = 0; i < std::ssize(numerals); ++i) {
    write_cell(type, stored.storage->memory, i, read_numeral(numerals[i], type, quantisation));
  }
  return array_node(std::move(stored));
}

void LiteralBuilder::shape(std::string_view token) {
  shape_token_ = token;
  try {
    stated_ = Shape(token.substr(0, token.size() - 1));
  } catch (const Error& error) {
    fail_in(token, "{}", error.what());
  }
}

void LiteralBuilder::open(std::string_view token) {
  const int row = row_opened_by(token);
  if (open_.size() == axes_.size()) add_axis(token, row);
  const int first_row = axes_[open_.size()].row;
  if (row != first_row) {
    fail_in(token, "expected '{}', which opens the first list at this depth",
            brackets[first_row].open);
  }
  count_item();
  open_.push_back({token});
}

void LiteralBuilder::add_axis(std::string_view token, int row) {
  if (!literal_.numerals.empty()) {
    fail_in(token, "the literal is ragged: this is a list, but the first item is a number");
  }
  if (axes_.size() == max_rank) fail_in(token, "a literal has at most {} axes", max_rank);
  if (!axes_.empty() && row < axes_.back().row) {
    fail_in(token, "{} axes go outside {} axes, as in [|[(1, 2)]|]", row_names[row],
            row_names[axes_.back().row]);
  }
  axes_.push_back({{}, row});
}

void LiteralBuilder::number(std::string_view token) {
  if (open_.size() < axes_.size()) {
    fail_in(token, "the literal is ragged: this is a number, but the first item is a list");
  }
  count_item();
  literal_.numerals.push_back(token);
  literal_.form = std::max(literal_.form, form_of(token));
}

void LiteralBuilder::count_item() {
  if (!open_.empty()) ++open_.back().count;
}

void LiteralBuilder::close(std::string_view token) {
  const OpenList list = open_.back();
  open_.pop_back();
  Dimension& dimension = axes_[open_.size()];
  if (token != brackets[dimension.row].close) {
    fail_in(token, "expected '{}' to close '{}'", brackets[dimension.row].close, list.token);
  }
  if (dimension.axis.extent == Axis::unknown) dimension.axis.extent = list.count;
  if (dimension.axis.extent != list.count) {
    fail_in(list.token, "the literal is ragged: this list has {}, but the first has {}",
            counted(list.count, "item"), dimension.axis.extent);
  }
}

Shape LiteralBuilder::stated_shape(const Shape& found) const {
  const Shape& stated = *stated_;
  if (!is_static(stated) || has_lengths(stated)) {
    fail_in(shape_token_, "a literal's extents are numbers, as in rgb=3");
  }
  // Output axes may stand for any rows, and one empty list for any empty shape.
  const bool plain = found.output().size() == found.axes().size();
  const bool empty = found.size() == 0 && stated.size() == 0;
  if (empty && found.rank() == 1) return stated;
  const Dimensions wanted = dimensions_of(stated);
  const auto fits = [&](const Dimension& a, const Dimension& b) {
    return a.axis.extent == b.axis.extent && (plain || a.row == b.row);
  };
  const std::size_t shown = empty ? std::min(axes_.size(), wanted.size()) : wanted.size();
  if (!std::ranges::equal(axes_, std::span(wanted).first(shown), fits)) {
    fail_in(shape_token_, "the shape is {}, but the values have shape {}", stated, found);
  }
  return stated;
}

Literal LiteralBuilder::finish() {
  const Shape found = shape_from(axes_);
  literal_.shape = stated_ ? stated_shape(found) : found;
  if (literal_.numerals.empty()) literal_.form = Form::whole;
  return std::exchange(*this, {}).literal_;
}

}  // namespace text

NodeRef parse_literal_node(std::string_view text, Type type, Quantisation quantisation) {
  check_scale(quantisation);
  const text::Source source("literal", text, text::Source::Kind::literal);
  return source.pointing(
      [&] { return text::parse_literal(source.plain()).array(type, quantisation); });
}

}  // namespace weft::detail
