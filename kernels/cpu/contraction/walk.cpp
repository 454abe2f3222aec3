#include "kernels/cpu/contraction/walk.hpp"

#include <algorithm>

namespace weft::detail::cpu {

Walk::Walk(const std::vector<ContractionAxis>& axes, std::int64_t ContractionAxis::* operand) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->extent == 1) continue;
    const Axis next{axis->extent, (*axis).*operand};
    Axis& last = outer_.empty() ? inner_ : outer_.back();
    if (points_ == 1) {
      inner_ = next;
    } else if (next.stride == last.extent * last.stride) {
      last.extent *= next.extent;
    } else {
      outer_.push_back(next);
    }
    points_ *= next.extent;
  }
}

Walk::Walk(std::int64_t points, std::int64_t stride)
    : inner_{points, points == 1 ? 1 : stride}, points_(points) {}

void Walk::tabulate() {
  // 32 KiB stay in the cache. An even walk is cheap to list block by block, and whole tables would
  // take a quarter of a megabyte for each attention over 2,048 tokens.
  constexpr std::int64_t largest_table = 4096, largest_even_table = 512;
  if (points_ > (is_even() ? largest_even_table : largest_table)) return;
  table_.resize(points_);
  fill(0, points_, table_.data());
}

std::int64_t Walk::uneven_offset(std::int64_t point) const {
  std::int64_t offset = point % inner_.extent * inner_.stride;
  point /= inner_.extent;
  for (const Axis& axis : outer_) {
    offset += point % axis.extent * axis.stride;
    point /= axis.extent;
  }
  return offset;
}

std::int64_t Walk::uneven_runs(std::int64_t begin, std::int64_t count, Run* to) const {
  const Run* const first = to;
  std::int64_t length = run_length() - begin % run_length();
  for (; count > 0; begin += length, count -= length, length = run_length()) {
    *to++ = {table_.empty() ? uneven_offset(begin) : table_[begin], std::min(length, count)};
  }
  return to - first;
}

const std::int64_t* Walk::fill(std::int64_t begin, std::int64_t count, std::int64_t* to) const {
  const std::int64_t stride = step();
  std::int64_t length = run_length() - begin % run_length();
  for (std::int64_t i = 0; i < count; length = run_length()) {
    const std::int64_t end = std::min(i + length, count);
    for (std::int64_t at = offset(begin + i); i < end; ++i, at += stride) to[i] = at;
  }
  return to;
}

}  // namespace weft::detail::cpu
