// A model's weights by their labels, in the plain files that other libraries read and write.
#pragma once
#include <weft/graph/some_parameters.hpp>
#include <weft/io/archive.hpp>
#include <weft/io/path.hpp>

#include <functional>
#include <source_location>
#include <string>
#include <vector>

namespace weft {

/// From a tensor's label to its name in a file.
using Rename = std::function<std::string(const std::string& label)>;

struct LoadOptions {
  /// The file's names that match one of these may be left over. In them, `*` stands for any text.
  std::vector<std::string> unused{};
};

/// Sets each parameter or state, in place. Extents must agree in memory order, and floats are
/// converted. If it throws, no value has changed.
void load_parameters(const Archive& archive, const detail::SomeParameters& tensors,
                     const Rename& rename = {}, const LoadOptions& options = {},
                     std::source_location where = std::source_location::current());

/// As safetensors, atomically.
void save_parameters(const detail::FilePath& path, const detail::SomeParameters& tensors,
                     const Rename& rename = {});

}  // namespace weft
