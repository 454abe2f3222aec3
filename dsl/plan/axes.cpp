#include "dsl/plan/axes.hpp"

#include <algorithm>

namespace weft::detail {

void restrict_axis(Kernel& kernel, std::size_t axis, std::int64_t first, std::int64_t count,
                   std::int64_t step) {
  kernel.space[axis].extent = count;
  for (Access* access : kernel.accesses()) access->resample(axis, first, step);
}

void split_axis(Kernel& kernel, std::size_t axis, std::int64_t inner) {
  split_axis(kernel.space, kernel.accesses(), axis, inner);
}

void insert_axis(Kernel& kernel, std::size_t place, SpaceAxis axis) {
  for (Access* access : kernel.accesses())
    access->strides.insert(access->strides.begin() + place, 0);
  kernel.space.insert(kernel.space.begin() + place, axis);
}

void erase_axis(Kernel& kernel, std::size_t axis) {
  for (Access* access : kernel.accesses()) access->strides.erase(access->strides.begin() + axis);
  kernel.space.erase(kernel.space.begin() + axis);
}

void move_axis_forward(Kernel& kernel, std::size_t from, std::size_t to) {
  const auto move = [&](auto& list) {
    std::rotate(list.begin() + to, list.begin() + from, list.begin() + from + 1);
  };
  for (Access* access : kernel.accesses()) move(access->strides);
  move(kernel.space);
}

}  // namespace weft::detail
