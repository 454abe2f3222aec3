// The tuned CPU back end.
#pragma once
#include "dsl/run/backend.hpp"

namespace weft::detail::cpu {

const Backend& backend();

}  // namespace weft::detail::cpu
