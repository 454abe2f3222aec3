#include "dsl/graph/random_state.hpp"
#include <weft/expr/random.hpp>

#include <atomic>

namespace weft::detail {
namespace {

std::atomic<std::uint64_t> current_seed = 0, keys_drawn = 0;

}  // namespace

RandomState random_state() { return {current_seed, keys_drawn}; }

void set_random_state(const RandomState& state) {
  current_seed = state.seed;
  keys_drawn = state.keys_drawn;
}

}  // namespace weft::detail

void weft::set_seed(std::uint64_t seed) { detail::set_random_state({seed, 0}); }

weft::uint4x32 weft::next_key() {
  // The count keeps these apart from integer keys, and word 3 has room for a parameter's streams.
  const std::uint64_t count = ++detail::keys_drawn;
  uint4x32 key(detail::current_seed);
  key.words[2] = static_cast<std::uint32_t>(count);
  key.words[3] = static_cast<std::uint32_t>(count >> 32U) << 8U;
  return key;
}
