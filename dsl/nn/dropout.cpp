#include <weft/nn/pass.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/graph/random_state.hpp"

namespace weft::nn {

Dropout::Dropout(const std::string& name, double rate, Where where)
    : rate_(rate), key_(state(name + ".key", scalar(next_key()), where)) {
  if (!(rate >= 0 && rate < 1))
    detail::fail_at(where, "dropout {}: the rate must be at least 0 and below 1", name);
}

Tensor<uint4x32> Dropout::draw_key(Pass& pass, Where line) const {
  // Each use has a key of its own, from before the next use moves it on.
  const Tensor<uint4x32> key(threefry4x32_crypto(key_, 1), line);
  const std::int64_t counter = std::int64_t{2} + detail::noise_stream;
  return {threefry4x32_crypto(pass.carry(key, assign<"=:">(key_, key, line), line), counter), line};
}

}  // namespace weft::nn
