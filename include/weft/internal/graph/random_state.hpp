// What `next_key` depends on, for checkpoints.
#pragma once
#include <cstdint>

namespace weft::detail {

struct RandomState {
  std::uint64_t seed = 0, keys_drawn = 0;
};

RandomState random_state();
void set_random_state(const RandomState& state);

}  // namespace weft::detail
