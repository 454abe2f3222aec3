// Words that are equal for two things only if the same plan serves both.
#pragma once
#include <weft/core/number.hpp>
#include <weft/expr/movement.hpp>
#include "dsl/core/shape_data.hpp"
#include "dsl/core/small_vector.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace weft::detail {

/// A whole number, an enum or an address.
template <class T>
concept OneWord = std::is_scalar_v<T> && !std::is_floating_point_v<T>;

/// Whatever has a varying size starts with that, so no two lists of things give the same words.
class Signature {
 public:
  /// Things that each fit a byte, as one word.
  static std::uint64_t packed(OneWord auto... parts) {
    static_assert(sizeof...(parts) <= 8);
    std::uint64_t word = 0;
    ((word = word << 8U | static_cast<std::uint8_t>(parts)), ...);
    return word;
  }

  void add(OneWord auto... parts) {
    std::uint64_t* next = room_for(sizeof...(parts));
    ((*next++ = word_of(parts)), ...);
  }
  void add(std::span<const std::int64_t> numbers) {
    std::uint64_t* next = room_for(numbers.size());
    for (const std::int64_t number : numbers) *next++ = number;
  }
  void add(std::string_view text) {
    std::uint64_t* const first = room_for(1 + (text.size() + 7) / 8);
    first[(text.size() + 7) / 8] = 0;
    *first = text.size();
    std::ranges::copy(text, reinterpret_cast<char*>(first + 1));
  }
  void add(Quantisation quantisation) { add(std::bit_cast<std::uint64_t>(quantisation)); }
  void add(const Number& number) {
    add(number.type);
    add(std::bit_cast<std::array<std::int64_t, 2>>(number.bits));
  }
  void add(const Range& range) { add(range.begin, range.end, range.step); }
  void add(const Window& window) { add(window.size, window.step, window.dilation); }
  void add(const AxisId& axis) {
    add(axis.position);
    add(axis.label);
  }
  void add(const Axes& axes) {
    add(axes.ids.size());
    for (const AxisId& axis : axes.ids) add(axis);
  }
  void add(const Shape& shape) {
    const ShapeData* const data = data_of(shape);
    if (data == nullptr || data->code != 0) return add(data == nullptr ? 0 : data->code);
    std::uint64_t* next = room_for(1 + data->axes.size());
    *next++ = packed(data->axes.size(), data->batch_rank, data->output_rank, data->has_texts);
    for (const Axis& axis : data->axes) *next++ = axis.extent;
    if (!data->has_texts) return;
    for (const Axis& axis : data->axes) {
      add(axis.label);
      add(axis.name);
    }
  }

  friend bool operator==(const Signature& a, const Signature& b) {
    return std::ranges::equal(a.words(), b.words());
  }
  /// A hash table mixes this further.
  friend std::size_t hash_value(const Signature& signature) {
    std::uint64_t hash = 0;
    for (const std::uint64_t word : signature.words()) hash = std::rotl(hash, 11) + word;
    return hash;
  }

 private:
  template <class T>
  static std::uint64_t word_of(T part) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::uintptr_t>(part);
    } else {
      return static_cast<std::uint64_t>(part);
    }
  }

  std::span<const std::uint64_t> words() const { return {words_.data(), size_}; }

  std::uint64_t* room_for(std::size_t count) {
    if (size_ + count > words_.size()) grow(count);
    return words_.data() + std::exchange(size_, size_ + count);
  }
  [[gnu::cold]] void grow(std::size_t count) {
    words_.resize(2 * words_.size() + count, boost::container::default_init);
  }

  /// Sized ahead, since a small vector's own growth is too slow for each word.
  SmallVector<std::uint64_t, 64> words_{64, boost::container::default_init};
  std::uint32_t size_ = 0;
};

}  // namespace weft::detail
