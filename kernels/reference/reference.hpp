// The reference back end: any statement, one point at a time, with the table's scalar rules.
#pragma once
#include "dsl/run/backend.hpp"

namespace weft::detail::reference {

const Backend& backend();

}  // namespace weft::detail::reference
