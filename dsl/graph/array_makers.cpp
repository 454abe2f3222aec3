#include <weft/array/create.hpp>
#include "dsl/graph/node.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace weft::detail {
namespace {

Cell checked_cell(const Number& number, Type type) {
  check_constant(number, type);
  if (type == Type::boolean)
    return Cell::of<std::int32_t>(cell_of(number, Type::f64).as<double>() != 0 ? 1 : 0);
  return cell_of(number, type);
}

template <class NumberAt>
NodeRef array_from(Type type, const Shape& shape, NumberAt number_at) {
  Stored stored = Stored::allocate(type, shape);
  for (std::int64_t i = 0, count = shape.size(); i < count; ++i) {
    write_cell(type, stored.storage->memory, i, checked_cell(number_at(i), type));
  }
  return array_node(std::move(stored));
}

/// The whole number that `value` would be but for the rounding of doubles as large as `scale`, from
/// which it was computed; or else itself. Truncating 0.29 * 100 must give 29.
long double snapped(long double value, long double scale) {
  // Past this, the doubles' own error is too large to tell what was meant.
  constexpr long double most_slack = 1.0L / 1024;
  const long double whole = std::round(value);
  const long double slack = 4 * std::numeric_limits<double>::epsilon() * scale;
  return std::abs(value - whole) <= std::min(slack, most_slack) ? whole : value;
}

/// An evenly spaced value, on its way to this type.
Number spaced_number(Type type, long double value, long double scale) {
  if (!is_whole(type) || type == Type::boolean) return static_cast<double>(value);
  value = std::trunc(snapped(value, scale));
  if (value >= 0 && value < 0x1p64L) return static_cast<std::uint64_t>(value);
  if (value < 0 && value >= -0x1p63L) return static_cast<std::int64_t>(value);
  return static_cast<double>(value);
}

void flatten(const NestedList& list, std::span<const Axis> axes, std::vector<Number>& numbers) {
  if (list.is_number != axes.empty()) fail("a nested list mixes numbers and lists");
  if (list.is_number) return numbers.push_back(list.number);
  if (std::ssize(list.items) != axes[0].extent) {
    fail("a nested list is ragged: it has rows of {} and of {}", axes[0].extent, list.items.size());
  }
  for (const NestedList& item : list.items) flatten(item, axes.subspan(1), numbers);
}

}  // namespace

NodeRef filled_array(Type type, const Shape& shape, const Number& value) {
  return repeated_array(type, shape, {&value, 1});
}

NodeRef repeated_array(Type type, const Shape& shape, std::span<const Number> pattern) {
  if (pattern.empty()) fail("a repeated pattern needs at least one value");
  Stored stored = Stored::allocate(type, shape);
  // Two periods fill whole bytes in every type, and the rest is doubled from them.
  const std::int64_t period = std::ssize(pattern), count = std::min(2 * period, shape.size());
  for (std::int64_t i = 0; i < count; ++i) {
    write_cell(type, stored.storage->memory, i, checked_cell(pattern[i % period], type));
  }
  const std::int64_t total = bytes_for(type, shape.size());
  for (std::int64_t done = bytes_for(type, count); done < total; done *= 2) {
    std::memcpy(stored.storage->bytes() + done, stored.storage->bytes(),
                std::min(done, total - done));
  }
  return array_node(std::move(stored));
}

NestedList::NestedList(std::initializer_list<NestedList> list) : items(list) {}

NodeRef nested_array(Type type, const NestedList& list, std::span<const std::string_view> labels) {
  std::vector<Axis> axes;
  for (const NestedList* level = &list; !level->is_number; level = level->items.data()) {
    axes.push_back({std::ssize(level->items)});
    if (level->items.empty()) break;
  }
  if (!labels.empty() && labels.size() != axes.size()) {
    fail("a nested list of {} axes has {} labels", axes.size(), labels.size());
  }
  for (std::size_t i = 0; i < labels.size(); ++i) axes[i].label = labels[i];
  std::vector<Number> numbers;
  flatten(list, axes, numbers);
  return array_from(type, Shape({}, {}, axes), [&](std::int64_t i) { return numbers[i]; });
}

