// Gives buffers places in one block of memory, and takes them back.
#pragma once
#include "dsl/core/fail.hpp"
#include "dsl/core/rounding.hpp"
#include "dsl/ir/statement.hpp"

#include <cstdint>
#include <map>
#include <set>

namespace weft::detail {

/// Whole cache lines, and never none.
inline std::int64_t room_for(const Buffer& buffer) {
  return in_cache_lines(bytes_for(buffer.type, buffer.size) + 1);
}

/// Best fit, and neighbouring gaps join.
class Gaps {
 public:
  std::int64_t end = 0;

  std::int64_t take(std::int64_t size) {
    const auto fit = by_size_.lower_bound({size, 0});
    if (fit != by_size_.end()) {
      const auto [room, place] = *fit;
      remove(place);
      if (room > size) insert(place + size, room - size);
      return place;
    }
    std::int64_t place = end;
    if (!by_place_.empty() && by_place_.rbegin()->first + by_place_.rbegin()->second == end) {
      place = by_place_.rbegin()->first;
      remove(place);
    }
    if (__builtin_add_overflow(place, size, &end))
      fail("out of memory: the temporaries need more than 2^63 bytes");
    return place;
  }

  void give_back(std::int64_t place, std::int64_t size) {
    if (by_place_.contains(place + size)) size += remove(place + size);
    auto before = by_place_.lower_bound(place);
    if (before != by_place_.begin()) {
      --before;
      if (before->first + before->second == place) {
        place = before->first;
        size += remove(place);
      }
    }
    insert(place, size);
  }

 private:
  void insert(std::int64_t place, std::int64_t size) {
    by_place_.emplace(place, size);
    by_size_.emplace(size, place);
  }
  std::int64_t remove(std::int64_t place) {
    const std::int64_t size = by_place_.extract(place).mapped();
    by_size_.erase({size, place});
    return size;
  }

  std::map<std::int64_t, std::int64_t> by_place_;
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;
};

}  // namespace weft::detail
