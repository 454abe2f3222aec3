// What `next_key` depends on, for checkpoints.
#pragma once
#include <atomic>
#include <cstdint>

namespace weft::detail {

struct RandomState {
  std::uint64_t seed = 0, keys_drawn = 0;
};

/// The process's rank in a job. No checkpoint has it, so that every rank can load the same one.
inline std::atomic<std::uint32_t> noise_stream = 0;

RandomState random_state();
void set_random_state(const RandomState& state);

}  // namespace weft::detail
