// The reference back end: any statement, one point at a time, with the table's scalar rules.
#pragma once
#include "dsl/run/backend.hpp"
#include "dsl/run/host_executable.hpp"

#include <memory>

namespace weft::detail::reference {

const Backend& backend();

std::unique_ptr<Executor> make_executor(const Plan& plan, Space space, Write write);

}  // namespace weft::detail::reference
