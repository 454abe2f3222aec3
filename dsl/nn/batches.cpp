#include <weft/nn/batches.hpp>
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weft::nn {

Batches::Batches(std::int64_t examples, std::int64_t batch_size, std::uint64_t seed)
    : examples_(examples), batch_size_(std::min(batch_size, examples)), seed_(seed) {
  if (batch_size_ < 1)
    throw Error(fmt::format("can't cut {} examples into batches of {}", examples, batch_size));
}

Array<std::int64_t> Batches::operator[](std::int64_t step) {
  if (step < 0) throw Error(fmt::format("there is no step {}", step));
  if (const std::int64_t epoch = step / per_epoch(); epoch != epoch_) {
    uint4x32 key(seed_);
    key.words[2] = static_cast<std::uint32_t>(epoch);
    key.words[3] = ~0U;
    // Fisher and Yates's shuffle: std::shuffle differs between standard libraries.
    const Array<std::int64_t> partners = cast<std::int64_t>(
        random_uniform<double>({examples_}, key) * arange<double>(1, examples_ + 1));
    order_ = arange<std::int64_t>(examples_);
    std::int64_t *const order = order_.data(), *const partner = partners.data();
    for (std::int64_t i = 0; i < examples_; ++i)
      std::swap(order[i], order[std::min(partner[i], i)]);
    epoch_ = epoch;
  }
  const std::int64_t first = step % per_epoch() * batch_size_;
  return slice(order_, 0, {first, first + batch_size_});
}

}  // namespace weft::nn
