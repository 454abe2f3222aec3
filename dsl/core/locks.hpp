// The locks on what the whole program shares.
#pragma once
#include <cstdint>
#include <mutex>

namespace weft::detail {

/// A thread that holds one of these may take only those after it.
enum class Global : std::uint8_t { tensors, specs, print_options, names };

/// `fork` waits for all of them, or its child could find one held by a thread that it lacks.
[[nodiscard]] std::unique_lock<std::mutex> lock_global(Global what);

}  // namespace weft::detail
