// Sums gradients over the ranks' GPUs, on a second stream, while the backward pass still runs.
#pragma once
#include "dsl/run/collectives.hpp"

namespace weft::detail::hip {

const Collectives& gpu_collectives();

}  // namespace weft::detail::hip
