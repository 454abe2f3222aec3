// The GPU back end, for AMD's and NVIDIA's.
#pragma once
#include "dsl/run/backend.hpp"

namespace weft::detail::hip {

const Backend& backend();

}  // namespace weft::detail::hip