NodeRef range_array(Type type, const Number& start, const Number& stop, const Number& step) {
  const auto real = [](const Number& number) { return cell_of(number, Type::f64).as<double>(); };
  if (real(step) == 0) fail("a range's step can't be 0");
  if (is_whole(start.type) && is_whole(stop.type) && is_whole(step.type)) {
    const auto exact = [](const Number& number) -> __int128_t {
      if (number.type == Type::u64) return static_cast<std::uint64_t>(number.whole[0]);
      return number.whole[0];
    };
    const __int128_t first = exact(start), by = exact(step);
    const __int128_t count = (exact(stop) - first + by + (by > 0 ? -1 : 1)) / by;
    return array_from(
        type, Shape{static_cast<std::int64_t>(std::clamp<__int128_t>(count, 0, max_extent + 1))},
        [&](std::int64_t i) {
          const __int128_t value = first + i * by;
          return value < 0 ? Number(static_cast<std::int64_t>(value))
                           : Number(static_cast<std::uint64_t>(value));
        });
  }
  const double first = real(start), by = real(step), steps = (real(stop) - first) / by;
  if (std::isnan(steps)) fail("a range's ends and step must be numbers");
  const double count = std::ceil(
      static_cast<double>(snapped(steps, (std::abs(first) + std::abs(real(stop))) / std::abs(by))));
  return array_from(type, Shape{convert<std::int64_t>(std::max(count, 0.0))}, [&](std::int64_t i) {
    const double offset = static_cast<double>(i) * by;
    return spaced_number(type, first + offset, std::abs(first) + std::abs(offset));
  });
}

NodeRef spaced_array(Type type, double first, double last, std::int64_t count) {
  if (count < 0) fail("linspace can't make {} values", count);
  return array_from(type, Shape{count}, [&](std::int64_t i) {
    if (i == 0 || i == count - 1) return spaced_number(type, i == 0 ? first : last, 0);
    // Dividing last keeps whole numbers exact.
    const long double span = static_cast<long double>(last) - first;
    return spaced_number(type, first + span * i / (count - 1), std::abs(first) + std::abs(last));
  });
}

NodeRef identity_array(Type type, std::int64_t rows, std::int64_t columns) {
  if (rows < 0 || columns < 0) fail("eye can't make {} rows of {}", rows, columns);
  NodeRef array = filled_array(type, Shape{rows, columns}, 0);
  const Cell one = checked_cell(1, type);
  for (std::int64_t i = 0; i < std::min(rows, columns); ++i)
    write_cell(type, array->value.storage->memory, i * (columns + 1), one);
  return array;
}

NodeRef borrowed_array(Type type, void* data, const Shape& shape, Index strides,
                       Ref<Counted> owner) {
  if (!strides.empty() && strides.size() != shape.axes().size()) {
    fail("shape {} takes {} strides, not {}", shape, shape.rank(), strides.size());
  }
  if (data == nullptr && shape.size() > 0) fail("a view of shape {} has a null pointer", shape);
  Stored stored{{},
                shape,
                0,
                strides.empty() ? packed_strides(shape) : Strides(strides.begin(), strides.end())};
  std::int64_t count = shape.size() > 0 ? 1 : 0;
  for (int axis = 0; axis < shape.rank() && count > 0; ++axis) {
    const std::int64_t reach = checked_product(stored.strides[axis], shape[axis] - 1);
    stored.offset -= std::min<std::int64_t>(reach, 0);
    count = checked_product(count + std::abs(reach), 1);
  }
  stored.storage = make_ref<Storage>(
      type, static_cast<std::byte*>(data) - stored.offset * size_of(type), count, std::move(owner));
  return array_node(std::move(stored));
}

NodeRef read_only(NodeRef array) {
  array->value.storage->read_only = true;
  return array;
}

void require_span_size(const Shape& shape, std::size_t size) {
  if (std::cmp_not_equal(shape.size(), size))
    fail("shape {} has {} elements, but the span has {}", shape, shape.size(), size);
}

bool advance(std::span<std::int64_t> index, const Shape& shape) {
  for (std::size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
    if (++index[axis] < shape.axes()[axis].extent) return true;
  }
  return false;
}

}  // namespace weft::detail
