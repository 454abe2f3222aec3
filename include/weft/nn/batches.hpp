// The order in which training visits a data set.
#pragma once
#include <weft/array/array.hpp>

#include <cstdint>

namespace weft::nn {

/// Each epoch is a new shuffle, cut into batches; its last one may be short. A step's batch depends
/// only on the seed and the step's number, so a resumed run needs nothing else.
class Batches {
 public:
  Batches(std::int64_t examples, std::int64_t batch_size, std::uint64_t seed = 0);

  std::int64_t per_epoch() const { return (examples_ + batch_size_ - 1) / batch_size_; }
  /// The numbers of the examples in a step, counted from 0 through all epochs. For `take`.
  Array<std::int64_t> operator[](std::int64_t step);

 private:
  std::int64_t examples_, batch_size_;
  std::uint64_t seed_;
  std::int64_t epoch_ = -1;
  Array<std::int64_t> order_;
};

}  // namespace weft::nn
