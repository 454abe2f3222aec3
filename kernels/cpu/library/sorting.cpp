// Stable orders. Each element becomes an unsigned key that compares as it should, beside its place.
#include "dsl/core/fail.hpp"
#include "kernels/cpu/library/worker.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <type_traits>

namespace weft::detail::cpu {
namespace {

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// Both zeros have one key, and every NaN has the largest.
template <class T>
KeyOf<T> key_of(T value) {
  using Key = KeyOf<T>;
  constexpr Key top = Key{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Key>(value + T{});
    return value != value ? ~Key{} : bits ^ (top | (Key{} - (bits >> (8 * sizeof(T) - 1))));
  } else {
    return static_cast<Key>(value) ^ (std::is_signed_v<T> ? top : 0);
  }
}

template <class Key>
struct Entry {
  Key key;
  std::uint32_t place;

  friend bool operator<(const Entry& a, const Entry& b) {
    if constexpr (sizeof(Key) == 4) {
      return (std::uint64_t{a.key} << 32U | a.place) < (std::uint64_t{b.key} << 32U | b.place);
    } else {
      return a.key < b.key || (a.key == b.key && a.place < b.place);
    }
  }
};

/// By digits, from the lowest. It gives the one of the two ranges that has the result.
template <int Bits, class Key>
Entry<Key>* sort_by_digits(Entry<Key>* from, Entry<Key>* to, std::uint32_t count) {
  constexpr int digits = (8 * sizeof(Key) + Bits - 1) / Bits;
  constexpr Key mask = (1 << Bits) - 1;
  std::uint32_t counts[digits][mask + 1] = {};
  for (const Entry<Key>& entry : std::span(from, count)) {
    for (int digit = 0; digit < digits; ++digit)
      ++counts[digit][entry.key >> (digit * Bits) & mask];
  }
  for (int digit = 0; digit < digits; ++digit) {
    std::uint32_t* const next = counts[digit];
    if (next[from->key >> (digit * Bits) & mask] == count) continue;
    std::exclusive_scan(next, next + mask + 1, next, 0U);
    for (const Entry<Key>& entry : std::span(from, count))
      to[next[entry.key >> (digit * Bits) & mask]++] = entry;
    std::swap(from, to);
  }
  return from;
}

/// There is room for as many again after the entries.
template <class Key>
Entry<Key>* sorted(Entry<Key>* entries, std::int64_t count) {
  // The counts of the digits must be few beside the entries.
  constexpr std::int64_t least_for_bytes = 12 * sizeof(Key), least_for_wide_digits = 4096;
  const auto size = static_cast<std::uint32_t>(count);
  if (count >= least_for_wide_digits) return sort_by_digits<11>(entries, entries + count, size);
  if (count >= least_for_bytes) return sort_by_digits<8>(entries, entries + count, size);
  std::sort(entries, entries + count);
  return entries;
}

template <class T>
class Sorter final : public Worker {
 public:
  explicit Sorter(const LibraryCall& call)
      : order_(call.blocks[0]),
        line_(call.blocks[1]),
        flip_(call.function == Builtin::descending ? ~Key{} : 0),
        sifts_(flip_ != 0 && sieve_size() < line_.columns) {
    if (line_.columns > std::numeric_limits<std::uint32_t>::max())
      fail("a line of {} elements is too long to sort; the most is 2^32 - 1", line_.columns);
  }

  std::int64_t room_bytes() const override {
    return 2 * (sifts_ ? sieve_size() : line_.columns) * std::int64_t{sizeof(Entry<Key>)};
  }
  std::string describe() const override {
    return sifts_
               ? fmt::format("the {} largest of {}, through a sieve", order_.columns, line_.columns)
               : fmt::format("a stable sort of {}", line_.columns);
  }

  bool apply(std::span<const Starts> points, std::byte* room, int /*threads*/) const override {
    const auto* const line = reinterpret_cast<const T*>(points[0][1]);
    auto* entries = reinterpret_cast<Entry<Key>*>(room);
    if (sifts_) {
      sift(line, entries);
    } else {
      for (std::int64_t at = 0; at < line_.columns; ++at) entries[at] = entry_at(line, at);
    }
    entries = sorted(entries, sifts_ ? order_.columns : line_.columns);
    auto* const order = reinterpret_cast<std::int64_t*>(points[0][0]);
    for (std::int64_t at = 0; at < order_.columns; ++at)
      order[at * order_.across] = entries[at].place;
    return true;
  }

 private:
  using Key = KeyOf<T>;
  /// The elements that are compared with the bar at once.
  static constexpr std::int64_t run = 32;

  std::int64_t sieve_size() const { return 2 * order_.columns + 2 * run; }

  Entry<Key> entry_at(const T* line, std::int64_t at) const {
    return {static_cast<Key>(key_of(line[at * line_.across]) ^ flip_),
            static_cast<std::uint32_t>(at)};
  }

  static bool stay_below(const T* elements, T bar) {
    std::make_signed_t<Key> below = 0;
    for (std::int64_t at = 0; at < run; ++at) below += elements[at] <= bar ? 1 : 0;
    return below == run;
  }

  /// Leaves the wanted ones first, in the order of their places. An element is only kept if it
  /// beats the bar, which is the last of the best so far.
  void sift(const T* line, Entry<Key>* kept) const {
    const std::int64_t wanted = order_.columns;
    std::int64_t count = 0, at = 0;
    Entry<Key> bar{};
    const auto raise_bar = [&] {
      std::nth_element(kept, kept + wanted - 1, kept + count);
      count = wanted;
      bar = kept[wanted - 1];
    };
    for (; at < wanted; ++at) kept[count++] = entry_at(line, at);
    for (raise_bar(); at < line_.columns; at += run) {
      const std::int64_t end = std::min(at + run, line_.columns);
      if (line_.across == 1 && end == at + run && stay_below(line + at, line[bar.place])) continue;
      for (std::int64_t each = at; each < end; ++each) {
        kept[count] = entry_at(line, each);
        count += kept[count].key < bar.key ? 1 : 0;
      }
      if (count + run > sieve_size()) raise_bar();
    }
    raise_bar();
    std::sort(kept, kept + wanted, [](const auto& a, const auto& b) { return a.place < b.place; });
  }

  Block order_, line_;
  Key flip_;
  bool sifts_;
};

}  // namespace

std::unique_ptr<Worker> make_sorter(const LibraryCall& call, Type type) {
  switch (type) {
    case Type::f32: return std::make_unique<Sorter<float>>(call);
    case Type::f64: return std::make_unique<Sorter<double>>(call);
    case Type::i32: return std::make_unique<Sorter<std::int32_t>>(call);
    case Type::i64: return std::make_unique<Sorter<std::int64_t>>(call);
    case Type::u32: return std::make_unique<Sorter<std::uint32_t>>(call);
    default: return std::make_unique<Sorter<std::uint64_t>>(call);
  }
}

}  // namespace weft::detail::cpu
