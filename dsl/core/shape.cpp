#include <weft/shape/shape.hpp>
#include "dsl/core/dimensions.hpp"
#include "dsl/core/fail.hpp"
#include "dsl/core/locks.hpp"
#include "dsl/core/shape_data.hpp"

#include <algorithm>
#include <ostream>
#include <set>

namespace weft {
namespace detail {
namespace {

/// Labels and names live as long as the program, so that axes can be copied freely.
std::string_view intern(std::string_view text) {
  static auto* const texts = new std::set<std::string, std::less<>>;
  const auto lock = lock_global(Global::names);
  const auto found = texts->find(text);
  return found != texts->end() ? *found : *texts->emplace(text).first;
}

std::vector<Axis> axes_with(std::span<const std::int64_t> extents) {
  std::vector<Axis> axes;
  for (const std::int64_t extent : extents) {
    if (extent < -1) fail("a shape can't have the extent {}", extent);
    axes.push_back({extent == -1 ? Axis::dynamic : extent});
  }
  return axes;
}

std::uint64_t code_of(const ShapeData& shape) {
  constexpr std::size_t most_axes = 4, extent_bits = 48;
  const std::size_t rank = shape.axes.size(), bits = extent_bits / rank;
  if (rank > most_axes || shape.has_texts) return 0;
  std::uint64_t extents = 0;
  for (const Axis& axis : shape.axes) {
    if (static_cast<std::uint64_t>(axis.extent) >> bits != 0) return 0;
    extents = extents << bits | axis.extent;
  }
  const std::uint64_t rows = (rank * 5 + shape.batch_rank) * 5 + shape.output_rank;
  return extents << 16U | rows << 8U | 255U;
}

Shape parse_shape(std::string_view text) {
  Sketch sketch;
  const Message error = read_sketch(text, sketch);
  if (!error.empty()) fail("shape \"{:.200}\": {}", text, error.view());
  return shape_from(sketch);
}

}  // namespace
}  // namespace detail

Shape::Shape(std::span<const std::int64_t> output_extents)
    : Shape({}, {}, detail::axes_with(output_extents)) {}

Shape::Shape(std::string_view text) : Shape(detail::parse_shape(text)) {}

Shape::Shape(std::span<const Axis> batch, std::span<const Axis> input,
             std::span<const Axis> output) {
  const std::size_t rank = batch.size() + input.size() + output.size();
  if (rank == 0) return;
  if (rank > detail::max_rank)
    detail::fail("a shape has at most {} axes, not {}", detail::max_rank, rank);
  data_ = detail::make_ref<detail::ShapeData>();
  data_->batch_rank = batch.size();
  data_->output_rank = output.size();
  // Empty axes don't excuse the others, whose product is a stride.
  std::int64_t span = 1;
  bool empty = false, dynamic = false;
  for (const std::span<const Axis> row : {batch, output, input}) {
    for (const Axis& axis : row) {
      if (axis.extent < 0 && axis.extent != Axis::dynamic)
        detail::fail("a shape can't have the extent {}", axis.extent);
      Axis& kept = data_->axes.emplace_back(Axis{axis.extent});
      if (!axis.label.empty()) kept.label = detail::intern(axis.label);
      if (!axis.name.empty()) kept.name = detail::intern(axis.name);
      span = detail::checked_product(span, std::max<std::int64_t>(axis.extent, 1));
      data_->has_texts = data_->has_texts || !axis.label.empty() || !axis.name.empty();
      empty = empty || axis.extent == 0;
      dynamic = dynamic || axis.extent < 0;
    }
  }
  data_->size = dynamic ? -1 : empty ? 0 : span;
  data_->code = detail::code_of(*data_);
}

std::span<const Axis> Shape::axes() const {
  return data_ ? std::span<const Axis>(data_->axes.data(), data_->axes.size())
               : std::span<const Axis>();
}
std::span<const Axis> Shape::batch() const { return axes().first(data_ ? data_->batch_rank : 0); }
std::span<const Axis> Shape::output() const {
  return data_ ? axes().subspan(data_->batch_rank, data_->output_rank) : axes();
}
std::span<const Axis> Shape::input() const {
  return axes().subspan(batch().size() + output().size());
}

int Shape::rank() const { return static_cast<int>(axes().size()); }

std::int64_t Shape::operator[](int axis) const {
  const std::int64_t extent = axes()[detail::find_axis(*this, axis)].extent;
  if (extent < 0)
    detail::fail("axis {} of shape {} has no extent until an input is set; a Dim captures it", axis,
                 *this);
  return extent;
}

std::int64_t Shape::size() const {
  if (data_ && data_->size < 0)
    detail::fail("shape {} has an extent that isn't a number yet", *this);
  return data_ ? data_->size : 1;
}

bool operator==(const Shape& a, const Shape& b) {
  return a.data_.get() == b.data_.get() ||
         (a.batch().size() == b.batch().size() && a.output().size() == b.output().size() &&
          std::ranges::equal(a.axes(), b.axes()));
}

std::string to_string(const Shape& shape) { return detail::to_string(detail::sketch_of(shape)); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  const std::string text = to_string(shape);
  return stream.write(text.data(), static_cast<std::streamsize>(text.size()));
}

}  // namespace weft

fmt::format_context::iterator fmt::formatter<weft::Shape>::format(const weft::Shape& shape,
                                                                  format_context& context) {
  return fmt::format_to(context.out(), "{}", weft::to_string(shape));
}
