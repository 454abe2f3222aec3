// A vector that keeps its first N elements within itself.
#pragma once
#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace weft::detail {

template <class T, std::size_t N>
class SmallVector : public boost::container::small_vector<T, N> {
 public:
  using boost::container::small_vector<T, N>::small_vector;
  SmallVector() = default;
  SmallVector(const SmallVector&) = default;
  SmallVector(SmallVector&&) noexcept = default;
  ~SmallVector() = default;
  SmallVector& operator=(const SmallVector&) = default;

  /// Boost's is `noexcept` too, but allocates if this was moved from, and so could end the program.
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    std::destroy_at(this);
    std::construct_at(this, std::move(other));
    return *this;
  }

  friend void erase_if(SmallVector& all, auto is_unwanted) {
    all.erase(std::remove_if(all.begin(), all.end(), is_unwanted), all.end());
  }
};

}  // namespace weft::detail
