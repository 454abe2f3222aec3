// Ways to make an array.
#pragma once
#include <weft/array/array.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace weft {
namespace detail {

/// A number, or a braced list of these.
struct NestedList {
  template <Element T>
  NestedList(T value) : number(value), is_number(true) {}
  NestedList(std::initializer_list<NestedList> list);

  Number number;
  bool is_number = false;
  std::vector<NestedList> items;
};

NodeRef nested_array(Type type, const NestedList& list, std::span<const std::string_view> labels);
NodeRef repeated_array(Type type, const Shape& shape, std::span<const Number> pattern);
NodeRef range_array(Type type, const Number& start, const Number& stop, const Number& step);
NodeRef spaced_array(Type type, double first, double last, std::int64_t count);
NodeRef identity_array(Type type, std::int64_t rows, std::int64_t columns);
/// Empty strides mean packed. `owner`, if any, is released with the last array that uses `data`.
NodeRef borrowed_array(Type type, void* data, const Shape& shape, Index strides,
                       Ref<Counted> owner = {});
/// Marks a borrowed array, so that a write to it is an error.
NodeRef read_only(NodeRef array);
void require_span_size(const Shape& shape, std::size_t size);
/// Steps to the next index in row-major order. False after the last.
bool advance(std::span<std::int64_t> index, const Shape& shape);

}  // namespace detail

template <Element T = float>
Array<T> full(const Shape& shape, const detail::Number& value) {
  return Array<T>(detail::Wrap{detail::filled_array(detail::type_of<T>, shape, value)});
}

template <Element T = float>
Array<T> zeros(const Shape& shape) {
  return full<T>(shape, 0);
}

template <Element T = float>
Array<T> ones(const Shape& shape) {
  return full<T>(shape, 1);
}

template <Element T>
Array<T> scalar(T value) {
  return full<T>({}, value);
}

/// The pattern, over and over in memory order.
template <Element T = float>
Array<T> repeated(const Shape& shape, std::initializer_list<detail::Number> pattern) {
  return Array<T>(detail::Wrap{detail::repeated_array(detail::type_of<T>, shape, pattern)});
}

/// From `start` up to, but without, `stop`.
template <Element T = float>
Array<T> arange(const detail::Number& start, const detail::Number& stop,
                const detail::Number& step = 1) {
  return Array<T>(detail::Wrap{detail::range_array(detail::type_of<T>, start, stop, step)});
}

template <Element T = float>
Array<T> arange(const detail::Number& stop) {
  return arange<T>(0, stop);
}

/// Evenly spaced, with both ends.
template <Element T = float>
Array<T> linspace(double first, double last, std::int64_t count) {
  return Array<T>(detail::Wrap{detail::spaced_array(detail::type_of<T>, first, last, count)});
}

/// Ones on the diagonal, and zeros elsewhere.
template <Element T = float>
Array<T> eye(std::int64_t rows, std::int64_t columns) {
  return Array<T>(detail::Wrap{detail::identity_array(detail::type_of<T>, rows, columns)});
}

template <Element T = float>
Array<T> eye(std::int64_t size) {
  return eye<T>(size, size);
}

/// `array_of<float>({{1, 0, 0}, {0, 1, 0}}, {"pixel", "rgb"})`. Labels are optional.
template <Element T = float>
Array<T> array_of(const detail::NestedList& values,
                  std::initializer_list<std::string_view> labels = {}) {
  return Array<T>(detail::Wrap{detail::nested_array(detail::type_of<T>, values, labels)});
}

/// Each element is `function(index)`, where the index is a span in memory order.
template <Element T = float, class Function>
Array<T> tabulate(const Shape& shape, Function function) {
  std::vector<T> values;
  values.reserve(static_cast<std::size_t>(shape.size()));
  std::vector<std::int64_t> index(shape.axes().size());
  for (bool more = shape.size() > 0; more; more = detail::advance(index, shape)) {
    values.push_back(static_cast<T>(function(std::span<const std::int64_t>(index))));
  }
  return Array<T>(shape, values);
}

/// An array over the caller's memory, which must outlive it. Strides count elements.
template <Element T>
Array<T> view_of(T* data, const Shape& shape, const std::vector<std::int64_t>& strides = {}) {
  static_assert(detail::facts(detail::type_of<T>).bits >= 8, "4-bit arrays own their memory");
  return Array<T>(detail::Wrap{detail::borrowed_array(detail::type_of<T>, data, shape, strides)});
}

/// A write to a view of const data throws.
template <Element T>
Array<T> view_of(const T* data, const Shape& shape, const std::vector<std::int64_t>& strides = {}) {
  const Array<T> view = view_of(const_cast<T*>(data), shape, strides);
  return Array<T>(detail::Wrap{detail::read_only(node_of(view))});
}

/// The shape must have as many elements as the span.
template <class T, std::size_t Extent>
  requires Element<std::remove_const_t<T>>
Array<std::remove_const_t<T>> view_of(std::span<T, Extent> values, const Shape& shape) {
  detail::require_span_size(shape, values.size());
  return view_of(values.data(), shape);
}

template <class T, std::size_t Extent>
  requires Element<std::remove_const_t<T>>
Array<std::remove_const_t<T>> view_of(std::span<T, Extent> values) {
  return view_of(values.data(), Shape{values.size()});
}

}  // namespace weft
