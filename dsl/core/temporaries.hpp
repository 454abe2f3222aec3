// The names of the files that saves write first, and the removal of those that were left behind.
#pragma once
#include "dsl/core/descriptor.hpp"

#include <filesystem>

namespace weft::detail {

/// A new name, such as `.weft-0123456789abcdef.tmp`.
std::filesystem::path temporary_in(const std::filesystem::path& folder);
/// Marks a temporary as live until it is closed or its process ends.
void hold_temporary(const Descriptor& file);
/// Removes the temporaries that nobody holds, as far as it may.
void remove_abandoned_temporaries(const std::filesystem::path& folder);

}  // namespace weft::detail
